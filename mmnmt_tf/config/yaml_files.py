"""Reads YAML as a tree of text that remembers its lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from mmnmt_tf.errors import InputError

MAX_BYTES = 100_000
_MAX_DEPTH = 4


def read_tree(path: Path) -> yaml.Node | None:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES:,} bytes, too large for a config. Is it the right file?")
    try:
        return yaml.compose(path.read_bytes(), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "Write `key: value`, and indent with spaces"
        raise InputError(f"{path}, line {line}: not valid YAML ({error.problem}). {fix}.") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Config keys are at most three levels deep.") from None


def entries(mapping: yaml.MappingNode, prefix: str, path: Path) -> Iterator[tuple[str, yaml.Node, str]]:
    """Each key with its value and its place. YAML readers let a repeated key win silently; this refuses it."""
    seen = set()
    for name, value in mapping.value:
        key = prefix + (name.value if isinstance(name, yaml.ScalarNode) else "?")
        origin = f"{path}, line {name.start_mark.line + 1}"
        if key in seen:
            raise InputError(f"{origin}: {key} is repeated. Keep one.")
        seen.add(key)
        yield key, value, origin


def read_plain(path: Path) -> Any:
    """The file as dictionaries, lists and strings."""

    def plain(node: yaml.Node, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise InputError(f"{path}, line {node.start_mark.line + 1}: this is nested too deeply.")
        if isinstance(node, yaml.MappingNode):
            return {key: plain(value, depth + 1) for key, value, _ in entries(node, "", path)}
        return [plain(each, depth + 1) for each in node.value] if isinstance(node, yaml.SequenceNode) else node.value

    root = read_tree(path)
    return root and plain(root, 0)
