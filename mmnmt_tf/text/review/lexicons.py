"""Each language's usual words. `tools/learn_review_words.py` writes the lists."""

from functools import cache
from pathlib import Path

from mmnmt_tf.text.review.language import WORD

FOLDER = Path(__file__).with_name("words")
_SHORTEST_PART = 4  # letters of a compound's last part


@cache
def words_of(code: str) -> frozenset[str]:
    """In lower case. A language without a list has none."""
    paths = [path for path in FOLDER.iterdir() if path.stem == code]
    return frozenset(word for path in paths for word in path.read_text(encoding="utf-8").split())


def is_word_of(code: str, word: str) -> bool:
    """Its plural too, and a compound that ends in one."""
    word, known = word.lower(), words_of(code)
    forms = {word, *(word.removesuffix(ending) for ending in ("s", "e", "n", "en") if len(word) > _SHORTEST_PART)}
    ends = (form[start:] for form in forms for start in range(3, len(form) - _SHORTEST_PART + 1))
    return not (known.isdisjoint(forms) and known.isdisjoint(ends))


def leaning(text: str, first: str, second: str) -> int:
    """Above 0 if more of its words belong to the first language alone, and below 0 if more belong to the second."""

    def fits(code: str, word: str) -> bool:
        return is_word_of(code, word) or (code != "en" and not word.isascii())

    return sum(fits(first, word) - fits(second, word) for word in WORD.findall(text))
