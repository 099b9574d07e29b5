"""Tells the language of a table's column by its commonest words."""

from collections import Counter
from collections.abc import Iterable

from mmnmt_tf.text.review.language import WORD

# Each language's name, and then its words. One that several languages have counts for each.
_LANGUAGES = {
    "en": "English the a an and of with for in on at to from by is are was not his her their this that two man woman",
    "de": """German der die das den dem des ein eine einen einem einer eines und mit für aus auf im in an am von vor zu
        zum zur ist sind nicht sich zwei frau mann""",
    "fr": "French le la les l un une des du de d et avec pour dans sur en à a au aux est sont pas se deux femme homme",
    "ro": "Romanian un o și şi cu pentru din pe în de la al a ale este sunt nu se care doi două femeie bărbat",
    "es": "Spanish el la los las un una y con para por en de del al a es son está no se que dos mujer hombre",
    "it": "Italian il lo la le gli l un una e con per in di del della da su a al è sono non si che due donna uomo",
    "pt": "Portuguese o a os as um uma e com para por em de do da no na é são está não se que dois mulher homem",
    "nl": "Dutch de het een en met voor van op in aan uit bij is zijn niet die dat twee vrouw man",
}
_FEWEST = 3  # words that show a language
_RATIO = 2  # to those that show the expected one


def name_of(language: str) -> str:
    return _LANGUAGES[language].split()[0] if language in _LANGUAGES else language


def likeliest_language(lines: Iterable[str], expected: str | None = None) -> str | None:
    """`expected`, unless the words clearly show another."""
    counts = Counter(WORD.findall(" ".join(lines).lower()))
    hits = {code: sum(counts[word] for word in words.split()[1:]) for code, words in _LANGUAGES.items()}
    best = max(hits, key=hits.__getitem__)
    if expected and expected not in hits:  # short words recur across languages, so any guess would be wrong
        return expected
    # Of the words that the two share, neither gets the credit.
    shared = set(_LANGUAGES[best].split()) & set(_LANGUAGES.get(expected or "", "").split())
    common = sum(counts[word] for word in shared)
    ours, theirs = hits[best] - common, hits.get(expected or "", 0) - common
    return best if ours >= _FEWEST and ours > _RATIO * theirs else expected
