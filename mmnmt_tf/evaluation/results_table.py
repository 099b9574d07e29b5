"""The rows of `mmnmt test` as Markdown or LaTeX."""

import re
from collections.abc import Sequence
from typing import Any

_HEADER = ["Run", "Test set", "Lines", "With a photo", "BLEU", "Cased sacreBLEU", "chrF", "METEOR"]
_SCORES = {
    "BLEU": ("tokenized", "bleu"),
    "Cased sacreBLEU": ("cased", "bleu"),
    "chrF": ("tokenized", "chrf"),
    "METEOR": ("tokenized", "meteor"),
}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}"}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}
Rows = Sequence[dict[str, Any]]


def markdown(rows: Rows) -> list[str]:
    body = [[re.sub(r"([\\|*_`<\[])", r"\\\1", cell) for cell in _cells(row)] for row in rows]
    table = [f"| {' | '.join(cells)} |" for cells in [_HEADER, ["---"] * 2 + ["---:"] * 6, *body]]
    return [*table, "", *(f"- {note}" for note in _notes(rows))]


def latex(rows: Rows) -> list[str]:
    def line(cells: list[str]) -> str:
        return " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in cells) + r" \\"

    body = [line(_cells(row)) for row in rows]
    table = [r"\begin{tabular}{llrrrrrr}", r"\hline", line(_HEADER), r"\hline", *body, r"\hline", r"\end{tabular}"]
    return [*table, *(f"% {note}" for note in _notes(rows))]


def _cells(row: dict[str, Any]) -> list[str]:
    lines = f"{row['lines']:,}" if row["scored"] == row["lines"] else f"{row['scored']:,} of {row['lines']:,}"
    scores = [f"{row[mode][metric]:.2f}" if row["scored"] else "-" for mode, metric in _SCORES.values()]
    name = f"{row['run']} (with {row['extra_data']})" if row["extra_data"] else row["run"]
    return [name, row["test_set"], lines, f"{row['with_photo']:,}", *scores]


def _notes(rows: Rows) -> list[str]:
    scored = [row for row in rows if row["scored"]]
    notes = ["BLEU, chrF and METEOR are on lower-cased Moses tokens, and cased sacreBLEU on the raw text."]
    notes += [
        f"{title}: {row[mode]['signatures'][metric]}" for title, (mode, metric) in _SCORES.items() for row in scored
    ]
    notes += [
        f"{row['run']} writes no capitals, so its cased score is low." for row in scored if not row["writes_capitals"]
    ]
    if any(row["scored"] < row["lines"] for row in rows):
        notes.append(
            "A run that needs its photo is scored only on lines that have one. No published score is like that."
        )
    return list(dict.fromkeys(notes))
