"""The `mmnmt` command. Each subcommand imports what it needs only once its arguments have passed."""

import errno
import importlib.util
import signal
import sys
from pathlib import Path
from typing import Any

import click

from mmnmt_tf.cli import analysis, features, models, serving, text, training, translating
from mmnmt_tf.errors import InputError, Interrupted
from mmnmt_tf.outputs import refuse_overwriting
from mmnmt_tf.runtime import show_progress, start_tensorflow
from mmnmt_tf.text.lines import printable


class _Commands(click.Group):
    """Ends with a message and no traceback where the user can mend the cause."""

    def resolve_command(self, context: click.Context, arguments: list[str]) -> Any:
        name, command, arguments = super().resolve_command(context, arguments)
        if command and not context.resilient_parsing:
            _refuse_slips(click.Context(command, context, name, resilient_parsing=True), arguments)
        return name, command, arguments

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except InputError as error:
            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from None
        except Interrupted as stop:
            click.echo(stop, err=True)
            context.exit(128 + stop.signal)
        except BrokenPipeError:
            raise  # click ends quietly on this
        except OSError as error:
            message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                message += " The disk is full. What was saved before is whole: free some space and repeat the command."
            raise click.ClickException(message) from None


def _refuse_slips(context: click.Context, arguments: list[str]) -> None:
    """For every command: a repeated flag, of which click would keep only the last, and an --out that is an input."""
    values, _, given = context.command.make_parser(context).parse_args(list(arguments))
    for flag in given:
        if isinstance(flag, click.Option) and not (flag.multiple or flag.is_flag) and given.count(flag) > 1:
            raise click.UsageError(f"{flag.opts[0]} is given {given.count(flag)} times. Give it once.", context)
    paths = {
        each.name: Path(value)
        for each in context.command.params
        if isinstance(each.type, click.Path) and isinstance(value := values.get(str(each.name), each.default), str)
    }
    if out := paths.pop("out", None):
        refuse_overwriting(out, paths.values())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="mmnmt")
@click.option(
    "--plugin",
    "plugins",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Python file that registers a scorer or a fusion of your own.",
)
def main(plugins: tuple[Path, ...]) -> None:
    """Translate a caption with the help of its photo."""
    show_progress()
    # As a container's first process, Python would ignore `docker stop`.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    for path in plugins:
        start_tensorflow()
        spec = importlib.util.spec_from_file_location(path.stem, path)
        if spec is None or spec.loader is None:
            raise InputError(f"--plugin {path}: name a .py file.")
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


for _module in (training, translating, models, features, text, analysis, serving):
    for _command in _module.COMMANDS:
        main.add_command(_command)
