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

    def __init__(self, keeps_line_breaks: bool = False) -> None:
        self.keeps_line_breaks = keeps_line_breaks

    def tokenize(self, line: str) -> list[str]:
        text = unicodedata.normalize("NFC", line).translate(self._table)
        if not (self.keeps_line_breaks and text.strip()):
            return text.split()
        return "\n".join(" ".join(each.split()) for each in text.split("\n")).split(" ")

    def detokenize(self, tokens: Sequence[str]) -> str:
        text = " ".join(tokens)
        return text if self.keeps_line_breaks else " ".join(text.split())


def make_tokenizer(language: str, text: TextConfig, known: Sequence[str] | None = None) -> Tokenizer:
    """`known` is as for `Moses`."""
    if text.tokenizer == "moses":
        return Moses(language, text.lowercase, text.rules, known)
    return Lossless(keeps_line_breaks=text.tokenizer == "pretrained")
