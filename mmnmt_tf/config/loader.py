"""Reads a config from YAML files and `--set` flags, and says where each fault stands."""

import difflib
import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, get_args

import yaml
from pydantic import ValidationError

from mmnmt_tf.config.keys import fields, with_values
from mmnmt_tf.config.rules import conflicts, unused_keys
from mmnmt_tf.config.schema import WEIGHT_SOURCES, WORD_LISTS, Config
from mmnmt_tf.config.yaml_files import entries, read_tree
from mmnmt_tf.errors import InputError
from mmnmt_tf.pretrained.presets import PRESETS
from mmnmt_tf.storage import user_path

MAX_EXTENDS = 20
INSTALLED = Path(str(resources.files("mmnmt_tf.configs")))
_LATER_CORPUS = re.compile(r"data\.train\.(\d+)\.(\w+)")  # a key of the second or a later corpus, counted from 0
_NAME_OR_PATH = {"images.weights": WEIGHT_SOURCES, "data.hide_words": WORD_LISTS}


class Setting(NamedTuple):
    # Kept as text until the key's type is known, so that `7e-4` is a number and the language `no` is not false.
    text: str | None
    origin: str
    file: Path | None = None


_FIELDS = dict(fields())
_SECTIONS = {key[:end] for key in _FIELDS for end, character in enumerate(key) if character == "."}


def load_config(file_or_name: str | Path, overrides: Sequence[str] = (), *, for_any_model: bool = False) -> Config:
    """Read a config file or an installed config, then apply `key=value` overrides.

    A key that the model would ignore is refused, unless the settings are meant `for_any_model`.
    """
    path = _find(str(file_or_name), Path(), "--config")
    return _validate(_settings(path, overrides), path, for_any_model)


def keys_set_by_user(file_or_name: str | Path, overrides: Sequence[str] = ()) -> set[str]:
    """The keys whose value comes neither from an installed config nor from the defaults."""
    settings = _settings(_find(str(file_or_name), Path(), "--config"), overrides)
    return {key for key, setting in settings.items() if not (setting.file and _is_installed(setting.file))}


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
    if any(map(_LATER_CORPUS.match, inherited | settings)) and any(map(_is_training_file, settings)):
        # A list is replaced whole, and replaces whole.
        inherited = {key: setting for key, setting in inherited.items() if not _is_training_file(key)}
    return inherited | settings


def _is_training_file(key: str) -> bool:
    return key.startswith("data.train.")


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
            _collect_corpora(value, path, settings)
        elif key in _SECTIONS:
            _collect(value, f"{key}.", path, settings)
        elif isinstance(value, yaml.ScalarNode):
            text = None if value.tag.endswith(":null") else value.value
            settings[key] = Setting(text, origin) if key == "extends" else _setting(key, text, origin, path.parent)
        elif key in _FIELDS or key == "extends":
            raise InputError(f"{origin}: {key} takes a single value, not a list or nested keys.")
        else:
            raise _unknown_key(key, origin)


def _collect_corpora(corpora: yaml.SequenceNode, path: Path, settings: dict[str, Setting]) -> None:
    for index, corpus in enumerate(corpora.value):
        own = {"data.train.weight": Setting("1", f"{path}, line {corpus.start_mark.line + 1}")}
        found: dict[str, Setting] = {}
        _collect(corpus, "data.train.", path, found)
        prefix = f"data.train.{index}." if index else "data.train."
        settings |= {key.replace("data.train.", prefix): setting for key, setting in (own | found).items()}


def _setting(key: str, text: str | None, origin: str, folder: Path) -> Setting:
    if key not in _FIELDS:
        raise _unknown_key(key, origin)
    is_path = Path in get_args(_FIELDS[key].annotation) or (key in _NAME_OR_PATH and text not in _NAME_OR_PATH[key])
    is_preset = key == "train.init_from" and text in PRESETS and not (folder / text).is_dir()
    is_folder = key == "model.base" and text is not None and (folder / user_path(text)).is_dir()
    if text is not None and (is_folder or (is_path and not is_preset)):
        text = str((folder / user_path(text)).absolute())
    return Setting(text, origin)


def _unknown_key(key: str, origin: str) -> InputError:
    misplaced = [known for known in _FIELDS if known.rpartition(".")[2] == key.rpartition(".")[2]]
    nearest = difflib.get_close_matches(key, misplaced or [*_FIELDS, *sorted(_SECTIONS), "extends"], n=1, cutoff=0)
    return InputError(f"{origin}: unknown key {key}. Did you mean {nearest[0]}?")


def _validate(settings: dict[str, Setting], path: Path, for_any_model: bool) -> Config:
    def fault(key: str, problem: str) -> str:
        key = key.replace("data.train.0.", "data.train.")
        shown = _LATER_CORPUS.sub(lambda found: f"{found[2]} in part {int(found[1]) + 1} of data.train", key)
        if key not in settings:
            return f"{path}: {shown} {problem}."
        return f"{settings[key].origin}: {shown} is {settings[key].text or 'empty'}, but {problem}."

    def rank(key: str) -> int:
        """A flag is the latest word, and then the user's own file. What they inherit may serve several models."""
        if key in settings and settings[key].file is None:
            return 2
        is_stored = path.with_name("run.json").exists() or path.with_name("report.json").exists()
        return int(key in settings and settings[key].file == path and not (is_stored or _is_installed(path)))

    try:
        config = Config.model_validate(_nested(settings))
    except ValidationError as error:
        faults = [
            fault(".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, ").removeprefix("Input "))
            for each in error.errors()
        ]
    else:
        unused = unused_keys(config)
        config = with_values(config, {key: _FIELDS[key].default for key in unused})
        faults = [fault(key, fix) for key, fix in conflicts(config)]
        for key, (decided_by, wanted) in unused.items():
            if not for_any_model and rank(key) >= max(1, rank(decided_by)):
                faults.append(fault(key, f"this model would ignore it. Leave it out, or set {decided_by} to {wanted}"))
    if faults:
        raise InputError("\n".join(faults))
    return config


def _nested(settings: dict[str, Setting]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, setting in settings.items():
        *sections, name = key.split(".")
        target = nested
        for section in sections:
            target = target.setdefault(section, {})
        target[name] = setting.text
    if train := nested.get("data", {}).get("train"):
        later = [train.pop(key) for key in list(train) if key.isdecimal()]
        nested["data"]["train"] = [train, *later]
    return nested
