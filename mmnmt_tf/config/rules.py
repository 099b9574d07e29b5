"""Combinations of settings that make no sense, and the keys that a model does not read."""

from collections.abc import Iterator

from mmnmt_tf.config.schema import Config, ModelConfig, SplitFiles
from mmnmt_tf.pretrained import meaning_tables
from mmnmt_tf.pretrained.t5 import LANGUAGES

Conflict = tuple[str, str]  # the key to blame, and the fix
_RECURRENT_KEYS = "cell layer_norm orthogonal input_feeding conditional deep_output scorer scorer_rank"
_RECURRENT_DROPOUTS = "annotation_dropout output_dropout variational_dropout"
_TRANSFORMER_KEYS = "decoder_layers heads feed_forward_size positions"
_SHAPE_KEYS = "hidden_size embedding_size encoder_layers scale_embeddings tie_embeddings output"


def unused_keys(config: Config) -> dict[str, tuple[str, str]]:
    """Each key that this model ignores, with the key that decides so and a value under which it would count."""
    model = config.model
    has_rank = model.scorer not in ("additive", "dot", "multiplicative", "deep")
    # A class of the user's own, package>Name, may read any size.
    rules = [
        (has_rank, "scorer_rank", "scorer", "low_rank"),
        (model.fusion == "mcb" or ">" in model.fusion, "fusion_size", "fusion", "mcb"),
        (model.fusion not in ("none", "gate"), "scale_fusion", "fusion", "mcb"),
        (model.pre_attention == "mcb" or ">" in model.pre_attention, "pre_attention_size", "pre_attention", "mcb"),
        (model.output in ("nce", "sampled"), "output_samples", "output", "sampled"),
        (model.architecture == "recurrent", f"{_RECURRENT_KEYS} {_RECURRENT_DROPOUTS}", "architecture", "recurrent"),
        (model.architecture == "transformer", _TRANSFORMER_KEYS, "architecture", "transformer"),
        (model.base is not None, "adapter_rank", "base", "a pretrained model"),
        (model.base is None, f"{_TRANSFORMER_KEYS} {_SHAPE_KEYS}", "base", "null"),
    ]
    return {
        f"model.{name}": (f"model.{decided_by}", wanted)
        for used, names, decided_by, wanted in rules
        if not used
        for name in names.split()
    }


def conflicts(config: Config) -> Iterator[Conflict]:
    data, text, model, train, decode = config.data, config.text, config.model, config.train, config.decode
    subwords = text.subwords != "none"
    needs_fusion = "needs a multimodal model: set model.fusion, or leave this out"
    words_only = "applies to whole words: set text.subwords to none, or leave this out"
    lossless, needs_lossless = text.tokenizer == "lossless", "needs text.tokenizer: lossless"
    timed_decay = train.decay in ("cosine", "linear", "plateau")
    rules = [
        (model.pre_attention != "none" and not model.multimodal, "model.pre_attention", needs_fusion),
        (model.fusion_normalize and not model.multimodal, "model.fusion_normalize", needs_fusion),
        (config.images.normalize != "none" and not model.multimodal, "images.normalize", needs_fusion),
        (data.missing_images == "mask" and not model.multimodal, "data.missing_images", needs_fusion),
        (
            model.pre_attention_normalize and model.pre_attention == "none",
            "model.pre_attention_normalize",
            "needs model.pre_attention",
        ),
        (model.fusion_normalize and model.fusion == "gate", "model.fusion_normalize", "needs another model.fusion"),
        (
            model.photo_dropout and data.missing_images != "mask",
            "model.photo_dropout",
            "needs data.missing_images: mask",
        ),
        (subwords and text.min_count > 1, "text.min_count", words_only),
        (subwords and text.max_words, "text.max_words", words_only),
        (subwords and decode.unknown != "keep", "decode.unknown", words_only),
        (text.sampling and text.subwords != "unigram", "text.sampling", "needs text.subwords: unigram"),
        (lossless and not subwords, "text.tokenizer", "needs text.subwords: bpe or unigram"),
        (lossless and text.lowercase, "text.tokenizer", "needs text.lowercase: false"),
        (lossless and data.hide_words, "data.hide_words", "needs text.tokenizer: moses. Use text.gaps instead"),
        (text.caseless_source and text.lowercase, "text.caseless_source", "needs text.lowercase: false"),
        (text.literals and not lossless, "text.literals", needs_lossless),
        (decode.split_sentences and text.tokenizer == "moses", "decode.split_sentences", needs_lossless),
        (decode.meanings and not model.base, "decode.meanings", "needs model.base"),
        (decode.int8 and not model.base, "decode.int8", "needs model.base"),
        (train.precision == "int8" and not model.base, "train.precision", "int8 needs model.base"),
        (text.gaps and not model.multimodal, "text.gaps", needs_fusion),
        (text.gap_words and not text.gaps, "text.gap_words", "needs text.gaps above 0"),
        (decode.guidance != 1 and data.missing_images != "mask", "decode.guidance", "needs data.missing_images: mask"),
        (model.tie_embeddings == "all" and not text.joint, "model.tie_embeddings", "needs text.joint: true"),
        (train.label_smoothing and model.output != "softmax", "train.label_smoothing", "needs model.output: softmax"),
        (decode.shortlist and model.output == "hierarchical", "decode.shortlist", "needs another model.output"),
        (model.variational_dropout and not model.dropout, "model.variational_dropout", "needs model.dropout above 0"),
        (
            decode.unknown != "keep" and text.min_count == 1 and not text.max_words,
            "decode.unknown",
            "needs text.min_count above 1 or text.max_words, or the model never learns to write the unknown word",
        ),
        (decode.dictionary and decode.unknown != "dictionary", "decode.dictionary", "needs decode.unknown: dictionary"),
        (train.decay == "inverse_sqrt" and not train.warmup_steps, "train.decay", "needs train.warmup_steps"),
        (timed_decay and not train.decay_steps, "train.decay", "needs train.decay_steps"),
        (train.decay_steps and not timed_decay, "train.decay_steps", "needs train.decay: cosine, linear or plateau"),
        (
            train.decay in ("cosine", "linear") and train.decay_steps and train.decay_steps <= train.warmup_steps,
            "train.decay_steps",
            "must be above train.warmup_steps",
        ),
    ]
    yield from ((key, fix) for broken, key, fix in rules if broken)
    yield from _architecture_conflicts(model)
    yield from _pretrained_conflicts(config)
    yield from _replay_conflicts(config)
    yield from _file_conflicts(config)


def _pretrained_conflicts(config: Config) -> Iterator[Conflict]:
    data, text, model = config.data, config.text, config.model
    if model.base is None:
        if text.tokenizer == "pretrained":
            yield "text.tokenizer", "needs model.base"
        return
    as_in_the_recipe = model.architecture == "transformer" and text.tokenizer == "pretrained"
    if not as_in_the_recipe or text.lowercase or text.subwords != "unigram":
        yield "model.base", "needs the text settings and the architecture of pretrained.yaml: extend that"
    if data.source_language != "en" or data.target_language not in LANGUAGES:
        yield "model.base", f"translates only from en into {', '.join(LANGUAGES)}"
    if config.decode.meanings and data.target_language not in meaning_tables.LANGUAGES:
        yield "decode.meanings", f"needs a target language of {', '.join(meaning_tables.LANGUAGES)}"
    unsupported = {
        "model.fusion": model.multimodal,
        "text.sampling": text.sampling,
        "text.caseless_source": text.caseless_source,
        "data.hide_words": data.hide_words,
        "train.label_smoothing": config.train.label_smoothing,
    }
    yield from ((key, "cannot be used with model.base") for key, is_set in unsupported.items() if is_set)


def _replay_conflicts(config: Config) -> Iterator[Conflict]:
    data, train = config.data, config.train
    needs = {
        "model.base": config.model.base,
        "data.hold_out": data.hold_out,
        "a single corpus of weight 1 as data.train": [files.weight for files in data.train] == [1],
        "train.decay: linear or cosine": train.decay in ("linear", "cosine"),
        "train.batch_size in place of train.batch_tokens": not train.batch_tokens,
        "train.distribute: none": train.distribute == "none",
    }
    if train.replay is not None:
        yield from (("train.replay", f"needs {what}") for what, is_there in needs.items() if not is_there)


def _architecture_conflicts(model: ModelConfig) -> Iterator[Conflict]:
    if model.architecture == "transformer":
        if model.embedding_size != model.hidden_size:
            yield "model.embedding_size", "must equal model.hidden_size in a Transformer"
        if model.hidden_size % model.heads or model.hidden_size % 2:
            yield "model.hidden_size", "must be even, and a multiple of model.heads"


def _file_conflicts(config: Config) -> Iterator[Conflict]:
    data = config.data
    train, own_text = {f"data.train.{index}": files for index, files in enumerate(data.train)}, data.train[0].has_text
    needs_photos = config.needs_photo or data.missing_images == "skip"
    for key, files in (train | {"data.val": data.val, "data.test": data.test}).items():
        trains = key in train
        is_required = key == "data.val" or files != SplitFiles()
        if files.images and files.features:
            yield f"{key}.features", f"cannot be used with {key}.images: keep one of them"
        if files.features and trains and len(train) > 1:
            yield f"{key}.features", "cannot be used in a list of parts: give the photos"
        if files.weight != 1 and not trains:
            yield f"{key}.weight", "applies only to data.train"
        if key == "data.val" and data.hold_out:
            if files != SplitFiles():
                yield "data.hold_out", "cannot be used with data.val: keep one of them"
        elif files.table:
            if files.source or files.target or files.images or files.features:
                yield f"{key}.table", "holds the sentences and the photos' names: leave out the other files"
        elif files.has_text or (trains and key != "data.train.0") or (own_text and is_required):
            for side in ("source", "target"):
                if not getattr(files, side):
                    yield f"{key}.{side}", "is needed: a corpus of your own has a source and a target for train and val"
            if needs_photos and not (files.images or files.features):
                yield f"{key}.images", "is needed, or features, for a multimodal model or to skip lines"
