"""Writes what every toolkit is timed on: a folder with the tokens and the model's shape of one of our configs."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from job import write_lines

from mmnmt_tf.config import Config, dump_config, load_config
from mmnmt_tf.data.batches import POOL, steps
from mmnmt_tf.data.corpus import load_corpus
from mmnmt_tf.data.epochs import EpochEncoder
from mmnmt_tf.data.multi30k import SPLITS, Multi30K
from mmnmt_tf.pretrained.t5 import T5Checkpoint
from mmnmt_tf.runs.adapters import merged_weights
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.loading import load_vocabularies, with_shape_of_base
from mmnmt_tf.storage import write_json
from mmnmt_tf.text.codecs import Codec
from mmnmt_tf.text.lines import read_lines
from mmnmt_tf.text.vocabularies import Vocabularies, encode_lines

# The small Transformer of Wu et al. (2021), which the peers race with.
PUBLISHED_RECIPE = """
text.subwords=bpe text.subword_size=10000 text.joint=true model.tie_embeddings=all model.architecture=transformer
model.hidden_size=128 model.embedding_size=128 model.feed_forward_size=256 model.encoder_layers=4 model.decoder_layers=4
train.label_smoothing=0.1 train.learning_rate=5e-3 train.warmup_steps=2000 train.batch_tokens=8000
"""


def for_training(folder: Path, data: Path, config_file: str, settings: Sequence[str] = ()) -> Path:
    config = load_config(config_file, settings)
    corpus = load_corpus(config, data)
    vocabularies = Vocabularies.learn(config, corpus)
    _describe(folder, config, vocabularies, data=str(data))
    for name, split in (("train", corpus.train), ("val", corpus.val)):
        sources, targets = vocabularies.training_pairs(split)
        _write_ids(folder / f"{name}.en", vocabularies.source, sources)
        _write_ids(folder / f"{name}.de", vocabularies.target, targets)
    write_json(folder / "references.json", corpus.val.references)
    (folder / "validations.jsonl").unlink(missing_ok=True)
    return folder


def with_blank_photos(folder: Path, data: Path) -> Path:
    """`pre_attention.yaml` on all of Multi30K, in a config that earlier releases read too. Zeros take as long."""
    folder.mkdir(parents=True, exist_ok=True)
    splits = {}
    for split, stem in SPLITS.items():
        path, lines = folder / f"{split}.npy", read_lines(Multi30K(data).text(stem, "en"))
        if not path.exists():  # a sparse file, which takes no space
            np.lib.format.open_memmap(path, "w+", np.float16, (len(lines), 14, 14, 1024))
        splits[split] = {"features": str(path)}
    write_json(folder / "config.yaml", {"extends": "pre_attention.yaml", "data": splits})
    write_json(folder / "mmnmt.json", {"data": str(data)})
    return folder


def for_adapting(folder: Path, data: Path, preset: str, precision: str) -> Path:
    """The preset's base and rank. The peer gets batches of Multi30K that are planned as ours are."""
    shape = RunFolder(preset).config().model
    settings = f"model.base={shape.base} model.adapter_rank={shape.adapter_rank} train.precision={precision}"
    config = with_shape_of_base(load_config("pretrained.yaml", settings.split()))
    vocabularies = Vocabularies.learn(config, corpus := load_corpus(config, data))
    _describe(folder, config, vocabularies, data=str(data))
    encoded = EpochEncoder(config, corpus.train, vocabularies, no_photo := np.zeros(len(corpus.train.source), bool))
    planned = steps(encoded, no_photo, config.seed, config.train.batch_size, None, first=0, pool=8 * POOL)
    end = vocabularies.target.end_id
    batches = [
        [[" ".join(map(str, [*ids, end])) for ids in side] for side in (step.source, step.target)]
        for step in islice(planned, 100)
    ]
    write_json(folder / "batches.json", batches)
    return folder


def for_translating(folder: Path, data: Path, run: Path) -> Path:
    """mmnmt's runner adds steps.json, the lengths to which the peers are held."""
    config = RunFolder(run).config()
    vocabularies = load_vocabularies(RunFolder(run), config)
    test = load_corpus(config, data).test
    assert test, f"{run} has no test split."
    _describe(folder, config, vocabularies, run=str(run), sources=test.source)
    _write_ids(folder / "test.en", vocabularies.source, vocabularies.training_pairs(test)[0])
    write_json(folder / "references.json", test.references)
    return folder


def for_preset(folder: Path, data: Path, name: str, text: Path | None = None, split: str = "test") -> Path:
    """The peer gets the preset's merged weights, and the ids that its model reads: of a split, or of `text`.en."""
    run = RunFolder(name)
    config = with_shape_of_base(run.config())
    assert config.model.base
    vocabularies, languages = load_vocabularies(run, config), ("en", config.data.target_language)
    files = (Path(f"{text}.{each}") if text else Multi30K(data).text(SPLITS[split], each) for each in languages)
    sources, references = map(read_lines, files)
    photos = [str(Multi30K(data).photo(each)) for each in read_lines(Multi30K(data).photo_list(SPLITS["test"]))]
    _describe(folder, config, vocabularies, run=name, sources=sources, photos=photos)
    ids = [
        [*vocabularies.prefix, *each, vocabularies.source.end_id] for each in encode_lines(vocabularies.source, sources)
    ]
    write_lines(folder / "test.en", [" ".join(map(str, each)) for each in ids])
    write_json(folder / "references.json", references)
    weights = merged_weights(T5Checkpoint(config.model.base), vocabularies.pretrained, run.read_arrays(run.model_file))
    np.savez(folder / "weights.npz", allow_pickle=False, **dict(weights))
    return folder


def _describe(folder: Path, config: Config, vocabularies: Vocabularies, **for_mmnmt: object) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "config.json", config.model_dump(mode="json"))
    (folder / "config.yaml").write_text(dump_config(config), encoding="utf-8")
    write_json(folder / "mmnmt.json", for_mmnmt)
    write_json(folder / "pieces.json", vocabularies.target.labels)
    for language, codec in (("en", vocabularies.source), ("de", vocabularies.target)):
        write_lines(folder / f"vocab.{language}", [str(id_) for id_ in range(len(codec.labels))])


def _write_ids(path: Path, codec: Codec, lines: Sequence[str]) -> None:
    write_lines(path, [" ".join(map(str, ids)) for ids in encode_lines(codec, lines)])
