"""A grid's results as Markdown, CSV and a plot."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from matplotlib.figure import Figure

from mmnmt_tf.evaluation.reproduce.grid import Grid
from mmnmt_tf.storage import write_text

Reports = dict[str, dict[int, dict[str, Any]]]  # row -> seed -> report
_MEASURES = [("val", "bleu"), ("test", "bleu"), ("val", "meteor"), ("test", "meteor")]
_NOTE = """\
Ours are the mean ± the standard deviation over seeds. † marks a row whose best model was its last in some run, so
that it was still improving. Our METEOR is nltk's, not the paper's, and the two columns cannot be compared."""


def write_tables(grid: Grid, reports: Reports, out: Path) -> str:
    """Write tables.md, tables.csv and, if any row has a d, bleu_against_d.png. Return the Markdown."""
    main = [
        [*_leading(name, reports), _figure(row.bleu), *_cells(reports[name], "meteor"), _figure(row.meteor)]
        for name, row in grid.rows.items()
        if row.main
    ]
    leading = ["Row", "Seeds", "Val BLEU", "Test BLEU", "Paper's BLEU"]
    parts = [_markdown([*leading, "Val METEOR", "Test METEOR", "Paper's METEOR"], main)]
    points = sorted((row.curve, row.d, name) for name, row in grid.rows.items() if row.curve and row.d)
    if points:
        by_d = [[curve, str(d), *_leading(name, reports), _figure(grid.rows[name].bleu)] for curve, d, name in points]
        parts.append(_markdown(["MCB in", "d", *leading], by_d))
        _plot(grid, reports, points).savefig(out / "bleu_against_d.png", dpi=90)
    sizes = {
        (report["training_pairs"], *(report.get(split, {}).get("sentences", 0) for split in ("val", "test")))
        for runs in reports.values()
        for report in runs.values()
    }
    data = [
        f"Data: {train:,} training, {val:,} validation and {test:,} test pairs." for train, val, test in sorted(sizes)
    ]
    markdown = "\n\n".join([*parts, *data, _NOTE]) + "\n"
    write_text(out / "tables.md", markdown)
    write_text(out / "tables.csv", _csv(grid, reports))
    return markdown


def _summary(runs: dict[int, dict[str, Any]], split: str, metric: str) -> tuple[float | None, float | None]:
    values = [report[split][metric] for report in runs.values() if split in report]
    return fmean(values) if values else None, stdev(values) if len(values) > 1 else None


def _still_improving(runs: dict[int, dict[str, Any]]) -> bool:
    return any(report["best_steps"][0] == report["steps"] for report in runs.values())


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def _cells(runs: dict[int, dict[str, Any]], metric: str) -> list[str]:
    return [" ± ".join(filter(None, map(_figure, _summary(runs, split, metric)))) for split in ("val", "test")]


def _leading(name: str, reports: Reports) -> list[str]:
    runs = reports[name]
    label = f"`{name}`{_extra_data(runs)}" + " †" * _still_improving(runs)
    return [label, ", ".join(map(str, runs)) or "not run", *_cells(runs, "bleu")]


def _extra_data(runs: dict[int, dict[str, Any]]) -> str:
    return next((f" (with {report['extra_data']})" for report in runs.values() if "extra_data" in report), "")


def _markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def _csv(grid: Grid, reports: Reports) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    figures = [f"{split}_{metric}_{what}" for split, metric in _MEASURES for what in ("mean", "sd")]
    writer.writerow(["row", "d", "runs", *figures, "still_improving", "paper_bleu", "paper_meteor"])
    for name, row in grid.rows.items():
        runs = reports[name]
        ours = [_figure(value) for measure in _MEASURES for value in _summary(runs, *measure)]
        writer.writerow(
            [name + _extra_data(runs), row.d, len(runs), *ours, _still_improving(runs), row.bleu, row.meteor]
        )
    return text.getvalue()


def _plot(grid: Grid, reports: Reports, points: Sequence[tuple[str, int, str]]) -> Figure:
    figure = Figure((9, 3.6), layout="constrained")
    ours, paper = figure.subplots(1, 2, sharex=True)
    for curve in dict.fromkeys(point[0] for point in points):
        rows = {d: name for each, d, name in points if each == curve}
        summaries = [_summary(reports[name], "test", "bleu") for name in rows.values()]
        means, spreads = ([float("nan") if s[k] is None else s[k] for s in summaries] for k in (0, 1))
        ours.errorbar(list(rows), means, spreads, marker="o", capsize=3, label=curve)
        paper.plot(list(rows), [grid.rows[name].bleu for name in rows.values()], marker="o")
    sizes = sorted({point[1] for point in points})
    for axes, title in ((ours, "Ours, on the test split"), (paper, "The paper")):
        axes.set(title=title, xlabel="d", ylabel="BLEU", xscale="log")
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
    ours.legend()
    return figure
