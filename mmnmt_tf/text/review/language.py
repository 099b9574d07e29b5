"""What review knows of a language, and a text as its checks read it."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

NEVER = "(?!)"  # a pattern that matches nothing
_TAG = re.compile(
    r"</?[^\W\d][^<>]*>|&#?\w+;"  # HTML
    r"|\*{2,3}|~~|`[^`]+`"  # Markdown
    r"|\{\{?[^{}]{0,80}\}\}?|%(?:\(\w+\)|\d+\$)?[sd]\b"  # format fields
    r"""|(?:https?://|www\.)[^\s<>"“”]*[\w/]|(?<![\w.+-])[\w.+-]*[#@]\w+(?:\.\w+)*"""  # links, addresses, hashtags
)
WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True, eq=False)
class Language:
    """All words are written as `plain` gives them. A pattern must match a whole word."""

    code: str = ""
    name: str = ""
    length: float = 1.0  # of a translation into it, beside the English, in characters
    negation: str = NEVER
    implied_negation: str = NEVER  # may stand for a negation, but need not be translated by one
    numbers: Mapping[str, int] = field(default_factory=dict)
    implied_numbers: Mapping[str, int] = field(default_factory=dict)  # likewise: `couple`, or `ein`
    common_words: frozenset[str] = frozenset()  # that no translation should keep
    own_spelling: str = NEVER  # of rarer words that none should keep
    borrowed_words: frozenset[str] = frozenset()  # that look English, and are its own too
    borrowed_phrases: str = NEVER  # whose words, alone, are not
    translated_names: str = NEVER  # words with a capital that change between languages
    capitalises_nouns: bool = False
    before_names: frozenset[str] = frozenset()  # where nouns have capitals: prepositions
    noun_spelling: str = NEVER  # likewise: of rarer nouns, and seldom of names
    may_double: frozenset[str] = frozenset()


UNKNOWN = Language()


class Text:
    def __init__(self, raw: str, language: Language) -> None:
        self.language = language
        raw = unicodedata.normalize("NFC", raw).replace("’", "'")
        self.tags: list[str] = _TAG.findall(raw)
        self.prose = _TAG.sub(" ", raw)
        self.plain = plain(self.prose)
        self.words: list[str] = WORD.findall(self.plain)

    def has(self, pattern: str) -> bool:
        return bool(re.search(rf"\b(?:{pattern})\b", self.plain))

    @cached_property
    def joined(self) -> str:
        """For finding a word inside a compound, however that is hyphenated."""
        return "".join(self.words)


def plain(text: str) -> str:
    """In lower case and without accents, which a plural or a translated name may add."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def any_of(text: str) -> str:
    """One pattern from several that are parted by spaces."""
    return "|".join(text.split())


def counting(text: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + step * index for index, word in enumerate(text.split())}


def compounds(form: str, tens: Mapping[str, int], units: Mapping[str, int]) -> dict[str, int]:
    return {form.format(ten=ten, unit=unit): tens[ten] + units[unit] for ten in tens for unit in units}
