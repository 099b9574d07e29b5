"""Writes the lists of each language's usual words, from Multi30K's training captions and the table of meanings."""

import argparse
import textwrap
from collections import Counter
from pathlib import Path

from mmnmt_tf.data.multi30k import Multi30K
from mmnmt_tf.pretrained.meaning_tables import LANGUAGES, ambiguous_words
from mmnmt_tf.text.lines import read_lines
from mmnmt_tf.text.review.language import WORD
from mmnmt_tf.text.review.lexicons import FOLDER

_RATIO = 20  # of an English word's count to its count in the translations


def learn(lines: dict[str, list[str]]) -> dict[str, set[str]]:
    """A word counts if it stands twice. An English one counts at once in another language, if it is often kept."""
    written = Counter(word for line in lines["en"] for word in WORD.findall(line)[1:])
    english = {word for word, count in written.items() if word.islower() and count > 1}
    names = {word.lower() for word in written if word.lower() not in written}
    lists = {"en": english}
    for code in LANGUAGES:
        counts = Counter(word for line in lines[code] for word in WORD.findall(line.lower()))
        table = ambiguous_words(code)
        listed = " ".join(word for found in table.values() for each in found for word in each.translations)
        usual = (word for word, count in counts.items() if count > (written[word] / _RATIO if word in english else 1))
        lists[code] = set(usual) - names
        lists[code] |= set(WORD.findall(listed.lower()))
        lists["en"] = lists["en"] | set(WORD.findall(" ".join(table)))
    return lists


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="Multi30K's folder")
    parser.add_argument("--hold-out", type=int, default=0, help="leave out the first lines, to choose settings on")
    flags = parser.parse_args()
    lines = {code: read_lines(Multi30K(flags.data).text("train", code)) for code in ("en", *LANGUAGES)}
    for code, words in learn({code: each[flags.hold_out :] for code, each in lines.items()}).items():
        (FOLDER / f"{code}.txt").write_text(textwrap.fill(" ".join(sorted(words)), 120) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
