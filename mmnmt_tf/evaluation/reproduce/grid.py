"""A grid file: named configs, each to be run with several seeds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, ValidationError

from mmnmt_tf.config import Config, load_config
from mmnmt_tf.config.loader import INSTALLED
from mmnmt_tf.config.rules import unused_keys
from mmnmt_tf.config.schema import Section
from mmnmt_tf.config.yaml_files import read_plain
from mmnmt_tf.errors import InputError


class Row(Section):
    config: str
    set: list[str] = Field(default_factory=list)
    bleu: float | None = None  # published figures, to print beside ours
    meteor: float | None = None
    main: bool = True  # whether it stands in the first table
    curve: str | None = None  # the line of the plot against d that it is a point of
    d: int | None = None


class Grid(Section):
    seeds: Annotated[list[int], Field(min_length=1)]
    set: list[str] = Field(default_factory=list)
    rows: Annotated[dict[Annotated[str, Field(pattern=r"^\w[\w.-]*$")], Row], Field(min_length=1)]


class Job(NamedTuple):
    row: str
    seed: int
    config_file: str
    settings: list[str]
    config: Config

    @property
    def folder(self) -> Path:
        return Path(self.row, f"seed-{self.seed}")


def load_grid(file_or_name: str, settings: Sequence[str], seeds: Sequence[int]) -> tuple[Grid, list[Job]]:
    """The grid and its jobs, seed by seed, so that a first table is whole early. Every job's config is checked."""
    installed = INSTALLED / "grids"
    candidates = Path(file_or_name), installed / file_or_name, installed / f"{file_or_name}.yaml"
    path = next((each for each in candidates if each.is_file()), None)
    if path is None:
        names = ", ".join(sorted(each.name for each in installed.glob("*.yaml")))
        raise InputError(f"There is no grid {file_or_name}. Give a file's path, or one of: {names}.")
    try:
        grid = Grid.model_validate(read_plain(path))
    except ValidationError as error:
        faults = (f"{path}: {'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
        raise InputError("\n".join([*faults, f"{installed / 'paper.yaml'} is an example."])) from None
    jobs = []
    for seed in dict.fromkeys([*grid.seeds, *seeds]):
        for name, row in grid.rows.items():
            file = str(beside) if (beside := path.parent / row.config).is_file() else row.config
            overrides = [*grid.set, *row.set, *settings, f"seed={seed}"]
            # A setting for the whole grid applies to the rows whose model reads it.
            unused = unused_keys(load_config(file, overrides, for_any_model=True))
            overrides = [each for each in overrides if each in row.set or each.partition("=")[0].strip() not in unused]
            jobs.append(Job(name, seed, file, overrides, load_config(file, overrides)))
    return grid, jobs
