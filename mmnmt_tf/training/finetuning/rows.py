"""Cuts a table's rows into the pairs that the model meets when it translates them."""

from collections.abc import Sequence

import tensorflow as tf

from mmnmt_tf.text.alignment import WORD
from mmnmt_tf.text.real_text.segments import segments
from mmnmt_tf.text.splitting import abbreviations_of
from mmnmt_tf.text.vocabularies import Vocabularies

Pair = tuple[str, str]


def sentence_pairs(rows: Sequence[Pair], vocabularies: Vocabularies, target_language: str) -> list[list[Pair]]:
    """For each row. One whose sides differ in their number of sentences stays whole."""
    sources, targets = zip(*rows, strict=True)
    alphabet = vocabularies.pretrained.alphabet
    ours = _sentences(sources, vocabularies.abbreviations, alphabet)
    theirs = _sentences(targets, abbreviations_of(target_language), alphabet)
    return [
        list(zip(source, target, strict=True)) if len(source) == len(target) else [row]
        for row, source, target in zip(rows, ours, theirs, strict=True)
    ]


def in_ordinary_case(pairs: Sequence[Pair], known: Sequence[str]) -> list[Pair]:
    """The model never sees a sentence in capitals, so it must not learn to write one. `known` lines show the case."""
    spellings = {word.upper(): word for line in known if not line.isupper() for word in WORD.findall(line)[1:]}

    def recased(source: str, target: str) -> str:
        if not (source.isupper() and target.isupper()):
            return target
        # What both sides share may be a literal, which must stay as it is.
        text = WORD.sub(lambda word: spellings.get(word[0], word[0] if word[0] in source else word[0].title()), target)
        return text[0].upper() + text[1:]

    return [(source, recased(source, target)) for source, target in pairs]


def _sentences(lines: Sequence[str], abbreviations: Sequence[str], alphabet: str) -> list[list[str]]:
    found = segments(tf.constant(lines), abbreviations, alphabet)
    by_line: list[list[str]] = [[] for _ in lines]
    for line, text in zip(found.line.numpy(), found.text.numpy(), strict=True):
        if text:
            by_line[line].append(text.decode())
    return by_line
