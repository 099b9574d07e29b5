"""Commands that make runs."""

from pathlib import Path
from typing import Any

import click

from mmnmt_tf.cli import options
from mmnmt_tf.errors import InputError


@click.command()
@click.option("--config", "config_name", metavar="FILE_OR_NAME", help="Such as pre_attention.yaml.")
@click.option("--resume", type=options.PATH, metavar="RUN", help="Go on with this run, from its own config.")
@options.data
@click.option("--out", type=options.PATH, help="The run's folder.  [default: runs/<config name>]")
@options.settings
def train(
    config_name: str | None, resume: Path | None, data: Path, out: Path | None, settings: tuple[str, ...]
) -> None:
    """Train, stop early and score a model. The same command resumes it."""
    from mmnmt_tf.training import command

    if config_name and not resume:
        out = out or command.default_folder(config_name)
        report = command.train(config_name, settings, data, out)
    elif resume and not (config_name or out):
        out, report = resume, command.resume(resume, settings, data)
    else:
        raise click.UsageError("Give --config for a new run, or --resume RUN without --config and --out.")
    if report:
        options.print_lines(_describe(report, out))


@click.command()
@click.argument("run", type=options.PATH)
@click.argument("table", type=options.PATH)
@click.option("--out", type=options.PATH, required=True, help="The new run's folder.")
@options.source_column
@click.option("--target-column", help="The table's translations.  [default: the target language's code]")
@options.image_column
@options.encoding
@click.option("--image-dir", type=options.PATH, help="The photos' folder.  [default: the table's]")
@options.settings
def finetune(
    run: Path, table: Path, out: Path, image_dir: Path | None, settings: tuple[str, ...], **columns: Any
) -> None:
    """Teach a copy of a run the translations in a table. The same command resumes it.

    RUN is a run, a preset, or a stock T5: a name such as google-t5/t5-small, or a folder with its files.
    """
    from mmnmt_tf.runs.folder import RunFolder
    from mmnmt_tf.training.finetuning import command

    reading = columns | {"image_dir": image_dir and image_dir.absolute()}
    if report := command.finetune(RunFolder(run), table, out, reading, settings):
        options.print_lines(_describe(report, out))


def _describe(report: dict[str, Any], out: Path) -> list[str]:
    from mmnmt_tf.evaluation.metrics import describe
    from mmnmt_tf.runs.folder import RunFolder
    from mmnmt_tf.runs.terms import describe_terms, terms_of
    from mmnmt_tf.training.finetuning.report import describe_tuning

    if "table_rows" in report:
        return [
            f"{out}: {report['steps']:,} steps on {report['table_rows']:,} rows and "
            f"{report['replay_pairs']:,} general sentences.",
            f"Terms: {describe_terms(terms_of(RunFolder(out, new=True)))}.",
            *describe_tuning(report),
        ]
    best = ", ".join(map(str, report["best_steps"]))
    return [
        f"{out}: {report['steps']:,} steps on {report['training_pairs']:,} pairs, stopped by {report['stopped_by']}; "
        f"model of step {best}, beam {report['beam']}",
        *([f"Trained with {report['extra_data']}."] if "extra_data" in report else []),
        *([f"val  {describe(report['val_before'])}, before training"] if "val_before" in report else []),
        *(f"{name:<5}{describe(report[name])}" for name in ("val", "test") if name in report),
        f"METEOR: {report['val']['signatures']['meteor']}",
    ]


@click.command()
@click.option("--out", type=options.PATH, default="runs/demo", show_default=True, help="Folder for its data and run.")
def demo(out: Path) -> None:
    """Learn, in minutes and from drawn scenes, to read colours from the picture."""
    from mmnmt_tf.demo.command import run_demo

    options.print_lines(run_demo(out))


@click.command()
@options.runs
@click.option("--out", type=options.PATH, required=True, help="The new run's folder.")
def average(runs: tuple[Path, ...], out: Path) -> None:
    """Average the weights of runs that grew from one start."""
    from mmnmt_tf.runs.averaging import average_runs
    from mmnmt_tf.runs.folder import RunFolder

    average_runs([RunFolder(run) for run in runs], RunFolder(out, new=True))


@click.command()
@click.option(
    "--config", "grid_name", default="paper.yaml", show_default=True, metavar="GRID", help="A file or a name."
)
@options.data
@click.option("--out", type=options.PATH, help="Folder for results and tables.  [default: results/<grid name>]")
@click.option("--runs", type=options.PATH, help="Folder for the runs themselves.  [default: runs/<grid name>]")
@click.option("--only", multiple=True, metavar="ROW[,ROW]", help="Train only these rows.")
@click.option("--seed", "seeds", type=int, multiple=True, help="Train only these seeds.")
@click.option("--tables-only", is_flag=True, help="Train nothing; make the tables from the results in --out.")
@options.settings
def reproduce(
    grid_name: str,
    data: Path,
    out: Path | None,
    runs: Path | None,
    only: tuple[str, ...],
    seeds: tuple[int, ...],
    tables_only: bool,
    settings: tuple[str, ...],
) -> None:
    """Run a grid of configs, such as the paper's tables. The same command resumes it."""
    from mmnmt_tf.evaluation.reproduce.grid import load_grid
    from mmnmt_tf.evaluation.reproduce.running import read_result, run_job
    from mmnmt_tf.evaluation.reproduce.tables import write_tables

    grid, jobs = load_grid(grid_name, settings, seeds)
    rows = [row for listed in only for row in listed.split(",")] or list(grid.rows)
    if unknown := [row for row in rows if row not in grid.rows]:
        raise InputError(f"--only {unknown[0]}: {grid_name} has no such row. Its rows are {', '.join(grid.rows)}.")
    out, runs = out or Path("results", Path(grid_name).stem), runs or Path("runs", Path(grid_name).stem)

    def tables() -> str:
        reports: dict[str, dict[int, Any]] = {row: {} for row in grid.rows}
        for job in jobs:
            if report := read_result(job, out):
                reports[job.row][job.seed] = report
        out.mkdir(parents=True, exist_ok=True)
        return write_tables(grid, reports, out)

    markdown = tables()
    for job in jobs:
        if not tables_only and job.row in rows and job.seed in (seeds or grid.seeds) and not read_result(job, out):
            run_job(job, data, runs, out, click.get_current_context().find_root().params["plugins"])
            markdown = tables()
    options.print_lines(markdown.splitlines())


COMMANDS = [demo, train, finetune, average, reproduce]
