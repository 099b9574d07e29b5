"""Finds the words whose meaning a translation can only have guessed."""

import re
from collections.abc import Collection, Iterator
from functools import cache

from mmnmt_tf.pretrained import meaning_tables
from mmnmt_tf.pretrained.meaning_tables import Meaning, Meanings
from mmnmt_tf.text.review.language import Text, plain, words

# A third of all captions hold a word of the table of meanings, such as `dog`. Only these leave a reader in doubt.
_DOUBTFUL = words("""
anchor ash bank bark bass bat baton batter beam bill bishop bolt bonnet bow bowler boxers braces buggy bulb bun calf
cane canteen cape caravan cardinal cast chest chick chips chopper clove clutch coach coaster compass conductor cone
crane cricket date diner drill drumstick dummy fan file flask float foil fork funnel fuse gum hood horn host iris iron
jam jumper keyboard kiwi lace letter lighter lime litter lock mandarin match mine mold mole mortar mould mouse mullet
mummy nail notebook nursery nut organ outlet palm peg pen pepper perch pick pipe pitcher plant plaque plaster plug pump
punch pupil ram ray recorder rocket rook roundabout ruler runway sage scale scales seal server shell shower sole spade
speaker spring squash staff stamp straw tablet tank tap temple thong tick toast torch trailer trainer trolley trunk
turkey vault vet viola walker washer
""")
_BEFORE_A_NOUN = words("a an the this these those my your his her its our their some many two three four five six")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ies|es|e|s|y)$")


def ambiguous(source: Text, translation: Text, table: Meanings, settled: Collection[str]) -> Iterator[str]:
    """A note for each of the table's nouns that is not `settled`, unless a cue in the caption bears its meaning out."""
    for word, meanings in table.items():
        key = plain(word)
        if word in settled or key not in source.plain:
            continue
        if not (found := re.search(rf"(\w*)\W*\b{re.escape(key)}(?:e?s)?\b", source.plain)):
            continue
        written = [each for each in meanings if _is_written(each, translation)]
        is_noun = any(each.is_noun for each in written) if written else found[1] in _BEFORE_A_NOUN
        others = set(map(_stem, source.words)) - {_stem(key)}
        if is_noun and not any(_stem(cue) in others for each in written or meanings for cue in each.cues):
            yield f"ambiguous: {word}"


@cache
def doubtful_words(source: str, target: str) -> Meanings:
    if source != "en" or target not in meaning_tables.LANGUAGES:
        return {}
    return {word: found for word, found in meaning_tables.ambiguous_words(target).items() if word in _DOUBTFUL}


def _is_written(meaning: Meaning, translation: Text) -> bool:
    return any(_stem(plain(each)) in translation.plain for each in meaning.translations)


def _stem(word: str) -> str:
    """The same for swim, swims and swimming."""
    return re.sub(r"(\w)\1$", r"\1", _ENDING.sub("", word))
