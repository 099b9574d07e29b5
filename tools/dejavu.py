"""DejaVu's ambiguous sentences, and whether a translation has the pictured meaning.

A fifth of its words are for choosing settings, and the others for reporting.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mmnmt_tf.text.lines import read_lines

LABELS = Path(__file__).parents[1] / "results/photo_choice"
VERDICTS = ("pictured", "other", "neither", "unjudged")


class Case(NamedTuple):
    item: int  # its row in senses.tsv. `item ^ 1` is the word's other meaning.
    sentence: str
    photo: Path


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


class DejaVu:
    def __init__(self, folder: Path, language: str, tuning: bool) -> None:
        self.senses = read_table(folder / "senses.tsv")
        photos = [folder / "images" / row["image"] for row in self.senses]
        usable = [
            item
            for item in range(len(photos))
            if (item // 2 % 5 == 0) == tuning and photos[item].exists() and photos[item ^ 1].exists()
        ]
        alike = {row["word"] for row in read_table(LABELS / f"same_word.{language}.tsv")}
        self.ambiguous = [
            Case(item, template[item], photos[item])
            for template in (read_lines(folder / f"template{number}.en") for number in (1, 6))
            for item in usable
            if self.senses[item]["word"] not in alike
        ]
        # Our own captions, whose words settle the meaning, each with a photo of the other.
        self.settled = [
            Case(item, row["caption"], photos[item ^ 1])
            for row in read_table(LABELS / "settled.tsv")
            if (item := int(row["item"])) in usable
        ]
        self._listed = [{_plain(each) for each in row[language].split("|") if each} for row in self.senses]
        self._labelled: list[set[str]] = [set() for _ in self.senses]
        self._wrong: list[set[str]] = [set() for _ in self.senses]
        for row in read_table(LABELS / f"verdicts.{language}.tsv"):
            item, words = int(row["item"]), _plain(row["translation"])
            if row["verdict"] == "right":
                self._labelled[item].add(words)
            else:
                self._wrong[item].add(words)

    def verdict(self, item: int, translation: str) -> str:
        """By a word that senses.tsv lists for just one of the two meanings, or else by our own labels."""
        words = {_plain(each) for each in re.findall(r"[\w-]+", translation)}
        for forms in (self._listed, self._labelled):
            own, other = (bool(words & forms[each] - forms[each ^ 1]) for each in (item, item ^ 1))
            if own != other:
                return "pictured" if own else "other"
        return "neither" if words & (self._wrong[item] | self._wrong[item ^ 1]) else "unjudged"

    def shares(self, translations: Sequence[str]) -> str:
        pairs = zip(self.ambiguous, translations, strict=True)
        counts = Counter(self.verdict(case.item, translation) for case, translation in pairs)
        return ", ".join(f"{name} {counts[name] / counts.total():.1%}" for name in VERDICTS)


def _plain(word: str) -> str:
    """Without the ending of a case or a plural."""
    return re.sub("(?<=...)(e|en|n|s|es)$", "", word.lower())
