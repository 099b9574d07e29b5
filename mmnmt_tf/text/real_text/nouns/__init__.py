"""A noun's article and its plural, by its ending. T5's encoder knows only English, so a hint must tell it both.

Each line of a file is an answer, and then the endings that have it. An ending with a capital is a whole word.
A plural's answer, such as `aus>äuse`, says what gives way to what.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent
_NOUNS_HAVE_CAPITALS = {"de"}


def hint_forms(term: str, language: str, with_articles: bool = True) -> tuple[str, str]:
    """What a model reads for the term, and for its plural."""
    singular, plural = with_article(term, language), in_plural(term, language)
    if with_articles or singular.partition(" ")[0] not in _lists("articles", language):
        return singular, plural
    return singular.partition(" ")[2] or term, plural.partition(" ")[2] or term


def with_article(term: str, language: str) -> str:
    """Such as `die rote Beete`. A term stays as it is if it has its article already, or no noun."""
    words = term.split()
    nouns = [word for word in words if word[0].isupper() or language not in _NOUNS_HAVE_CAPITALS]
    if not nouns or words[0] in _lists("articles", language):
        return term
    noun = nouns[0].rpartition("-")[2] if language in _NOUNS_HAVE_CAPITALS else nouns[0].partition("-")[0]
    return f"{by_ending(noun, _answers('articles', language))} {term}".lstrip()


def in_plural(term: str, language: str) -> str:
    """With the singular's article, as the model has learnt it. It must inflect a longer term by itself."""
    article, _, noun = (term := with_article(term, language)).partition(" ")
    if article not in _lists("articles", language) or " " in noun:
        return term
    old, _, new = by_ending(noun.rpartition("-")[2], _answers("plurals", language)).partition(">")
    return f"{article} {noun.removesuffix(old)}{new}" if noun.endswith(old) else term


def by_ending(noun: str, answers: Mapping[str, str]) -> str:
    """The longest listed ending decides, so a compound follows its last part."""
    endings = noun.capitalize(), *(noun.lower()[start:] for start in range(len(noun)))
    return next((answers[ending] for ending in endings if ending in answers), "")


@cache
def _answers(kind: str, language: str) -> dict[str, str]:
    return {ending: answer for answer, endings in _lists(kind, language).items() for ending in endings}


@cache
def _lists(kind: str, language: str) -> dict[str, list[str]]:
    path = FOLDER / f"{kind}.{language}.txt"
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {answer: endings for answer, *endings in map(str.split, lines)}
