"""Can a run name a missing word from the photo? One word of a caption becomes a gap, and the run translates freely."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mmnmt_tf.data.corpus import Split
from mmnmt_tf.data.line_features import LineFeatures
from mmnmt_tf.evaluation.significance import share
from mmnmt_tf.text.lexicon import COLOURS
from mmnmt_tf.text.vocabularies import gap_for
from mmnmt_tf.translation.translator import Translator

_PEOPLE = "man mann mannes; woman frau; boy junge jungen; girl mädchen mädchens"
_NOUNS = """ball ball; beach strand; bench bank parkbank; bicycle fahrrad; bike fahrrad rad motorrad; boat boot;
building gebäude gebäudes; car auto; dog hund hundes; dress kleid; field feld spielfeld wiese; grass gras rasen wiese;
guitar gitarre; hat hut mütze; helmet helm; horse pferd; jacket jacke; pool pool schwimmbecken becken; shirt hemd shirt
oberteil; snow schnee; stage bühne; street straße; table tisch; tree baum; wall wand mauer; water wasser"""


def _with_forms(listing: str) -> dict[str, list[str]]:
    return {word: forms for word, *forms in map(str.split, listing.split(";"))}


KINDS = {"colours": COLOURS, "people": _with_forms(_PEOPLE), "nouns": _with_forms(_NOUNS)}  # English, with German forms


class Case(NamedTuple):
    pair: int
    source: str  # with the gap
    forms: set[str]


def gap_accuracy(
    translator: Translator,
    splits: Sequence[Split],
    photos: Mapping[str, Sequence[LineFeatures]],
    beam: int,
) -> dict[str, Any]:
    """For each kind of word and each choice of `photos`, how often the translation has the hidden word."""
    pipeline, result = translator.pipeline, {}
    if (pipeline.config.data.source_language, pipeline.config.data.target_language) != ("en", "de"):
        return {}
    for kind, words in KINDS.items():
        cases = [cases_in(split, words, gap_for(pipeline.config), pipeline.vocabularies.hidden) for split in splits]
        if count := sum(map(len, cases)):
            result[kind] = {
                name: share(sum(_hits(translator, *both, beam) for both in zip(cases, shown, strict=True)), count)
                for name, shown in photos.items()
            }
    return result


def cases_in(split: Split, words: Mapping[str, list[str]], gap: str, hidden: Mapping[str, Any]) -> list[Case]:
    """Each sentence's first listed word that its reference translates, and that no other word of it could give.

    A word that the run has `hidden` stays, since the run puts its own mark there.
    """
    cases = []
    for pair, (source, reference) in enumerate(zip(split.source, split.references, strict=True)):
        found = [each for each in re.finditer(r"\w+", source) if each[0].lower() in words]
        for word in found:
            forms = set(words[word[0].lower()])
            others = {form for other in found if other is not word for form in words[other[0].lower()]}
            if len(forms & _words_of(reference)) == 1 and not forms & others:
                gapped = source[: word.start()] + gap + source[word.end() :]
                cases.append(Case(pair, source if word[0].lower() in hidden else gapped, forms))
                break
    return cases


def _hits(translator: Translator, cases: list[Case], features: LineFeatures, beam: int) -> int:
    shown = features._replace(rows=features.rows[np.array([case.pair for case in cases], int)])
    found = translator.search_lines([case.source for case in cases], shown, beam=beam)
    return sum(bool(cases[place].forms & _words_of(best[0].text)) for place, best in found)


def _words_of(line: str) -> set[str]:
    return set(re.findall(r"\w+", line.lower()))
