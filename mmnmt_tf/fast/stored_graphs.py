"""Keeps a traced function in the cache. Tracing a large model's search takes longer than a hundred captions do."""

import hashlib
import itertools
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from filelock import FileLock
from tensorflow.python.eager import context

from mmnmt_tf.storage import cache_dir, cache_root, digest, mark_used, written_aside

_KIND = "graphs"
_PREFIX = "mmnmt_stored_00000000_"  # of the functions' names. Each load writes its own number over the zeros.
_MERGEABLE = {"Const", "Shape", "StridedSlice", "Pack", "Reshape", "Neg", "FloorMod"}
_loads = itertools.count(1)
GraphDef = tf.compat.v1.GraphDef


class StoredFunction:
    """Of tensors that fit `specs`, to a list of tensors. It may read no other state than `variables`.

    `key` must hold all that shapes its graph, besides this package's code and the variables' shapes.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        specs: Sequence[tf.TensorSpec],
        variables: Sequence[tf.Variable],
        key: object,
    ) -> None:
        shapes = [(each.dtype.name, each.shape.as_list()) for each in variables]
        path = cache_root() / _KIND / f"{digest(_software(), key, shapes, _executor())}.pb"
        stored = _read(path) or _written(path, _traced(function, specs, variables))
        # Ops may keep what they have made of their variables, so no two models share a function.
        graph = GraphDef.FromString(stored.replace(_PREFIX.encode(), f"mmnmt_stored_{next(_loads):08}_".encode()))
        for each in graph.library.function:
            context.context().add_function_def(each)
            weakref.finalize(self, context.remove_function, each.signature.name).atexit = False
        call = graph.node[0].attr
        self._name, self._variables = call["f"].func.name, [variables[place] for place in call["variables"].list.i]
        self._outputs = list(
            map(tf.TensorSpec, call["shapes"].list.shape, map(tf.as_dtype, call["types"].list.type), strict=True)
        )

    def __call__(self, *inputs: tf.Tensor) -> list[tf.Tensor]:
        # TensorFlow's optimiser would take as long as tracing, and finds nothing to gain.
        options = tf.compat.v1.ConfigProto(graph_options={"rewrite_options": {"disable_meta_optimizer": True}})
        outputs = tf.raw_ops.StatefulPartitionedCall(
            args=[*inputs, *(each.handle for each in self._variables)],
            Tout=[spec.dtype for spec in self._outputs],
            f=self._name,
            executor_type=_executor(),
            config_proto=options.SerializeToString(),
        )
        return [tf.ensure_shape(each, spec.shape) for each, spec in zip(outputs, self._outputs, strict=True)]


def _executor() -> str:
    """On a CPU, ops that hop between threads lose what the processor has cached. "" is TensorFlow's usual one."""
    return "" if tf.config.get_visible_devices("GPU") else "SINGLE_THREADED_EXECUTOR"


def _traced(function: Callable[..., Any], specs: Sequence[tf.TensorSpec], variables: Sequence[tf.Variable]) -> bytes:
    """A graph with the functions, and one node that says how to call the outermost."""
    traced = tf.function(function, autograph=False, experimental_attributes={"_noinline": True})
    concrete, graph = traced.get_concrete_function(*specs), GraphDef()
    graph.library.function.extend([*concrete.graph.as_graph_def().library.function, concrete.function_def])
    for each in graph.library.function:
        _merge_repeats(each)
        each.signature.name = _PREFIX + each.signature.name
        for node in each.node_def if _executor() else ():
            node.attr.pop("_lower_using_switch_merge", None)  # it can only run a loop as one op
        for value in (value for node in each.node_def for value in node.attr.values() if value.HasField("func")):
            value.func.name = _PREFIX + value.func.name
            value.func.attr["_executor"].s = _executor().encode()
    places = {id(each.handle): place for place, each in enumerate(variables)}
    call = graph.node.add().attr
    call["f"].func.name = graph.library.function[-1].signature.name
    call["variables"].list.i.extend(places[id(each)] for each in concrete.captured_inputs)
    call["types"].list.type.extend(each.dtype.as_datatype_enum for each in concrete.outputs)
    call["shapes"].list.shape.extend(each.shape.as_proto() for each in concrete.outputs)
    return graph.SerializeToString()


def _merge_repeats(function: Any) -> None:
    """Nearly half of the nodes repeat an earlier constant or shape, and every node takes time to load."""
    first_names: dict[bytes, str] = {}
    renamed: dict[str, str] = {}

    def current(reference: str) -> str:
        name, colon, output = reference.partition(":")
        return renamed.get(name, name) + colon + output

    for node in function.node_def:
        node.input[:] = map(current, node.input)
        if node.op in _MERGEABLE:
            content = tf.compat.v1.NodeDef(op=node.op, input=node.input, attr=node.attr)
            first = first_names.setdefault(content.SerializeToString(deterministic=True), node.name)
            if first != node.name:
                renamed[node.name] = first
    for place in reversed(range(len(function.node_def))):
        if function.node_def[place].name in renamed:
            del function.node_def[place]
    function.ret.update({name: current(reference) for name, reference in function.ret.items()})


def _read(path: Path) -> bytes | None:
    """A damaged or read-only cache only costs time."""
    with suppress(OSError):
        mark_used(path)
        checksum, stored = (content := path.read_bytes())[:32], content[32:]
        if hashlib.sha256(stored).digest() == checksum:
            return stored
    return None


def _written(path: Path, stored: bytes) -> bytes:
    with suppress(OSError), FileLock(cache_dir(_KIND) / ".lock"), written_aside(path) as aside:
        aside.write_bytes(hashlib.sha256(stored).digest() + stored)
    return stored


@cache
def _software() -> list[str]:
    package = Path(__file__).parents[1]
    files = sorted(
        path for part in ("fast", "layers", "model", "translation") for path in (package / part).rglob("*.py")
    )
    return [tf.__version__, keras.__version__, hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()]
