"""Between which neighbours, and with which pronouns, the words that may fill a gap stand in the training captions."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

Contexts = dict[str, dict[str, int]]  # such as "a _", "_ shirt and" or "her" -> a word that stood at the _ -> how often
PRONOUNS = ("his", "her")  # anywhere in the sentence
_FEWEST = 3  # occurrences of a context that is kept


def neighbours(earlier: Any, before: Any, _: Any, after: Any, later: Any) -> list[Any]:
    """The contexts of the middle one of five words, which may be strings or tensors."""
    return [before + " _", "_ " + after, earlier + " " + before + " _", "_ " + after + " " + later]


def learn_contexts(sources: Sequence[str], fillings: Collection[str]) -> Contexts:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for line in sources:
        words = ["", "", *re.findall(r"\w+|\S", line.lower()), "", ""]
        for place, word in enumerate(words):
            if word in fillings:
                for context in (*neighbours(*words[place - 2 : place + 3]), *set(PRONOUNS).intersection(words)):
                    counts[context][word] += 1
    return {context: dict(seen) for context, seen in sorted(counts.items()) if seen.total() >= _FEWEST}
