"""Between which neighbours the words that may fill a gap stand in the training captions."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

Contexts = dict[str, dict[str, int]]  # "a _" or "_ shirt" -> a word that stood at the _ -> how often
_FEWEST = 3  # occurrences of a context that is kept


def learn_contexts(sources: Sequence[str], fillings: Collection[str]) -> Contexts:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for line in sources:
        words = ["", *re.findall(r"\w+|\S", line.lower()), ""]
        for before, word, after in zip(words, words[1:], words[2:], strict=False):
            if word in fillings:
                counts[f"{before} _"][word] += 1
                counts[f"_ {after}"][word] += 1
    return {context: dict(seen) for context, seen in sorted(counts.items()) if seen.total() >= _FEWEST}
