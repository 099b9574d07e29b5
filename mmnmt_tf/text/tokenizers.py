"""From raw text to the line that a vocabulary reads, and back."""

import unicodedata
from collections.abc import Sequence
from typing import Protocol

from mmnmt_tf.config.schema import TextConfig
from mmnmt_tf.text.moses import INVISIBLE, Moses


class Tokenizer(Protocol):
    def tokenize(self, line: str) -> list[str]: ...

    def detokenize(self, tokens: Sequence[str]) -> str: ...


class Lossless:
    """Splits at white space alone, and leaves the rest to SentencePiece. Only what nobody can see is changed."""

    # SentencePiece writes a space as ▁, so it cannot tell the two apart.
    replacements = (
        dict.fromkeys(INVISIBLE, "") | {chr(code): "" for code in range(32) if not chr(code).isspace()} | {"▁": " "}
    )
    _table = str.maketrans(replacements)

    def tokenize(self, line: str) -> list[str]:
        return unicodedata.normalize("NFC", line).translate(self._table).split()

    def detokenize(self, tokens: Sequence[str]) -> str:
        return " ".join(tokens)


def make_tokenizer(language: str, text: TextConfig, known: Sequence[str] | None = None) -> Tokenizer:
    """`known` is as for `Moses`."""
    return Lossless() if text.tokenizer == "lossless" else Moses(language, text.lowercase, text.rules, known)
