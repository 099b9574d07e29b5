"""Learns which endings of nouns take which article or plural, and writes the file that hints use.

    python tools/learn_noun_endings.py articles de nouns.tsv

Each line of the dictionary is a noun, a tab, and its definite article or its plural. docs/presets.md names ours.
"""

import argparse
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from os.path import commonprefix
from pathlib import Path

from mmnmt_tf.pretrained import meaning_tables
from mmnmt_tf.text.real_text.nouns import FOLDER, by_ending

_LEAST_GAIN = 2  # nouns that an ending must put right to be listed
_SHORT = 5  # letters. Such a noun is most likely a common one.


def learn(dictionary: Mapping[str, str], needed: Collection[str]) -> dict[str, str]:
    """Short endings come first, and each longer one is an exception to them. The `needed` nouns all come out right."""
    answers: dict[str, str] = {}
    for length in range(1, max(map(len, dictionary)) + 1):
        counts_by_ending: dict[str, Counter[str]] = defaultdict(Counter)
        for noun, answer in dictionary.items():
            if len(noun) >= length:
                counts_by_ending[noun.lower()[-length:]][answer] += 1
        for ending, counts in counts_by_ending.items():
            best, count = counts.most_common(1)[0]
            if count - counts[by_ending(ending, answers)] >= _LEAST_GAIN:
                answers[ending] = best
    for noun, answer in dictionary.items():
        if (noun in needed or len(noun) <= _SHORT) and by_ending(noun, answers) != answer:
            answers[noun.capitalize()] = answer
    return answers


def change(singular: str, plural: str) -> str:
    shared = len(commonprefix([singular, plural]))  # noqa: RUF071
    return f"{singular[shared:]}>{plural[shared:]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["articles", "plurals"])
    parser.add_argument("language")
    parser.add_argument("dictionary", type=Path)
    args = parser.parse_args()
    rows = [line.split("\t") for line in args.dictionary.read_text(encoding="utf-8").splitlines()]
    dictionary = {noun: change(noun, form) if args.kind == "plurals" else form for noun, form in rows}
    tables = meaning_tables.ambiguous_words(args.language), meaning_tables.people(args.language)
    meanings = [meaning for table in tables for found in table.values() for meaning in found]
    needed = {word for meaning in meanings for word in "".join(meaning.translations[:1]).split()}

    held_out = {noun for noun in dictionary if zlib.crc32(noun.encode()) % 10 == 0}
    trial = learn({noun: answer for noun, answer in dictionary.items() if noun not in held_out}, ())
    right = sum(by_ending(noun, trial) == dictionary[noun] for noun in held_out)
    print(f"Learnt without a tenth of the nouns, it gets {right / len(held_out):.1%} of those right.")

    endings = defaultdict(list)
    for ending, answer in sorted(learn(dictionary, needed).items()):
        endings[answer].append(ending)
    text = "".join(f"{answer} {' '.join(endings[answer])}\n" for answer in sorted(endings))
    (FOLDER / f"{args.kind}.{args.language}.txt").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
