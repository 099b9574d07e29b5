"""Raw sentences to lines of Moses tokens, within the limits on their length."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version

from mmnmt_tf.data.lines import checked_line
from mmnmt_tf.data.moses import Moses
from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import cached

MAX_TOKENS = 250
MAX_CHARACTERS = 5000
MAX_PIECES = 1000  # of a subword model. Search takes time in proportion to their square.
TOO_MANY_PIECES = f"is over the limit of {MAX_PIECES:,} subword pieces. Shorten it, or take out words that are no text."
# Raise this with any change to the tokeniser's output.
_CACHE_VERSION = 2


def tokenize_line(moses: Moses, line: object, origin: str, number: int) -> str:
    """The line's tokens, joined by spaces. `origin` and `number` name it in errors."""
    line = checked_line(line, origin, number)
    if len(line) > MAX_CHARACTERS or len(tokens := moses.tokenize(line)) > MAX_TOKENS:
        raise InputError(
            f"{origin}, line {number}: this is over the limit of {MAX_TOKENS} tokens or {MAX_CHARACTERS:,} "
            "characters. Put one sentence on each line."
        )
    return " ".join(tokens)


def tokenize_lines(moses: Moses, lines: Iterable[object], origin: str) -> list[str]:
    return [tokenize_line(moses, line, origin, number) for number, line in enumerate(lines, 1)]


def tokenize_cached(lines: Sequence[str], origin: str, *, language: str, lowercase: bool, rules: int) -> list[str]:
    key = _CACHE_VERSION, version("sacremoses"), language, lowercase, rules, lines
    return cached("tokens", key, lambda: tokenize_lines(Moses(language, lowercase, rules), lines, origin))


def check_pieces(counts: Iterable[int], origin: str, numbers: Sequence[int] | None = None) -> None:
    """`numbers` are the sentences' lines, from 0, if some were left out."""
    for place, count in enumerate(counts):
        if count > MAX_PIECES:
            raise InputError(f"{origin}, line {(numbers[place] if numbers else place) + 1}: this {TOO_MANY_PIECES}")
