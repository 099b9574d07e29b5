"""Raw sentences to lines of Moses tokens, within the limits on their length."""

from collections.abc import Sequence
from importlib.metadata import version

from mmnmt_tf.data.moses import Moses
from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import cached

MAX_TOKENS = 250
MAX_CHARACTERS = 5000
# Raise this with any change to the tokeniser's output.
_CACHE_VERSION = 1


def tokenize_lines(moses: Moses, lines: Sequence[str], origin: str) -> list[str]:
    """Each line's tokens, joined by spaces. `origin` names the lines' file in errors."""
    tokenized = []
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_CHARACTERS or len(tokens := moses.tokenize(line)) > MAX_TOKENS:
            raise InputError(
                f"{origin}, line {number}: this is over the limit of {MAX_TOKENS} tokens or {MAX_CHARACTERS:,} "
                "characters. Put one sentence on each line."
            )
        tokenized.append(" ".join(tokens))
    return tokenized


def tokenize_cached(lines: Sequence[str], language: str, lowercase: bool, origin: str) -> list[str]:
    key = _CACHE_VERSION, version("sacremoses"), language, lowercase, lines
    return cached("tokens", key, lambda: tokenize_lines(Moses(language, lowercase), lines, origin))
