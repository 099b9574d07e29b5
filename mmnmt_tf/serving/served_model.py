"""An export, loaded for serving: checks each input, runs a signature, and says in plain words what was wrong."""

import io
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401  Registers the ops that the graph uses.
from google.protobuf import json_format
from PIL import Image
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from mmnmt_tf.errors import InputError
from mmnmt_tf.serving.photo_checks import any_is_large, for_graph, read_headers
from mmnmt_tf.serving.protocol import Columns, TooLargeError
from mmnmt_tf.serving.turns import taking_turns

MAX_TEXT_BYTES = 20_000
MAX_REPLY_VALUES = 1_000_000  # as JSON, an attention weight takes about 22 bytes
_NEWEST_FORMAT = 1
_SETTINGS = ("source_language", "target_language", "image", "max_tokens")


class ServedModel:
    """One version of an export, loaded and warm. Safe to call from several threads."""

    def __init__(self, folder: Path) -> None:
        self.version = int(folder.name)
        self.settings = _read_settings(folder / "assets.extra" / "mmnmt.json")
        self.review_options: dict[str, Any] = self.settings.pop("review")  # the rest is told to any client
        try:
            self._loaded = tf.saved_model.load(str(folder))
        except (OSError, ValueError, RuntimeError, IndexError, tf.errors.OpError) as error:
            raise InputError(f"The model in {folder} cannot be loaded ({error}). Export it again.") from None
        self.signature_defs = _signature_defs(folder / "saved_model.pb")
        self.shapes = {
            signature: {name: tuple(spec.shape[1:]) for name, spec in function.structured_input_signature[1].items()}
            for signature, function in self._loaded.signatures.items()
        }
        self._warm_up()

    def predict(self, signature: str, columns: Columns, name_rows: bool = True) -> dict[str, np.ndarray]:
        columns = {
            name: [self._checked(name, value, f"{name}[{row}]") for row, value in enumerate(values)]
            for name, values in columns.items()
        }
        headers = read_headers(columns.get("image", []))
        # Only the graph can count pieces, but each takes a byte or more.
        may_be_long = max(map(len, columns["text"])) > self.settings["pieces_in_budget"]
        with taking_turns(may_be_long or any_is_large(headers)):
            for row, header in enumerate(headers):
                columns["image"][row] = for_graph(columns["image"][row], header, row)
            try:
                outputs = self._call(signature, columns)
            except InputError:
                # The graph cannot say which row it refused, so each is tried alone.
                for row in range(len(columns["text"]) if name_rows and len(columns["text"]) > 1 else 0):
                    self._call(signature, {name: each[row : row + 1] for name, each in columns.items()}, row)
                raise
        if (values := sum(tensor.shape.num_elements() for tensor in outputs.values())) > MAX_REPLY_VALUES:
            raise TooLargeError(
                f"The reply would hold {values:,} values; the limit is {MAX_REPLY_VALUES:,}. Send fewer sentences."
            )
        return {name: tensor.numpy() for name, tensor in outputs.items()}

    def _call(self, signature: str, columns: Columns, row: int | None = None) -> dict[str, tf.Tensor]:
        try:
            return self._loaded.signatures[signature](**{name: tf.stack(each) for name, each in columns.items()})
        except tf.errors.InvalidArgumentError as error:
            place = "" if row is None else f" That is row {row}, counting from 0."
            raise InputError(_cause(error.message) + place) from None

    def _warm_up(self) -> None:
        """A signature's first call optimises its graph, which takes seconds that no client should wait for."""
        photo = io.BytesIO()
        Image.new("RGB", (32, 32), "grey").save(photo, "JPEG")
        samples = {"text": b"A dog runs.", "image": photo.getvalue()}
        for signature, shapes in self.shapes.items():
            if shapes.keys() <= samples.keys() and ("image" not in shapes or self.settings["reads_photos"]):
                self.predict(signature, {name: [samples[name]] for name in shapes})

    def _checked(self, name: str, value: Any, place: str) -> Any:
        if name == "image" and not value:
            if self.settings["image"] == "required" and self.settings["reads_photos"]:
                raise InputError(f"{place} is missing. This model needs a photo with each sentence.")
            return b""
        if value is None:
            raise InputError(f"{place} is missing.")
        if name == "text":
            _check_text(value, place)
        return value


def _check_text(text: bytes, place: str) -> None:
    if len(text) > MAX_TEXT_BYTES:
        raise TooLargeError(f"{place} has {len(text):,} bytes; the limit is {MAX_TEXT_BYTES:,}. Send one sentence.")
    try:
        text.decode()
    except UnicodeDecodeError:
        raise InputError(f"{place} is not valid UTF-8.") from None


def _cause(message: str) -> str:
    """The one readable sentence in TensorFlow's report, which also lists nodes and the exporter's source files."""
    if marked := re.search(r"\[mmnmt\] (.*?) \[/mmnmt\]", message, re.DOTALL):
        # tf.Assert brackets each of the values that make up a message.
        return " ".join(marked[1].replace("] [", " ").split())
    if asserted := re.search(r"assertion failed: \[(.*?)\]", message):
        return asserted[1]
    last = re.search(r"(?:\{\{.*?\}\})?([^\n]+)\n\s*\[\[", message)
    return f"The model could not read its input: {last[1].strip() if last else 'it gave no cause'}"


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes())
        if settings["format_version"] <= _NEWEST_FORMAT:
            # What earlier exports did not record.
            defaults = {"reads_photos": settings["image"] != "none", "fills_gaps": False, "pieces_in_budget": 250}
            defaults |= {"keeps_line_breaks": False, "review": {}}
            later = {key: settings.get(key, default) for key, default in defaults.items()}
            return {key: settings[key] for key in _SETTINGS} | later
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{path} is missing or damaged. Export the run again with mmnmt export.") from None
    raise InputError(f"{path} has format {settings['format_version']}, which is newer than this mmnmt. Upgrade mmnmt.")


def _signature_defs(path: Path) -> dict[str, Any]:
    definitions = SavedModel.FromString(path.read_bytes()).meta_graphs[0].signature_def
    return {
        name: json_format.MessageToDict(
            definition, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        for name, definition in definitions.items()
    }
