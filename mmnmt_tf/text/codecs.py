"""Tokenised lines to ids and back, in TensorFlow ops, so that training and the export share one path."""

import io
import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import sentencepiece
import tensorflow as tf
from sentencepiece import sentencepiece_model_pb2

from mmnmt_tf.config.schema import TextConfig
from mmnmt_tf.errors import InputError
from mmnmt_tf.runtime import native_notices_hidden
from mmnmt_tf.text.symbols import COPIED, GAP, HINT_END, HINT_START, PLACEHOLDERS

# The first labels of a vocabulary that we learn. Moses escapes angle brackets, so no token can equal one.
_SPECIAL_LABELS = ("</s>", "<unk>")
_LETTER_FROM = 5  # occurrences. A word with a rarer letter is a literal.


class Codec(ABC):
    """A vocabulary. `stored` is all that is needed to make it again."""

    suffix: str
    labels: list[str]
    start_id, end_id, unknown_id = 0, 0, 1  # the decoder reads `start_id` before the first word; `end_id` also pads
    resources: list[object]  # what a SavedModel must track

    def __init__(self, stored: bytes) -> None:
        self.stored = stored

    @classmethod
    @abstractmethod
    def learn(cls, lines: Sequence[str], text: TextConfig) -> Self: ...

    @abstractmethod
    def encode(self, lines: tf.Tensor) -> tf.RaggedTensor:
        """Strings (batch,) -> int32 ids (batch, None), without the end mark."""

    @abstractmethod
    def join(self, pieces: tf.RaggedTensor) -> tf.Tensor:
        """Labels (batch, None) -> lines of tokens."""

    def padded_ids(self, lines: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Ids (batch, time) and lengths, both with the end mark."""
        ids = self.encode(lines)
        padded = tf.pad(ids.to_tensor(self.end_id), [[0, 0], [0, 1]], constant_values=self.end_id)
        return padded, tf.cast(ids.row_lengths(), tf.int32) + 1

    def pieces(self, lines: tf.Tensor) -> tf.RaggedTensor:
        """The text behind each id of `encode`."""
        return tf.gather(self.label_table(), self.encode(lines))

    def lengths(self, lines: Sequence[str]) -> np.ndarray:
        """Each line's number of ids."""
        return self.encode(tf.constant(lines, tf.string)).row_lengths().numpy()

    def label_table(self) -> tf.Tensor:
        return tf.constant(self.labels)


class Words(Codec):
    suffix = "words.json"

    def __init__(self, stored: bytes) -> None:
        super().__init__(stored)
        self.labels = json.loads(stored)
        self._table = lookup_table(self.labels, tf.range(len(self.labels)), self.unknown_id)
        self.resources = [self._table]

    @classmethod
    def learn(cls, lines: Sequence[str], text: TextConfig) -> Self:
        counts = Counter(word for line in lines for word in line.split())
        words = sorted((word for word in counts if counts[word] >= text.min_count), key=lambda w: (-counts[w], w))
        if not words:
            raise InputError(f"No training word occurs {text.min_count} times. Lower text.min_count.")
        return cls(json.dumps([*_SPECIAL_LABELS, *words[: text.max_words]], ensure_ascii=False, indent=0).encode())

    def pieces(self, lines: tf.Tensor) -> tf.RaggedTensor:
        return tf.strings.split(lines)

    def encode(self, lines: tf.Tensor) -> tf.RaggedTensor:
        return tf.ragged.map_flat_values(self._table.lookup, self.pieces(lines))

    def join(self, pieces: tf.RaggedTensor) -> tf.Tensor:
        return tf.strings.reduce_join(pieces, axis=1, separator=" ")


class Subwords(Codec):
    suffix = "subwords.model"
    _reserved = len(_SPECIAL_LABELS)  # pieces besides the corpus's characters
    _options: ClassVar[dict[str, Any]] = {}

    def __init__(self, stored: bytes) -> None:
        import tensorflow_text  # loads many libraries that word models do not need

        super().__init__(stored)
        if not stored:  # SentencePiece would take that for no model yet, and fail later
            raise ValueError("the subword model is empty")
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=stored)
        self.labels = [self.processor.id_to_piece(index) for index in range(self.processor.get_piece_size())]
        with native_notices_hidden():
            self._tokenizer = tensorflow_text.SentencepieceTokenizer(stored)
        self.resources = [self._tokenizer]

    @classmethod
    def learn(cls, lines: Sequence[str], text: TextConfig) -> Self:
        needed = len(set("".join(lines)) | {" "}) + cls._reserved
        if text.subword_size < needed:
            raise InputError(f"text.subword_size must be at least {needed}, to hold each character of the corpus.")
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type=text.subwords,
            vocab_size=text.subword_size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",  # BLEU must see the tokens that Moses made
            max_sentence_length=1 << 16,
            eos_id=cls.end_id,
            unk_id=cls.unknown_id,
            bos_id=-1,
            num_threads=1,  # the same pieces on every machine
            minloglevel=2,
            **cls._options,
        )
        return cls(model.getvalue())

    def encode(self, lines: tf.Tensor) -> tf.RaggedTensor:
        return self._tokenizer.tokenize(lines)

    def join(self, pieces: tf.RaggedTensor) -> tf.Tensor:
        text = tf.strings.regex_replace(tf.strings.reduce_join(pieces, axis=1), "▁+", " ")
        return tf.strings.strip(text)


class LosslessSubwords(Subwords):
    """Spells a character that it has no piece for by its bytes, so that nothing is unknown."""

    _reserved = len(_SPECIAL_LABELS) + 256 + 1 + len(PLACEHOLDERS)
    _options: ClassVar[dict[str, Any]] = {"byte_fallback": True, "user_defined_symbols": [GAP, *PLACEHOLDERS]}

    def label_table(self) -> tf.Tensor:
        def spelling(index: int, label: str) -> bytes:
            if self.processor.is_byte(index):
                return bytes.fromhex(label[3:5])  # <0xC3>
            return b"" if index == self.unknown_id else label.encode()

        return tf.constant([spelling(index, label) for index, label in enumerate(self.labels)])

    def join(self, pieces: tf.RaggedTensor) -> tf.Tensor:
        return whole_characters(super().join(pieces))


class PretrainedSubwords(Subwords):
    """T5's pieces, and after them those that it lacks: our symbols, and some letters of the target language."""

    start_id, end_id, unknown_id = 0, 1, 2

    @classmethod
    def extending(cls, stored: bytes, lines: Sequence[str]) -> Self:
        """With the letters that the lines often hold."""
        model = sentencepiece_model_pb2.ModelProto.FromString(stored)  # type: ignore[attr-defined]
        # Its normaliser would turn ① into 1. Ours has already run.
        model.normalizer_spec.name, model.normalizer_spec.precompiled_charsmap = "identity", b""
        known, counts = {each.piece for each in model.pieces}, Counter("".join(lines))
        letters = sorted(each for each in counts.keys() - known if each.isalpha() and counts[each] >= _LETTER_FROM)
        for piece in (*COPIED, HINT_START, HINT_END, *letters):
            model.pieces.add(piece=piece, type=model.SentencePiece.USER_DEFINED)
        return cls(model.SerializeToString())

    @property
    def added(self) -> list[str]:
        return self.labels[self.labels.index(COPIED[0]) :]

    @property
    def alphabet(self) -> str:
        """The characters that it can spell."""
        return "".join(each for each in self.labels if len(each) == 1 and each not in (*COPIED, HINT_START, HINT_END))


def whole_characters(text: tf.Tensor) -> tf.Tensor:
    """Bytes that spell no character become U+FFFD."""
    return tf.strings.unicode_transcode(text, "UTF-8", "UTF-8")


def codec_class(text: TextConfig) -> type[Codec]:
    if text.tokenizer != "moses":
        return LosslessSubwords if text.tokenizer == "lossless" else PretrainedSubwords
    return Words if text.subwords == "none" else Subwords


def lookup_table(
    keys: Sequence[str], values: Sequence[str] | tf.Tensor, default: str | int
) -> tf.lookup.StaticHashTable:
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)
