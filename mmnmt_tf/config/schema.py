"""Every config key. The text under a key is its entry in docs/config.md."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

SCORERS = ("additive", "dot", "multiplicative", "low_rank", "low_rank_diagonal", "fusionnet", "deep")
FUSIONS = ("none", "concat", "sum", "product", "mcb")
IMAGENET, TIMM = "imagenet", "timm/resnet50.a1_in1k"
SIGLIP_WEIGHTS, SIGLIP_POOLED_WEIGHTS = "google/siglip-base-patch16-224", "google/siglip-base-patch16-224:pooled"
WEIGHT_SOURCES = (IMAGENET, TIMM, SIGLIP_WEIGHTS, SIGLIP_POOLED_WEIGHTS)
WORD_LISTS = ("colours",)


def _built_in_or_registered(names: tuple[str, ...]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names and ">" not in name:
            raise ValueError(f"should be one of {', '.join(names)}, or a class of your own as package>Name")
        return name

    return AfterValidator(check)


MAX_BEAM = 1000
Count = Annotated[int, Field(ge=1)]
Width = Annotated[int, Field(ge=1, le=65536)]
Beam = Annotated[int, Field(ge=1, le=MAX_BEAM)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]
Language = Annotated[str, Field(pattern=r"^[a-z]{2,3}$")]
FusionName = Annotated[str, _built_in_or_registered(FUSIONS)]
ScorerName = Annotated[str, _built_in_or_registered(SCORERS)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class SplitFiles(Section):
    source: Path | None = None
    """Source sentences, one a line. Unset for `train`: all three splits are Multi30K's, from `--data`."""
    target: Path | None = None
    """Their translations."""
    images: Path | None = None
    """Each line's photo name, relative to `data.image_dir`."""
    features: Path | None = None
    """Each line's features in a `.npy` file, in place of `images`."""
    table: Path | None = None
    """A CSV, TSV, JSON Lines or xlsx file with all of these as columns, in place of the files."""
    weight: Annotated[float, Field(gt=0, le=1000)] = 1.0
    """How often an epoch holds each of these training pairs, on average."""

    @property
    def has_text(self) -> bool:
        return bool(self.source or self.target or self.table)


class DataConfig(Section):
    source_language: Language = "en"
    """Language code, which picks the tokeniser's rules."""
    target_language: Language = "de"
    """Language code, which also picks METEOR's stemmer."""
    train: tuple[SplitFiles, ...] = (SplitFiles(),)  # a file gives one corpus, or a list of them
    val: SplitFiles = SplitFiles()
    test: SplitFiles = SplitFiles()
    extra_data: str | None = None
    """A name for any training data beyond the usual, such as `task 2`. It is printed beside the run's scores."""
    hold_out: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Validate on this share of the training pairs, or of their first part, in place of `data.val`."""
    source_column: str | None = None
    """A table's column of source sentences. Unset: the source language's code."""
    target_column: str | None = None
    """A table's column of translations. Unset: the target language's code."""
    image_column: str | None = None
    """A table's column of photo names. Unset: `image`."""
    encoding: str | None = None
    """That of a CSV, TSV or JSON Lines table, such as `windows-1252`. Unset: UTF-8."""
    image_dir: Path | None = None
    """Folder of the photos. Unset: a table's own folder, or else `images/` in `--data`."""
    missing_images: Literal["error", "skip", "mask"] = "error"
    """A line without a photo stops the run, is left out (by a text-only model too), or uses a learnt stand-in."""
    hide_words: str | None = None
    """Words to hide in every source sentence: `colours`, or a file of lines `word form form…`."""


class TextConfig(Section):
    tokenizer: Literal["moses", "lossless", "pretrained"] = "moses"
    """`lossless` gives subwords the raw text, so its spacing and quotes come back. `pretrained` is `model.base`'s."""
    lowercase: bool = True
    """Off: the model reads and writes cased text. BLEU is lower-cased either way."""
    caseless_source: bool = False
    """Read the source in lower case, and still write cased text."""
    rules: Annotated[int, Field(ge=1, le=2)] = 2
    """1 is plain Moses. 2 also drops invisible characters, keeps tone marks in their word, and lower-cases İ to i."""
    min_count: Count = 1
    """Rarer words become the unknown word."""
    max_words: Count | None = None
    """Keep only this many of the most frequent words."""
    subwords: Literal["none", "unigram", "bpe"] = "none"
    """Split words further with SentencePiece."""
    subword_size: Count = 10000
    """Most pieces in a subword vocabulary."""
    joint: bool = False
    """One vocabulary for both languages."""
    sampling: Positive | None = None
    """Train on sampled unigram segmentations, with probabilities raised to this power (try 0.5)."""
    literals: bool = False
    """Carry numbers, names, links and unseen words through as they were typed. A glossary needs this."""
    hint_articles: bool = True
    """With `model.base`: [a hint carries its noun's article](presets.md#genders-and-plurals), in training and after."""
    gaps: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Share of the training pairs with a photo in which words become `___`, for the model to fill from the photo."""
    gap_words: str | None = None
    """Words that become gaps three times as often as others, between spaces or commas: `red green blue`."""


class ImagesConfig(Section):
    weights: str = "imagenet"
    """The image encoder: `imagenet`, `timm/resnet50.a1_in1k`, or [another of these](photos.md#weights)."""
    normalize: Literal["none", "l2", "rms"] = "none"
    """Scale each position's features to unit length or to unit root mean square."""


class ModelConfig(Section):
    architecture: Literal["recurrent", "transformer"] = "recurrent"
    """The paper's network, or a Transformer, whose `hidden_size` and `embedding_size` are equal."""
    base: str | None = None
    """A [pretrained](presets.md) T5, by its name on Hugging Face or as a folder. It decides the Transformer's shape."""
    adapter_rank: Annotated[int, Field(ge=1, le=256)] = 16
    """Rank of the update that each matrix of `base` learns. The matrices themselves stay as they are."""
    hidden_size: Width = 512
    """L: units of each recurrent layer and direction, and the width of attention."""
    embedding_size: Width = 512
    """E: width of word embeddings."""
    cell: Literal["lstm", "gru"] = "lstm"
    """Recurrent cell of the encoder and the decoder."""
    encoder_layers: Annotated[int, Field(ge=1, le=48)] = 1
    """Layers in the encoder; recurrent ones are bidirectional."""
    decoder_layers: Annotated[int, Field(ge=1, le=48)] = 1
    """Layers in a Transformer's decoder."""
    heads: Count = 4
    """A Transformer's attention heads."""
    feed_forward_size: Width | None = None
    """Width inside a Transformer's feed-forward sublayers. Unset: twice `hidden_size`."""
    positions: Literal["sinusoidal", "relative"] = "sinusoidal"
    """How a Transformer knows the order of words. `relative` is T5's way."""
    layer_norm: bool = False
    """Normalise the input and recurrent products of each cell."""
    orthogonal: bool = False
    """Start recurrent matrices orthogonal rather than by Xavier's rule."""
    input_feeding: bool = True
    """Feed the previous context vector to the decoder."""
    conditional: bool = False
    """A second decoder cell reads each step's context vector, as in a conditional GRU."""
    deep_output: bool = False
    """The output projection also reads the previous word, and ends in tanh."""
    scale_embeddings: bool = False
    """Multiply input embeddings by √E. Xavier's rule starts them so small that attention is slow to form."""
    scorer: ScorerName = "additive"
    """Attention score: `additive`, `dot`, `multiplicative`, `low_rank`, `low_rank_diagonal`, `fusionnet` or `deep`."""
    scorer_rank: Width = 128
    """Rank of the low-rank scores and of FusionNet's."""
    fusion: Annotated[str, _built_in_or_registered((*FUSIONS, "gate"))] = "none"
    """`concat`, `sum`, `product` or `mcb` of the decoder's contexts, or the encoder's `gate`. `none`: text only."""
    fusion_size: Width = 1024
    """d of MCB in decoder attention."""
    fusion_normalize: bool | None = None
    """Signed square root and L2 norm after that fusion. Unset: only after MCB."""
    scale_fusion: bool = False
    """Multiply that normalised fusion by the root of its width. At unit length it is too faint for the decoder."""
    pre_attention: FusionName = "none"
    """How pre-attention pools the sentence with each position: `none`, `concat`, `sum`, `product` or `mcb`."""
    pre_attention_size: Width = 4096
    """d of MCB in pre-attention."""
    pre_attention_normalize: bool | None = None
    """Signed square root and L2 norm after that pooling. Unset: only after MCB."""
    tie_embeddings: Literal["none", "target", "all"] = "none"
    """Share the output matrix with the target embeddings, or with both languages' (needs `text.joint`)."""
    output: Literal["softmax", "hierarchical", "nce", "sampled"] = "softmax"
    """Output layer. `nce` and `sampled` change training only."""
    output_samples: Count = 1024
    """Words drawn for each batch by `nce` and `sampled`."""
    dropout: Rate = 0.3
    """Dropout on embeddings, annotations and the output projection, or on a Transformer's sublayers."""
    embedding_dropout: Rate | None = None
    """Replaces `dropout` on embeddings."""
    annotation_dropout: Rate | None = None
    """Replaces `dropout` on the encoder's annotations."""
    output_dropout: Rate | None = None
    """Replaces `dropout` on the output projection."""
    photo_dropout: Rate = 0.0
    """Share of the training sentences whose photo is withheld, so that the model also translates without."""
    variational_dropout: bool = False
    """Use one mask for all of a sentence's steps, and drop recurrent inputs too."""

    @property
    def multimodal(self) -> bool:
        return self.fusion != "none"


class TrainConfig(Section):
    init_from: Path | None = None
    """Start from the weights and vocabularies of this run, or of a preset. The model may differ only by a new gate."""
    replay: Rate | None = None
    """[Fine-tune an adapter](own-data.md): this share of each batch is general text, to be kept as it was."""
    optimizer: Literal["adam", "adadelta", "adagrad", "muon"] = "adam"
    """AdaDelta wants a learning rate near 1, AdaGrad near 0.1. Muon leaves embeddings and biases to Adam."""
    learning_rate: Positive = 7e-4
    """The rate after warm-up and before decay."""
    warmup_steps: Annotated[int, Field(ge=0)] = 0
    """Steps over which the rate rises linearly from 0."""
    decay: Literal["none", "inverse_sqrt", "cosine", "linear", "plateau"] = "none"
    """`plateau` halves the rate after each `decay_steps` without a better BLEU. `cosine` and `linear` reach 0 there."""
    decay_steps: Count | None = None
    """See `decay`. A cosine or linear run ends there."""
    l2: Annotated[float, Field(ge=0)] = 1e-5
    """δ: the loss gains δ/2 times the squared norm of all trained weights."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    """Each step shrinks all weights by this times the learning rate, as in AdamW."""
    clip_norm: Positive | None = 5.0
    """Limit on the norm of the whole gradient."""
    label_smoothing: Rate = 0.0
    """Share of the target's probability that is spread over the vocabulary."""
    batch_size: Count = 32
    """Sentences in a step, over all devices."""
    batch_tokens: Count | None = None
    """Target tokens in a step, padding included, in place of `batch_size`."""
    max_steps: Count | None = None
    """Stop here at the latest."""
    patience: Count = 10000
    """Stop after this many steps without a better validation BLEU."""
    validate_every: Count = 1000
    """Steps between validations."""
    validation_beam: Beam = 1
    """Beam of those validations. The final report uses `decode.beam`."""
    average_best: Count = 1
    """The final model is the mean of this many best-validated models."""
    checkpoint_every: Count = 500
    """Steps between checkpoints. Each validation writes one too."""
    log_every: Count = 50
    """Steps between loss records."""
    precision: Literal["float32", "bfloat16", "float16", "int8", "auto"] = "float32"
    """Of the products. `int8` rounds the frozen matrices of `model.base`. `auto` is the quickest for the hardware."""
    xla: bool = True
    """Compile the recurrent steps and the update. Turn it off for runs of a few steps."""
    distribute: Literal["none", "mirrored", "multi_worker"] = "none"
    """Train on all local GPUs, or on all workers in `TF_CONFIG`."""

    @property
    def step_limit(self) -> int | None:
        limits = self.max_steps, self.decay_steps if self.decay in ("cosine", "linear") else None
        return min(filter(None, limits), default=None)


class DecodeConfig(Section):
    beam: Beam = 12
    """Hypotheses in beam search. 1 is greedy decoding."""
    length_penalty: Annotated[float, Field(ge=0, le=5)] = 1.0
    """A translation's score is its log-probability over its length to this power. Raise it for longer ones."""
    guidance: Annotated[float, Field(ge=0, le=10)] = 1.0
    """γ: search by text + γ × (with photo − text), in log-probabilities. Any other value than 1 doubles the work."""
    prune: Annotated[float, Field(gt=0)] | None = None
    """Drop a hypothesis whose log-probability falls this far below the best one's. An n-best list keeps them all."""
    int8: bool = False
    """With `model.base`: [multiply in 8-bit integers](speed.md#int8), if this processor is quicker at that."""
    meanings: bool = False
    """With `model.base`: [the photo chooses](photo-choice.md) among a word's meanings, and fills gaps."""
    gender: bool = True
    """With `meanings`: a person whose gender the caption leaves open gets the one that the photo suggests."""
    gap_head: bool = False
    """With `meanings`: fill gaps by a head that learnt from Multi30K's photos, and has their terms."""
    split_sentences: bool = False
    """Translate a line's sentences one by one."""
    shortlist: Count | None = None
    """Search only this many frequent words, and each source word's 20 likeliest translations."""
    unknown: Literal["keep", "copy", "dictionary"] = "keep"
    """Write `<unk>`, copy the source word that it attends to, or look that word up and copy it failing that."""
    dictionary: Path | None = None
    """Lines of `source target` for `unknown: dictionary`. Unset: learnt from the training pairs."""


class Config(Section):
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 1
    """Decides the first weights, MCB's hashes, the data order and dropout."""
    data: DataConfig = DataConfig()
    text: TextConfig = TextConfig()
    images: ImagesConfig = ImagesConfig()
    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()
    decode: DecodeConfig = DecodeConfig()

    @property
    def reads_photos(self) -> bool:
        """Whether a photo can change a translation: inside the network, or by choosing a word's meaning."""
        return self.model.multimodal or self.decode.meanings

    @property
    def needs_photo(self) -> bool:
        """Whether the model cannot translate a line without one."""
        return self.model.multimodal and self.data.missing_images != "mask"
