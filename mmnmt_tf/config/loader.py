"""Reads a config from YAML files and `--set` flags, and says where each fault stands."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from importlib import resources
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple, get_args

import yaml
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from mmnmt_tf.config.rules import conflicts
from mmnmt_tf.config.schema import SHIPPED_NAME, WEIGHT_SOURCES, WORD_LISTS, Config, Section
from mmnmt_tf.config.yaml_files import entries, read_tree
from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import user_path

MAX_EXTENDS = 20
INSTALLED = Path(str(resources.files("mmnmt_tf.configs")))
_MORE_TRAIN = "data.more_train"
_NAME_OR_PATH = {"images.weights": WEIGHT_SOURCES, "data.hide_words": WORD_LISTS}


class Setting(NamedTuple):
    # Kept as text until the key's type is known, so that `7e-4` is a number and the language `no` is not false.
    text: str | None
    origin: str
    file: Path | None = None


def fields(section: type[Section] = Config, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Each dotted key with its field."""
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from fields(type(field.default), f"{prefix}{name}.")
        elif prefix + name != _MORE_TRAIN:
            yield prefix + name, field


_FIELDS = dict(fields())
_SECTIONS = {key[:end] for key in _FIELDS for end, character in enumerate(key) if character == "."}


def load_config(file_or_name: str | Path, overrides: Sequence[str] = ()) -> Config:
    """Read a config file or an installed config, then apply `key=value` overrides."""
    path = _find(str(file_or_name), Path(), "--config")
    return _validate(_settings(path, overrides), str(path))


def keys_set_by_user(file_or_name: str | Path, overrides: Sequence[str] = ()) -> set[str]:
    """The keys whose value comes neither from an installed config nor from the defaults."""
    settings = _settings(_find(str(file_or_name), Path(), "--config"), overrides)
    return {key for key, setting in settings.items() if not (setting.file and _is_installed(setting.file))}


def with_values(config: Config, values: Mapping[str, Any]) -> Config:
    """A copy in which some dotted keys have other values."""
    nested = config.model_dump()
    for key, value in values.items():
        *sections, name = key.split(".")
        reduce(getitem, sections, nested)[name] = value
    return Config.model_validate(nested)


def _is_installed(path: Path) -> bool:
    """By content, so that a clone's configs/ counts even if the package was installed from it."""
    twin = INSTALLED / path.name
    return twin.is_file() and twin.read_bytes() == path.read_bytes()


def _settings(path: Path, overrides: Sequence[str]) -> dict[str, Setting]:
    settings = _read_with_parents(path, MAX_EXTENDS)
    for override in overrides:
        key, equals, text = (part.strip() for part in override.partition("="))
        origin = f"--set {override}"
        if key in _SECTIONS:
            inside = ", ".join(known for known in _FIELDS if known.startswith(f"{key}."))
            raise InputError(f"{origin}: {key} is a section. Set one of its keys: {inside}.")
        if not equals:
            raise InputError(f"{origin}: write it as key=value, such as train.max_steps=1000.")
        settings[key] = _setting(key, None if text in ("", "null", "~") else text, origin, Path())
    return settings


def dump_config(config: Config) -> str:
    nested = config.model_dump(mode="json")
    if more := nested["data"].pop("more_train"):
        nested["data"]["train"] = [nested["data"]["train"], *more]
    return yaml.safe_dump(nested, sort_keys=False, allow_unicode=True)


def flatten(config: Config) -> dict[str, Any]:
    values = {}
    for key in _FIELDS:
        value: Any = config
        for name in key.split("."):
            value = getattr(value, name)
        values[key] = value
    return values


def _find(name: str, folder: Path, origin: str, child: Path | None = None) -> Path:
    for path in (folder / user_path(name), INSTALLED / name, INSTALLED / f"{name}.yaml"):
        # A user's pre_attention.yaml may extend the installed one.
        if path.is_file() and not (child and path.samefile(child)):
            return path
    installed = ", ".join(sorted(path.name for path in INSTALLED.glob("*.yaml")))
    raise InputError(f"{origin}: there is no config {name}. Give a file's path, or one of: {installed}.")


def _read_with_parents(path: Path, depth_left: int) -> dict[str, Setting]:
    settings = _read(path)
    parent = settings.pop("extends", None)
    if parent is None or parent.text is None:
        return settings
    if not depth_left:
        raise InputError(f"{parent.origin}: `extends` goes in a circle or over {MAX_EXTENDS} files. Shorten the chain.")
    inherited = _read_with_parents(_find(parent.text, path.parent, parent.origin, path), depth_left - 1)
    if any(key.startswith(_MORE_TRAIN) for key in inherited | settings) and any(map(_is_training_file, settings)):
        # A list is replaced whole, and replaces whole.
        inherited = {key: setting for key, setting in inherited.items() if not _is_training_file(key)}
    return inherited | settings


def _is_training_file(key: str) -> bool:
    return key.startswith(("data.train.", _MORE_TRAIN))


def _read(path: Path) -> dict[str, Setting]:
    root = read_tree(path)
    settings: dict[str, Setting] = {}
    if root is not None:
        _collect(root, "", path, settings)
    return {key: setting._replace(file=path) for key, setting in settings.items()}


def _collect(section: yaml.Node, prefix: str, path: Path, settings: dict[str, Setting]) -> None:
    if section.tag.endswith(":null"):
        return
    if not isinstance(section, yaml.MappingNode):
        what = prefix.rstrip(".") or "a config"
        raise InputError(f"{path}, line {section.start_mark.line + 1}: {what} holds lines of `key: value`.")
    for key, value, origin in entries(section, prefix, path):
        if key in settings:  # once nested and once with dots
            raise InputError(f"{origin}: {key} is repeated. Keep one.")
        if key == "data.train" and isinstance(value, yaml.SequenceNode):
            _collect_parts(value, path, settings)
        elif key in _SECTIONS:
            _collect(value, f"{key}.", path, settings)
        elif isinstance(value, yaml.ScalarNode):
            text = None if value.tag.endswith(":null") else value.value
            settings[key] = Setting(text, origin) if key == "extends" else _setting(key, text, origin, path.parent)
        elif key in _FIELDS or key == "extends":
            raise InputError(f"{origin}: {key} takes a single value, not a list or nested keys.")
        else:
            raise _unknown_key(key, origin)


def _collect_parts(parts: yaml.SequenceNode, path: Path, settings: dict[str, Setting]) -> None:
    for index, part in enumerate(parts.value):
        own = {"data.train.weight": Setting("1", f"{path}, line {part.start_mark.line + 1}")}
        found: dict[str, Setting] = {}
        _collect(part, "data.train.", path, found)
        prefix = f"{_MORE_TRAIN}.{index - 1}." if index else "data.train."
        settings |= {key.replace("data.train.", prefix): setting for key, setting in (own | found).items()}


def _setting(key: str, text: str | None, origin: str, folder: Path) -> Setting:
    if key not in _FIELDS:
        raise _unknown_key(key, origin)
    is_path = Path in get_args(_FIELDS[key].annotation) or (key in _NAME_OR_PATH and text not in _NAME_OR_PATH[key])
    shipped = key == "train.init_from" and text == SHIPPED_NAME and not (folder / text).is_dir()
    if text is not None and is_path and not shipped:
        text = str((folder / user_path(text)).absolute())
    return Setting(text, origin)


def _unknown_key(key: str, origin: str) -> InputError:
    misplaced = [known for known in _FIELDS if known.rpartition(".")[2] == key.rpartition(".")[2]]
    nearest = difflib.get_close_matches(key, misplaced or [*_FIELDS, *sorted(_SECTIONS), "extends"], n=1, cutoff=0)
    return InputError(f"{origin}: unknown key {key}. Did you mean {nearest[0]}?")


def _validate(settings: dict[str, Setting], file: str) -> Config:
    nested: dict[str, Any] = {}
    for key, setting in settings.items():
        *sections, name = key.split(".")
        target = nested
        for section in sections:
            target = target.setdefault(section, {})
        target[name] = setting.text
    if "more_train" in nested.get("data", {}):
        nested["data"]["more_train"] = list(nested["data"]["more_train"].values())

    def fault(key: str, problem: str) -> str:
        shown = re.sub(rf"{_MORE_TRAIN}\.(\d+)\.(\w+)", lambda m: f"{m[2]} in part {int(m[1]) + 2} of data.train", key)
        if key not in settings:
            return f"{file}: {shown} {problem}."
        return f"{settings[key].origin}: {shown} is {settings[key].text or 'empty'}, but {problem}."

    try:
        config = Config.model_validate(nested)
    except ValidationError as error:
        faults = [
            fault(".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, ").removeprefix("Input "))
            for each in error.errors()
        ]
    else:
        faults = [fault(key, fix) for key, fix in conflicts(config)]
    if faults:
        raise InputError("\n".join(faults))
    return config
