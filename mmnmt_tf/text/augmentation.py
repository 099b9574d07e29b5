"""Changes training pairs at random, to teach what captions alone do not: placeholders, single words and gaps."""

import re
from collections.abc import Collection

import numpy as np

from mmnmt_tf.text.alignment import Aligner, Link, Span, rare_ones
from mmnmt_tf.text.symbols import PLACEHOLDERS

_WITH_PLACEHOLDERS = 0.1  # share of an epoch's pairs
_CUT_SHORT = 0.02
_HIDDEN_WORDS = 0.2  # share of the words, in a sentence that gets gaps
_FAVOURED = 3  # times as often
_CONTENT_WORD = re.compile(r"(?<![\w&<'’-])[^\W\d_]{3,}(?![\w;>'’-])")  # neither a part of one, nor Moses's &quot;


def with_gaps(line: str, gap: str, generator: np.random.Generator, favoured: Collection[str] = ()) -> str:
    """Hides at least one word. The `favoured` ones, which are given in lower case, are hidden more often."""
    words = list(_CONTENT_WORD.finditer(line))
    draws = generator.random(len(words)) / [_FAVOURED if word[0].lower() in favoured else 1 for word in words]
    for word, draw in reversed(list(zip(words, draws, strict=True))):
        if draw < _HIDDEN_WORDS or draw == draws.min():
            line = line[: word.start()] + gap + line[word.end() :]
    return line


def with_made_up_literals(
    source: str, target: str, aligner: Aligner, generator: np.random.Generator
) -> tuple[str, str]:
    """A corpus holds few literals and single words, so some pairs are turned into examples of them."""
    draw = generator.random()
    if draw >= _WITH_PLACEHOLDERS + _CUT_SHORT or not (links := aligner.links(source, target)):
        return source, target
    return (cut_short if draw < _CUT_SHORT else with_placeholders)(source, target, links, generator)


def cut_short(source: str, target: str, links: list[Link], generator: np.random.Generator) -> tuple[str, str]:
    """One word, or a few that follow each other on both sides."""
    first = last = rare_ones(links, 1, generator)[0]
    for link in reversed(links):
        if (link.source[1] + 1, link.target[1] + 1) == (first.source[0], first.target[0]) and generator.random() < 0.5:
            first = link
    return source[first.source[0] : last.source[1]], target[first.target[0] : last.target[1]]


def with_placeholders(source: str, target: str, links: list[Link], generator: np.random.Generator) -> tuple[str, str]:
    """Some words and their translations become placeholders."""
    unused = [str(each) for each in generator.permutation(PLACEHOLDERS) if each not in source]
    # Whether a word is elided before a literal is settled when the literal is put back.
    links = [link for link in links if not target[: link.target[0]].endswith(("'", "’"))] or links
    chosen = rare_ones(links, min(generator.geometric(0.55), len(links), len(unused)), generator)
    # In place of the word, like a name; after it, like an emoji; before it, like a number.
    forms = generator.choice(["{mark}", "{word} {mark}", "{mark} {word}"], len(chosen), p=[0.7, 0.15, 0.15])
    in_source, in_target = {}, {}
    for link, form in zip(chosen, forms, strict=True):
        placeholder, (ours, theirs) = unused.pop(), link[:2]
        is_first = ours == min(each.source for each in chosen) and theirs == min(each.target for each in chosen)
        if form == "{mark}" and is_first and is_second_word(source, ours) and is_second_word(target, theirs):
            ours, theirs = (0, ours[1]), (0, theirs[1])  # a name needs no article
        in_source[ours] = form.format(word=source[slice(*ours)], mark=placeholder)
        in_target[theirs] = form.format(word=target[slice(*theirs)], mark=placeholder)
    source, target = replaced(source, in_source), replaced(target, in_target)
    if unused and generator.random() < 0.15:  # like a hashtag or a link
        source, target = (re.sub(r"\s*(\.?)$", rf" {unused[0]}\1", line, count=1) for line in (source, target))
    return source, target


def is_second_word(line: str, span: Span) -> bool:
    return line[: span[0]].count(" ") == 1


def replaced(line: str, texts: dict[Span, str]) -> str:
    for (start, end), text in sorted(texts.items(), reverse=True):
        line = line[:start] + text + line[end:]
    return line
