"""Commands that ask what a model has learnt, and whether a difference is real."""

import json
from pathlib import Path
from statistics import fmean
from typing import Any

import click

from mmnmt_tf.cli import options, text
from mmnmt_tf.cli.sources import SourceFlags, load_translator, source_options
from mmnmt_tf.errors import InputError
from mmnmt_tf.text.lines import align_files, read_lines


@click.command()
@options.runs
@source_options
@click.option("--target", type=options.PATH, required=True, help="Raw translations, one a line.")
def score(runs: tuple[Path, ...], target: Path, **flags: Any) -> None:
    """Print each given translation's log-probability, a tab, and its number of tokens."""
    source = SourceFlags(**flags)
    (sentences, images), translations = source.read(runs), read_lines(target)
    visual = {} if images is None else {source.images_origin: images}
    align_files({str(target): translations, source.origin: sentences, **visual})
    scores = load_translator(runs).score(sentences, translations, images)
    options.print_lines(f"{total:.6f}\t{tokens}" for total, tokens in scores)


@click.command()
@click.argument("baseline", type=options.PATH)
@click.argument("others", metavar="OTHER...", nargs=-1, required=True, type=options.PATH)
@text.reference
@text.language
@text.tokenized
@click.option("--samples", type=click.IntRange(100), default=1000, show_default=True, help="Bootstrap resamples.")
@options.as_json
def compare(
    baseline: Path,
    others: tuple[Path, ...],
    refs: tuple[Path, ...],
    lang: str,
    tokenized: bool,
    samples: int,
    as_json: bool,
) -> None:
    """Test files of translations against a baseline's, by the paired bootstrap."""
    from mmnmt_tf.evaluation.significance import paired_bootstrap

    paths = [baseline, *others]
    files = text.read_for_scoring([*paths, *refs], lang, tokenized)
    systems = list(zip(map(str, paths), files, strict=False))
    rows = paired_bootstrap(systems, files[len(paths) :], lang, samples)

    def cell(result: dict[str, Any]) -> str:
        against = "baseline" if result["p"] is None else f"p = {result['p']:.3f}"
        return f"{result['score']:6.2f} ± {result['interval']:.2f} ({against})".ljust(28)

    table = (f"BLEU {cell(row['bleu'])}chrF {cell(row['chrf'])}{row['system']}" for row in rows)
    options.print_lines([json.dumps(rows, indent=2)] if as_json else table)


@click.command()
@options.runs
@options.data
@click.option("--split", "names", type=click.Choice(["val", "test"]), multiple=True, help="[default: both, pooled]")
@click.option("--shuffles", type=click.IntRange(1), default=5, show_default=True, help="Wrong photos for each line.")
@click.option("--commute", type=options.PATH, help="Give contrastive accuracy on this folder instead.")
@options.beam
@options.settings
@options.as_json
def probe(
    runs: tuple[Path, ...],
    data: Path,
    names: tuple[str, ...],
    shuffles: int,
    commute: Path | None,
    beam: int | None,
    settings: tuple[str, ...],
    as_json: bool,
) -> None:
    """Does a run use its picture? Compares the right photos with shuffled ones."""
    if commute:
        result = _contrastive(runs, commute)
        lines = [f"Contrastive accuracy: {_share(result)}; chance is 50%."]
        lines.append(f"Ties, which count as wrong: {result['ties']}. Skipped for a missing photo: {result['skipped']}.")
    else:
        result = _shuffled(runs, data, names or ("val", "test"), shuffles, beam, settings)
        lines = _describe(result)
    options.print_lines([json.dumps(result, indent=2)] if as_json else lines)


def _shuffled(
    runs: tuple[Path, ...],
    data: Path,
    names: tuple[str, ...],
    shuffles: int,
    beam: int | None,
    settings: tuple[str, ...],
) -> dict[str, Any]:
    from mmnmt_tf.data.corpus import load_probed_split
    from mmnmt_tf.runs.folder import RunFolder

    run = max(map(RunFolder, runs), key=lambda each: each.config().reads_photos)
    stored = run.config()
    skipping = ["data.missing_images=skip"] * (stored.reads_photos and stored.data.missing_images == "error")
    config = run.config([*skipping, *settings])
    splits = [split for name in dict.fromkeys(names) if (split := load_probed_split(config, name, data))]
    if not splits:
        raise InputError(f"{run} has no such split, or no photo in it. Choose another --split.")
    translator = load_translator(runs)
    from mmnmt_tf.evaluation import probe

    return probe.probe(translator, splits, shuffles, beam or config.decode.beam)


def _contrastive(runs: tuple[Path, ...], folder: Path) -> dict[str, Any]:
    from mmnmt_tf.evaluation.contrastive import contrastive_accuracy, read_items
    from mmnmt_tf.runs.folder import RunFolder

    items = read_items(folder, RunFolder(runs[0]).config())
    return contrastive_accuracy(load_translator(runs), items)


def _share(result: dict[str, Any]) -> str:
    low, high = result["interval"]
    return f"{result['accuracy']:.1%} of {result['cases']} (95% interval {low:.1%} to {high:.1%})"


def _describe(result: dict[str, Any]) -> list[str]:
    lines = [f"{result['sentences']:,} sentences, beam {result['beam']}"]
    for title, key, digits in (("BLEU", "bleu", 2), ("Log-probability a token", "log_probability_per_token", 4)):
        right, wrong = result[key]["right"], result[key]["shuffled"]
        low, mean, high = (f"{value:.{digits}f}" for value in (min(wrong), fmean(wrong), max(wrong)))
        lines.append(f"{title}: {right:.{digits}f} with the right photos, {mean} shuffled ({low} to {high})")
    for photos, each in result.get("hidden_words", {}).items():
        lines.append(f"The hidden word ranks first, {photos} photos: {_share(each)}")
    for kind, each in result.get("gaps", {}).items():
        lines.append(
            f"A gap for {kind} is filled in {_share(each['right'])}, and in {each['shuffled']['accuracy']:.1%} shuffled"
        )
    return [*lines, result["verdict"]]


@click.command()
@options.runs
@click.option("--text", required=True, help="The sentence.")
@click.option("--image", type=options.PATH, help="Its photo.")
@click.option("--out", type=options.PATH, default="attention.png", show_default=True, help="A .png, .pdf or .svg file.")
def explain(runs: tuple[Path, ...], text: str, image: Path | None, out: Path) -> None:
    """Translate a sentence, and draw where the model looked."""
    if out.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--out {out}: name a .png, .pdf or .svg file.")
    SourceFlags(text=text, image=image).read(runs)
    translator = load_translator(runs)
    from mmnmt_tf.evaluation import explain

    options.print_lines([explain.explain(translator, text, image, out)])


@click.command()
@options.runs
@options.data
@click.option(
    "--format", "form", type=click.Choice(["markdown", "latex", "json"]), default="markdown", show_default=True
)
@options.beam
def test(runs: tuple[Path, ...], data: Path, form: str, beam: int | None) -> None:
    """Score each run on every Multi30K test set, and print the table."""
    from mmnmt_tf.evaluation import results_table
    from mmnmt_tf.evaluation.test_sets import find_test_sets, score_test_set
    from mmnmt_tf.runs.folder import RunFolder
    from mmnmt_tf.storage import user_path

    rows = []
    for run, test_sets in {run: find_test_sets(RunFolder(run).config(), user_path(data)) for run in runs}.items():
        translator = load_translator([run])
        rows += [{"run": str(run), **score_test_set(translator, each, beam)} for each in test_sets]
    if form == "json":
        options.print_lines([json.dumps(rows, indent=2)])
    else:
        options.print_lines(results_table.latex(rows) if form == "latex" else results_table.markdown(rows))


COMMANDS = [test, score, compare, probe, explain]
