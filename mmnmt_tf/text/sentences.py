"""Raw sentences to tokenised lines, within the limits on their length."""

from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version

from mmnmt_tf.config.schema import TextConfig
from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import cached
from mmnmt_tf.text.lines import checked_line
from mmnmt_tf.text.tokenizers import Tokenizer, make_tokenizer

MAX_TOKENS = 250
MAX_CHARACTERS = 5000
MAX_PIECES = 1000  # of a subword model. Search takes time in proportion to their square.
TOO_MANY_PIECES = f"is over the limit of {MAX_PIECES:,} subword pieces. Shorten it, or take out words that are no text."
# Raise this with any change to the tokeniser's output.
_CACHE_VERSION = 2

Place = Callable[[int], str]  # names a sentence in errors, from its index


def tokenize_line(tokenizer: Tokenizer, line: object, place: str) -> str:
    """The line's tokens, joined by spaces. `place` names it in errors."""
    line = checked_line(line, place)
    if len(line) > MAX_CHARACTERS or len(tokens := tokenizer.tokenize(line)) > MAX_TOKENS:
        raise InputError(
            f"{place}: this is over the limit of {MAX_TOKENS} tokens or {MAX_CHARACTERS:,} characters. "
            "Put one sentence on each line."
        )
    return " ".join(tokens)


def tokenize_lines(tokenizer: Tokenizer, lines: Iterable[object], place: Place) -> list[str]:
    return [tokenize_line(tokenizer, line, place(index)) for index, line in enumerate(lines)]


def tokenize_cached(lines: Sequence[str], place: Place, language: str, text: TextConfig) -> list[str]:
    def tokenized() -> list[str]:
        return tokenize_lines(make_tokenizer(language, text), lines, place)

    if text.tokenizer != "moses":  # quicker than the cache
        return tokenized()
    key = _CACHE_VERSION, version("sacremoses"), language, text.lowercase, text.rules, lines
    return cached("tokens", key, tokenized)


def check_pieces(counts: Iterable[int], place: Place) -> None:
    for index, count in enumerate(counts):
        if count > MAX_PIECES:
            raise InputError(f"{place(index)}: this {TOO_MANY_PIECES}")


def line_of(origin: str) -> Place:
    return lambda index: f"{origin}, line {index + 1}"
