"""TensorFlow Serving's JSON for predict: a request's body to columns of values, and tensors back to a reply."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmnmt_tf.errors import InputError

MAX_BATCH = 32
DEFAULT_SIGNATURE = "serving_default"
_KEYS = ("instances", "inputs", "signature_name")

Shapes = Mapping[str, tuple[int, ...]]  # Each input's shape in one row: () for a string, else an array of floats.
Columns = dict[str, list[Any]]


class TooLargeError(InputError):
    """Past one of the server's limits."""


@dataclass(frozen=True)
class Prediction:
    """A request of valid form. Strings are bytes, numbers are arrays, and a value that was left out is None."""

    signature: str
    columns: Columns
    by_rows: bool

    @property
    def rows(self) -> int:
        return len(self.columns["text"])


def read_request(body: bytes | bytearray, signatures: Mapping[str, Shapes]) -> Prediction:
    try:
        request = json.loads(body)
    except RecursionError:
        raise InputError("The body's JSON is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"The body is not valid JSON: {error}.") from None
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise InputError('The body must be a JSON object with either "instances" (rows) or "inputs" (columns).')
    for key in request:
        if key not in _KEYS:
            raise InputError(f"The body has the unknown key {key[:40]!r}. It takes: {', '.join(_KEYS)}.")
    signature = request.get("signature_name", "")
    if not isinstance(signature, str) or (signature := signature or DEFAULT_SIGNATURE) not in signatures:
        raise InputError(f'"signature_name" must be one of: {", ".join(sorted(signatures))}.')
    shapes, by_rows = signatures[signature], "instances" in request
    rows = _rows(request["instances"], shapes) if by_rows else _transposed(request["inputs"], shapes)
    columns = {
        name: [_value(row.get(name), shape, f"{name}[{number}]") for number, row in enumerate(rows)]
        for name, shape in shapes.items()
    }
    return Prediction(signature, columns, by_rows)


def write_reply(outputs: Mapping[str, np.ndarray], by_rows: bool) -> bytes:
    columns = {name: outputs[name].tolist() for name in sorted(outputs)}
    reply: dict[str, Any] = {"outputs": columns}
    if by_rows:
        reply = {"predictions": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]}
    return json.dumps(reply, ensure_ascii=False, default=lambda text: text.decode(errors="replace")).encode()


def _rows(instances: Any, shapes: Shapes) -> list[dict[str, Any]]:
    return [_named(row, shapes, f"instances[{number}]") for number, row in enumerate(_batch(instances, '"instances"'))]


def _transposed(inputs: Any, shapes: Shapes) -> list[dict[str, Any]]:
    columns = {name: _batch(values, f'"{name}"') for name, values in _named(inputs, shapes, '"inputs"').items()}
    if len({len(values) for values in columns.values()}) != 1:
        counts = ", ".join(f"{len(columns.get(name, []))} for {name}" for name in shapes)
        raise InputError(f"Each input needs one value for each sentence, but there are {counts}.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _named(value: Any, shapes: Shapes, subject: str) -> dict[str, Any]:
    """A signature with only one input may be given its value without the name."""
    names = ", ".join(shapes)
    if not isinstance(value, dict) or value.keys() == {"b64"}:
        if len(shapes) > 1:
            raise InputError(f"{subject} must be an object with these keys: {names}.")
        return dict.fromkeys(shapes, value)
    for name in value:
        if name not in shapes:
            raise InputError(f"{subject}: there is no input {name[:40]!r}. This signature takes: {names}.")
    return value


def _batch(values: Any, subject: str) -> list[Any]:
    if not isinstance(values, list) or not values:
        raise InputError(f"{subject} must be a list with one entry for each sentence, and at least one.")
    if len(values) > MAX_BATCH:
        raise TooLargeError(f"The batch has {len(values):,} sentences; the limit is {MAX_BATCH}. Split it.")
    return values


def _value(value: Any, shape: tuple[int, ...], place: str) -> bytes | np.ndarray | None:
    if value is None:
        return None
    return _numbers(value, shape, place) if shape else _string(value, place)


def _string(value: Any, place: str) -> bytes:
    if isinstance(value, str):
        # Half of a surrogate pair passes here, to be refused with any other text that is not UTF-8.
        return value.encode(errors="surrogatepass")
    if not isinstance(value, dict) or value.keys() != {"b64"} or not isinstance(value["b64"], str):
        raise InputError(f'{place} must be a string, or {{"b64": "..."}} for bytes.')
    # Encoders differ in wrapping lines and in padding.
    digits = "".join(value["b64"].split())
    try:
        return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
    except ValueError:
        raise InputError(f"{place} is not valid base64.") from None


def _numbers(value: Any, shape: tuple[int, ...], place: str) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            array = np.asarray(value, np.float32)
    except ValueError, TypeError, OverflowError:
        raise InputError(f"{place} must be nested lists of numbers, of shape {shape}.") from None
    if array.shape != shape:
        raise InputError(f"{place} has shape {array.shape}, but must have shape {shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"{place} holds NaN or infinity.")
    return array
