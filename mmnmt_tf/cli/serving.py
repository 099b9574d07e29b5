"""Commands that ship a model."""

from importlib.util import find_spec
from pathlib import Path

import click

from mmnmt_tf.cli import options
from mmnmt_tf.errors import InputError
from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.translation.jobs.sources import translator_with_terms


@click.command()
@options.runs
@click.option("--out", type=options.PATH, required=True, help="The model's folder. Each export adds a version to it.")
@options.beam
@options.glossary
@options.gender
@click.option("--native", is_flag=True, help="Smaller and quicker for a preset, but needs a machine like this one.")
def export(
    runs: tuple[Path, ...], out: Path, beam: int | None, glossary: Path | None, gender: bool, native: bool
) -> None:
    """Write a SavedModel that takes raw text and encoded photos."""
    from mmnmt_tf.runs.folder import RunFolder
    from mmnmt_tf.translation.glossary import glossary_for

    for run in runs:
        RunFolder(run).config()
    terms = glossary_for(RunFolder(runs[0]), glossary)
    start_tensorflow()
    from mmnmt_tf.export.writer import write_export

    folder = write_export(lambda: translator_with_terms(runs, terms, gender), out, beam, portable=not native)
    options.print_lines([str(folder)])


@click.command()
@click.argument("folder", metavar="EXPORT_OR_RUN", type=options.PATH)
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 opens it to other machines.")
@click.option("--port", type=click.IntRange(0, 65535), default=8501, show_default=True)
@click.option("--name", default="mmnmt", show_default=True, help="The model's name in URLs.")
def serve(folder: Path, host: str, port: int, name: str) -> None:
    """Serve an export or a run by TensorFlow Serving's REST protocol, with a page to try it."""
    from mmnmt_tf.runs.folder import RunFolder

    run = RunFolder(folder)
    if not run.path.is_dir():
        raise click.UsageError(f"{folder} does not exist, or is no folder. Name an export, a run or a preset.")
    if not all(map(find_spec, ("fastapi", "prometheus_client", "uvicorn"))):
        raise InputError('Serving needs the extra "serve". In the project\'s folder: pip install ".[serve]"')
    start_tensorflow()
    from mmnmt_tf.export.cache import cached_export
    from mmnmt_tf.serving import server

    plugins = click.get_current_context().find_root().params["plugins"]
    server.serve(lambda: cached_export(run, plugins) if run.manifest_file.exists() else run.path, host, port, name)


COMMANDS = [export, serve]
