"""Commands that make runs."""

from pathlib import Path
from typing import Any

import click

from mmnmt_tf.cli import options


@click.command()
@click.option("--config", "config_name", required=True, metavar="FILE_OR_NAME", help="Such as pre_attention.yaml.")
@options.data
@click.option("--out", type=options.PATH, help="The run's folder.  [default: runs/<config name>]")
@options.settings
def train(config_name: str, data: Path, out: Path | None, settings: tuple[str, ...]) -> None:
    """Train, stop early and score a model. The same command resumes it."""
    from mmnmt_tf.config import load_config

    config = load_config(config_name, settings)
    from mmnmt_tf.training import command

    out = out or Path("runs") / Path(config_name).stem
    if report := command.train(config, data.expanduser(), out):
        options.print_lines(_describe(report, out))


def _describe(report: dict[str, Any], out: Path) -> list[str]:
    from mmnmt_tf.evaluation.metrics import describe

    best = ", ".join(map(str, report["best_steps"]))
    return [
        f"{out}: {report['steps']:,} steps on {report['training_pairs']:,} pairs, stopped by {report['stopped_by']}; "
        f"model of step {best}, beam {report['beam']}",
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
    from mmnmt_tf.run_folder import RunFolder
    from mmnmt_tf.training.averaging import average_runs

    average_runs([RunFolder(run) for run in runs], RunFolder(out))


COMMANDS = [demo, train, average]
