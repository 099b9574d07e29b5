"""What fine-tuning did: to the table's rows, to rows that it had not seen, and to general text."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sacrebleu.metrics import CHRF

from mmnmt_tf.text.review import review

_EXAMPLES = 2
_NOISE = 2.0  # chrF
_LEAST_LIKENESS = 80.0  # chrF of the general sentences against their earlier translations
_MOST_NEW_FAULTS = 0.1  # share of those sentences


class Compared(NamedTuple):
    source: Sequence[str]
    before: Sequence[str]
    after: Sequence[str]


def against_targets(lines: Compared, targets: Sequence[str]) -> dict[str, Any]:
    figures: dict[str, Any] = {"count": len(targets)}
    for when, found in (("before", lines.before), ("after", lines.after)):
        figures[f"exact_{when}"] = sum(map(str.__eq__, found, targets, strict=True))
        figures[f"chrf_{when}"] = _chrf(found, targets)
    missed = [place for place, target in enumerate(targets) if lines.after[place] != target]
    examples = [_example(lines, place) | {"wanted": targets[place]} for place in missed[:_EXAMPLES]]
    learnt = [place for place in _most_changed(lines) if place not in missed]
    return figures | {"examples": [_example(lines, place) for place in learnt[:1]] + examples}


def against_before(lines: Compared, languages: tuple[str, str]) -> dict[str, Any]:
    """General text has no references. So this says how far it moved, and whether review finds more in it."""
    changed = _most_changed(lines)
    return {
        "count": len(lines.source),
        "unchanged": len(lines.source) - len(changed),
        "likeness": _chrf(lines.after, lines.before),
        "flagged_before": sum(map(bool, review(lines.source, lines.before, languages))),
        "flagged_after": sum(map(bool, review(lines.source, lines.after, languages))),
        "examples": [_example(lines, place) for place in changed[:_EXAMPLES]],
    }


def what_got_worse(report: dict[str, Any]) -> Iterator[str]:
    rows, held_out, general = report["rows"], report["held_out"], report["general"]
    if rows["exact_after"] < rows["exact_before"] or rows["chrf_after"] < rows["chrf_before"] - _NOISE:
        yield "your own rows are further from your translations"
    if held_out["chrf_after"] < held_out["chrf_before"] - _NOISE:
        yield "the held-out rows are further from your translations"
    if general["likeness"] < _LEAST_LIKENESS:
        yield "general text has changed a lot"
    if general["flagged_after"] - general["flagged_before"] > _MOST_NEW_FAULTS * general["count"]:
        yield "more general sentences look faulty"


def describe_tuning(report: dict[str, Any]) -> Iterator[str]:
    rows, held_out, general, total = report["rows"], report["held_out"], report["general"], report["table_rows"]
    sample = f" (a sample of the {total:,})" if rows["count"] < total else ""
    yield (
        f"Your rows: {rows['exact_after']} of {rows['count']}{sample} now come back exactly; "
        f"{rows['exact_before']} did before."
    )
    yield from _shown(rows)
    yield (
        f"Held-out rows: chrF went from {held_out['chrf_before']:.1f} to {held_out['chrf_after']:.1f} on "
        f"{held_out['count']}, measured at step {held_out['step']:,}, before they joined the training."
    )
    yield from _shown(held_out)
    yield (
        f"General text: {general['unchanged']} of {general['count']} sentences are unchanged, and chrF against the "
        f"earlier translations is {general['likeness']:.1f}. Review flags {general['flagged_after']}; it flagged "
        f"{general['flagged_before']} before."
    )
    yield from _shown(general)
    if report["worse"]:
        yield f"Fine-tuning made things worse: {'; '.join(report['worse'])}."
        yield "Read the sentences above before you use this run. Check the table, or lower train.learning_rate."


def _shown(figures: dict[str, Any]) -> Iterator[str]:
    for example in figures["examples"]:
        for name, line in example.items():
            text = line.replace("\n", " ⏎ ")
            yield f"  {text}" if name == "source" else f"    {name + ':':<8}{text}"


def _example(lines: Compared, place: int) -> dict[str, str]:
    return {name: side[place] for name, side in lines._asdict().items()}


def _most_changed(lines: Compared) -> list[int]:
    changed = [place for place, line in enumerate(lines.before) if line != lines.after[place]]
    return sorted(changed, key=lambda place: _chrf([lines.after[place]], [lines.before[place]]))


def _chrf(lines: Sequence[str], references: Sequence[str]) -> float:
    return CHRF().corpus_score(lines, [references]).score
