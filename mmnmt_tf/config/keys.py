"""A config as dotted keys, such as `train.max_steps`: listing, changing and comparing them."""

from collections.abc import Iterator, Mapping
from typing import Any

import yaml
from pydantic.fields import FieldInfo

from mmnmt_tf.config.rules import unused_keys
from mmnmt_tf.config.schema import WEIGHT_SOURCES, Config, Section

Differences = dict[str, tuple[Any, Any]]

# Each entry is a key, or how some keys begin.
TEXT_KEYS = ("text.tokenizer", "text.lowercase", "text.caseless_source", "text.subwords", "text.joint", "text.literals")
_FILE_KEYS = ("data.train.", "data.val.", "data.test.", "data.image_dir", "data.hide_words", "decode.dictionary")
_COLUMN_KEYS = ("data.source_column", "data.target_column", "data.image_column", "data.encoding")
_HARMLESS_KEYS = ("train.checkpoint_every", "train.log_every", "train.xla", "train.distribute", "train.init_from")


def fields(section: type[Section] = Config, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Each dotted key with its field."""
    for name, field in section.model_fields.items():
        if isinstance(default := _first(field.default), Section):
            yield from fields(type(default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def _first(value: Any) -> Any:
    """The keys under `data.train` are those of its first corpus."""
    return value[0] if isinstance(value, tuple) else value


def flatten(config: Config) -> dict[str, Any]:
    values = {}
    for key, _ in fields():
        value: Any = config
        for name in key.split("."):
            value = _first(getattr(value, name))
        values[key] = value
    return values


def with_values(config: Config, values: Mapping[str, Any]) -> Config:
    """A copy in which some dotted keys have other values."""
    nested = config.model_dump()
    for key, value in values.items():
        *sections, name = key.split(".")
        target = nested
        for section in sections:
            target = _first(target[section])
        target[name] = value
    return Config.model_validate(nested)


def dump_config(config: Config) -> str:
    """Every setting that counts for this model."""
    nested = config.model_dump(mode="json")
    if len(config.data.train) == 1:
        nested["data"]["train"] = nested["data"]["train"][0]
    for key in unused_keys(config):
        section, name = key.split(".")
        del nested[section][name]
    return yaml.safe_dump(nested, sort_keys=False, allow_unicode=True)


def differences(first: Config, second: Config, keys: tuple[str, ...] = ("",)) -> Differences:
    """Those of the keys that both models read, and in which they differ."""
    ours, theirs, unused = flatten(first), flatten(second), unused_keys(first) | unused_keys(second)
    compared = [key for key in ours if key.startswith(keys) and key not in unused]
    return {key: (ours[key], theirs[key]) for key in compared if ours[key] != theirs[key]}


def model_differences(first: Config, second: Config) -> Differences:
    """Those that give the weights another shape or meaning."""
    found = differences(first, second, ("model.", "images.normalize", "text.rules", *TEXT_KEYS))
    if first.needs_photo != second.needs_photo:
        found |= differences(first, second, ("data.missing_images",))
    return {key: values for key, values in found.items() if "dropout" not in key}


def result_differences(before: Config, config: Config) -> Differences:
    """Those that can change a run's result. Files may move, and their content is compared by fingerprint."""
    ignored: tuple[str, ...] = (*_HARMLESS_KEYS, *_FILE_KEYS, *_COLUMN_KEYS)
    extracts = config.model.multimodal and not config.data.train[0].features
    if not extracts or not {before.images.weights, config.images.weights} & set(WEIGHT_SOURCES):
        ignored += ("images.weights",)
    return {key: values for key, values in differences(before, config).items() if not key.startswith(ignored)}


def listing(found: Differences) -> str:
    return "".join(f"\n  {key}: {there} there, {here} here" for key, (there, here) in found.items())
