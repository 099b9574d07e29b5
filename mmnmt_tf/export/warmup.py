"""The requests that TensorFlow Serving replays when it loads a model.

They are `PredictionLog` messages. The few fields needed are written here, because the package that defines them
would bring gRPC stubs and a pin on TensorFlow.
"""

from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf


def write_warmup_requests(path: Path, requests: Mapping[str, Mapping[str, tf.Tensor]]) -> None:
    """`requests` holds each signature's inputs."""
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, inputs in requests.items():
            model_spec = _field(1, b"mmnmt") + _field(3, signature.encode())  # name, signature_name
            entries = (
                _field(1, name.encode()) + _field(2, tf.io.serialize_tensor(tensor).numpy())  # key, TensorProto
                for name, tensor in inputs.items()
            )
            request = _field(1, model_spec) + b"".join(_field(2, entry) for entry in entries)
            writer.write(_field(6, _field(1, request)))  # PredictionLog.predict_log.request


def _field(number: int, payload: bytes) -> bytes:
    """A length-delimited protobuf field."""
    header, length = [number << 3 | 2], len(payload)
    while length > 0x7F:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*header, length]) + payload
