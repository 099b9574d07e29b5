"""Gives a noun its definite article. T5's encoder knows only English, so a hint must tell it the noun's gender.

Each language's file has a line for each article, with the endings that take it. One with a capital is a whole word.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent
_NOUNS_HAVE_CAPITALS = {"de"}


def with_article(term: str, language: str) -> str:
    """Such as `die rote Beete`. A term stays as it is if it has its article already, or no noun."""
    articles, words = _articles(language), term.split()
    nouns = [word for word in words if word[0].isupper() or language not in _NOUNS_HAVE_CAPITALS]
    if not nouns or words[0] in _lists(language):
        return term
    noun = nouns[0].rpartition("-")[2] if language in _NOUNS_HAVE_CAPITALS else nouns[0].partition("-")[0]
    return f"{article_by_ending(noun, articles)} {term}".lstrip()


def article_by_ending(noun: str, articles: Mapping[str, str]) -> str:
    """The longest listed ending decides, so a compound follows its last part."""
    return next((articles[ending] for ending in endings(noun) if ending in articles), "")


def endings(noun: str) -> list[str]:
    """The longest first."""
    return [noun.capitalize(), *(noun.lower()[start:] for start in range(len(noun)))]


@cache
def _articles(language: str) -> dict[str, str]:
    return {ending: article for article, listed in _lists(language).items() for ending in listed}


@cache
def _lists(language: str) -> dict[str, list[str]]:
    path = FOLDER / f"{language}.txt"
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {article: listed for article, *listed in map(str.split, lines)}
