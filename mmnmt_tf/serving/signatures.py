"""The exported graph: raw text and encoded photos in, detokenised text out."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from mmnmt_tf.data.sentences import MAX_CHARACTERS, MAX_TOKENS
from mmnmt_tf.decoding.pipeline import Inputs, Pipeline
from mmnmt_tf.images.graph import decode_photo
from mmnmt_tf.images.resnet import load_resnet
from mmnmt_tf.images.store import CHANNELS, GRID
from mmnmt_tf.serving.moses_graph import GraphMoses

Outputs = dict[str, tf.Tensor]
_MAP = (GRID, GRID, CHANNELS)
_SPECS = {
    "text": tf.TensorSpec([None], tf.string, "text"),
    "image": tf.TensorSpec([None], tf.string, "image"),
    "features": tf.TensorSpec([None, *_MAP], tf.float32, "features"),
}


class Signatures:
    def __init__(self, pipeline: Pipeline, beam: int, image_weights: str | None) -> None:
        self.pipeline, self.beam = pipeline, beam
        data, lowercase = pipeline.config.data, pipeline.config.text.lowercase
        # Functions, so that the signatures share one copy of the rules.
        self._tokenize = tf.function(GraphMoses(data.source_language, lowercase).tokenize, [_SPECS["text"]])
        self._detokenize = tf.function(GraphMoses(data.target_language, lowercase).detokenize, [_SPECS["text"]])
        self._resnet = load_resnet(image_weights) if image_weights else None

    def functions(self) -> dict[str, Any]:
        pictures = ["image"] if self.pipeline.seeing else []
        functions = {
            "serving_default": self._function(pictures, False),
            "with_attention": self._function(pictures, True),
        }
        return functions | ({"from_features": self._function(["features"], False)} if pictures else {})

    def _function(self, pictures: list[str], attention: bool) -> Any:
        def run(text: tf.Tensor, *given: tf.Tensor) -> Outputs:
            count = tf.size(text)
            for picture in given:
                text = _checked(text, tf.equal(tf.shape(picture)[0], count), "Give one picture for each sentence.")
            # An empty batch runs as one blank sentence, whose result is dropped.
            text, *filled = (_at_least_one_row(each) for each in (text, *given))
            lines = self._lines(text)
            read: Callable[..., tuple[tf.Tensor, tf.Tensor]] = self._no_picture
            if pictures:
                read = self._photos if pictures == ["image"] else self._features
            maps, has_photo = read(lines, *filled)
            outputs = self._translate(Inputs(lines, maps, has_photo), attention)
            return {name: tensor[:count] for name, tensor in outputs.items()}

        return tf.function(run, autograph=False).get_concrete_function(*(_SPECS[name] for name in ["text", *pictures]))

    def _translate(self, inputs: Inputs, attention: bool) -> Outputs:
        pipeline = self.pipeline
        found = pipeline.translate(inputs, self.beam)
        outputs = {"translation": self._detokenize(found.lines[:, 0]), "score": found.scores[:, 0]}
        if not attention:
            return outputs
        weights = pipeline.ensemble.attention(pipeline.source(inputs), found.ids)
        rows, length = tf.shape(found.ids)[0], tf.shape(found.ids)[2] - 1  # without the end mark
        pieces = found.pieces[:, 0, :length]
        written = tf.cast(tf.not_equal(pieces, ""), tf.float32)[..., None]
        seen = tf.cast(inputs.has_photo, tf.float32)[:, None]
        outputs["source_tokens"], outputs["target_tokens"] = pipeline.source_pieces(inputs.lines), pieces
        outputs["word_attention"] = weights["words"][:, 0, :length] * written
        if "image" in weights:
            image = weights["image"][:, 0, :length] * written * seen[..., None]
            outputs["image_attention"] = tf.reshape(image, [rows, length, GRID, GRID])
        if "pre_attention" in weights:
            outputs["pre_attention"] = tf.reshape(weights["pre_attention"] * seen, [rows, GRID, GRID])
        return outputs

    def _lines(self, text: tf.Tensor) -> tf.Tensor:
        too_long = f"A sentence is over the limit of {MAX_TOKENS} tokens or {MAX_CHARACTERS:,} characters."
        lines = self._tokenize(_checked(text, tf.strings.length(text, unit="UTF8_CHAR") <= MAX_CHARACTERS, too_long))
        return _checked(lines, tf.strings.split(lines).row_lengths() <= MAX_TOKENS, too_long)

    def _no_picture(self, lines: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.zeros([tf.size(lines), 1, CHANNELS], tf.float16), tf.zeros_like(lines, tf.bool)

    def _photos(self, lines: tf.Tensor, encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        resnet, present = self._resnet, tf.not_equal(encoded, "")
        assert resnet is not None
        if self.pipeline.needs_photo:
            encoded = _checked(encoded, present | tf.equal(lines, ""), "An image is missing. This model needs one.")

        def to_map(photo: tf.Tensor) -> tf.Tensor:
            return tf.cond(
                tf.equal(photo, ""), lambda: tf.zeros(_MAP), lambda: resnet.forward(decode_photo(photo)[None])[0]
            )

        # One photo at a time, so that memory does not grow with the batch.
        return _by_position(tf.map_fn(to_map, encoded, fn_output_signature=tf.float32, parallel_iterations=1)), present

    def _features(self, lines: tf.Tensor, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        maps = _by_position(features)
        maps = _checked(maps, tf.math.is_finite(maps), "The features hold NaN or a value too large for float16.")
        return maps, tf.ones_like(lines, tf.bool)


def _by_position(maps: tf.Tensor) -> tf.Tensor:
    """Rounded to float16, as the training features were."""
    return tf.cast(tf.reshape(maps, [-1, GRID * GRID, CHANNELS]), tf.float16)


def _at_least_one_row(x: tf.Tensor) -> tf.Tensor:
    # The join also refuses features of another shape, which a reshape would scramble.
    filler = tf.zeros([1 - tf.minimum(tf.shape(x)[0], 1), *x.shape[1:]], x.dtype)
    return tf.concat([x, filler], axis=0)


def _checked(x: tf.Tensor, holds: tf.Tensor, message: str) -> tf.Tensor:
    """The marks let a server find the message in TensorFlow's long report."""
    with tf.control_dependencies([tf.Assert(tf.reduce_all(holds), [f"[mmnmt] {message} [/mmnmt]"])]):
        return tf.identity(x)
