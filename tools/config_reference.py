"""Prints docs/config.md from the config's own types."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from mmnmt_tf.config.keys import fields
from mmnmt_tf.config.yaml_files import MAX_BYTES

INTRODUCTION = f"""\
# Config reference

<!-- Made by tools/config_reference.py from mmnmt_tf/config/schema.py. -->

A config is a YAML file of at most {MAX_BYTES:,} bytes. `extends` names another file or an installed config, and the
rest states what differs. `--set key=value` overrides both; `null` unsets a key. The defaults are the paper's
text-only model, but for the two scalings that `base.yaml` turns on.

```yaml
extends: pre_attention.yaml
model:
  hidden_size: 256
train:
  learning_rate: 4e-4
```

A path is relative to the file that states it, or to the working folder in `--set`, and may start with `~`. Unknown
or repeated keys, wrong types and combinations that make no sense are refused when the config is read. So is a `model`
key that the chosen model would ignore, if you set it in `--set` or in the file that you name. A file that others extend
may hold keys for several models.
"""
_NAMES = {int: "integer", float: "number", bool: "`true`, `false`", str: "text", Path: "path", type(None): "`null`"}
_BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def _values(annotation: Any, metadata: list[Any]) -> str:
    arguments = get_args(annotation)
    if get_origin(annotation) is Literal:
        return ", ".join(f"`{value}`" for value in arguments)
    if get_origin(annotation) is Annotated:
        return _values(arguments[0], arguments[1].metadata)
    if arguments:
        return ", ".join(_values(each, []) for each in arguments)
    bounds = [
        f"{sign} {getattr(each, key)}" for each in metadata for key, sign in _BOUNDS.items() if hasattr(each, key)
    ]
    return f"{_NAMES[annotation]} {' and '.join(bounds)}".strip()


def _row(key: str, field: FieldInfo) -> str:
    default = "null" if field.default is None else str(field.default).lower()
    return f"| `{key}` | {_values(field.annotation, field.metadata)} | `{default}` | {field.description} |"


def reference() -> str:
    lines = [INTRODUCTION]
    listed = [(key, field) for key, field in fields() if not key.startswith(("data.val.", "data.test."))]
    for section, keys in groupby(listed, lambda entry: entry[0].partition(".")[0]):
        lines += [f"## {section}", "", "| Key | Values | Default | Meaning |", "|---|---|---|---|"]
        lines += [*(_row(*entry) for entry in keys), ""]
        if section == "data":
            lines += [
                "`data.val` and `data.test` have the keys of `data.train`, but for `weight`. `data.test` is optional.",
                "`data.train` may also be [a list of parts](own-data.md#several-corpora).",
                "",
            ]
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
