"""Learns which endings of nouns take which article, and writes the file that hints use.

    python tools/learn_genders.py de nouns.tsv

Each line of the dictionary is a noun, a tab and its definite article. docs/presets.md names the ones that we used.
"""

import argparse
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from mmnmt_tf.pretrained import meaning_tables
from mmnmt_tf.text.real_text import genders

_LEAST_GAIN = 2  # nouns that an ending must put right to be listed
_SHORT = 5  # letters. Such a noun is most likely a common one.


def learn(dictionary: Mapping[str, str], needed: Collection[str]) -> dict[str, str]:
    """Short endings come first, and each longer one is an exception to them. The `needed` nouns all come out right."""
    articles: dict[str, str] = {}
    for length in range(1, max(map(len, dictionary)) + 1):
        nouns_by_ending = defaultdict(Counter[str])
        for noun, article in dictionary.items():
            if len(noun) >= length:
                nouns_by_ending[noun.lower()[-length:]][article] += 1
        for ending, counts in nouns_by_ending.items():
            best, count = counts.most_common(1)[0]
            if count - counts[genders.article_by_ending(ending, articles)] >= _LEAST_GAIN:
                articles[ending] = best
    for noun, article in dictionary.items():
        if (noun in needed or len(noun) <= _SHORT) and genders.article_by_ending(noun, articles) != article:
            articles[noun.capitalize()] = article
    return articles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("language")
    parser.add_argument("dictionary", type=Path)
    args = parser.parse_args()
    dictionary = dict(line.split("\t") for line in args.dictionary.read_text(encoding="utf-8").splitlines())
    tables = meaning_tables.ambiguous_words(args.language), meaning_tables.people(args.language)
    meanings = [meaning for table in tables for found in table.values() for meaning in found]
    needed = {word for meaning in meanings for word in "".join(meaning.translations[:1]).split()}

    held_out = {noun for noun in dictionary if zlib.crc32(noun.encode()) % 10 == 0}
    trial = learn({noun: article for noun, article in dictionary.items() if noun not in held_out}, ())
    right = sum(genders.article_by_ending(noun, trial) == dictionary[noun] for noun in held_out)
    print(f"Learnt without a tenth of the nouns, it gets {right / len(held_out):.1%} of those right.")

    articles = learn(dictionary, needed)
    lines = [
        [each, *sorted(ending for ending in articles if articles[ending] == each)] for each in set(articles.values())
    ]
    text = "".join(f"{' '.join(line)}\n" for line in sorted(lines))
    (genders.FOLDER / f"{args.language}.txt").write_text(text, encoding="utf-8")
    print(f"Wrote {len(articles):,} endings.")


if __name__ == "__main__":
    main()
