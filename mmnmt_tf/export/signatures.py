"""The exported graph: raw text and encoded photos in, detokenised text out."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from mmnmt_tf.export.moses_graph import in_graph
from mmnmt_tf.images.encoders import load_encoder
from mmnmt_tf.images.graph import decode_photo
from mmnmt_tf.text.sentences import MAX_CHARACTERS, MAX_PIECES, MAX_TOKENS, TOO_MANY_PIECES
from mmnmt_tf.translation.batches import in_batches, working_bytes
from mmnmt_tf.translation.photo_inputs import UNKNOWN_ORIGIN
from mmnmt_tf.translation.pipeline import Inputs, Pipeline, Translations
from mmnmt_tf.translation.search import take_rows

Outputs = dict[str, tf.Tensor]


class Signatures:
    """`image_weights` is None for a model that reads no photos."""

    def __init__(self, pipeline: Pipeline, beam: int, image_weights: str | None) -> None:
        self.pipeline, self.beam = pipeline, beam
        self._shape = pipeline.spec.shape if pipeline.spec else (1, 1, pipeline.feature_size)
        self._specs = {
            "text": tf.TensorSpec([None], tf.string, "text"),
            "image": tf.TensorSpec([None], tf.string, "image"),
            "features": tf.TensorSpec([None, *self._shape], tf.float32, "features"),
        }
        # Functions, so that the signatures share one copy of the rules.
        self._tokenize = tf.function(in_graph(pipeline.source_tokenizer).tokenize, [self._specs["text"]])
        self._detokenize = tf.function(in_graph(pipeline.target_tokenizer).detokenize, [self._specs["text"]])
        self._encoder = load_encoder(image_weights) if image_weights else None
        self.resources = [*pipeline.resources, *(self._encoder.resources if self._encoder else [])]

    def functions(self) -> dict[str, Any]:
        visual = ["image"] if self.pipeline.multimodal else []
        functions = {
            "serving_default": self._function(visual, attention=False),
            "with_attention": self._function(visual, attention=True),
        }
        return functions | ({"from_features": self._function(["features"], attention=False)} if visual else {})

    def _function(self, visual: list[str], attention: bool) -> Any:
        def run(text: tf.Tensor, *given: tf.Tensor) -> Outputs:
            count = tf.size(text)
            for picture in given:
                text = _checked(text, tf.equal(tf.shape(picture)[0], count), "Give one picture for each sentence.")
            # An empty batch runs as one blank sentence, whose result is dropped.
            text, *filled = (_at_least_one_row(each) for each in (text, *given))
            lines = self._lines(text)
            read: Callable[..., tuple[tf.Tensor, tf.Tensor]] = self._no_photo
            if visual:
                read = self._photos if visual == ["image"] else self._features
            features, has_photo = read(lines, *filled)
            outputs = self._in_batches(Inputs(lines, features, has_photo), attention)
            return {name: tensor[:count] for name, tensor in outputs.items()}

        return tf.function(run, autograph=False).get_concrete_function(
            *(self._specs[name] for name in ["text", *visual])
        )

    def _in_batches(self, inputs: Inputs, attention: bool) -> Outputs:
        """A batch's sentences are all padded to its longest, so a few short lines can need gigabytes together."""
        sentences = self.pipeline.sentences(inputs.lines)
        text, line = sentences.text, sentences.line
        longest = tf.math.segment_max(self.pipeline.vocabularies.source.encode(text).row_lengths(), line)
        costs = working_bytes(self.pipeline.runs, longest, inputs.has_photo | attention, self.beam)
        counts = tf.math.segment_sum(tf.ones_like(line), line)
        return in_batches(lambda places: self._translate(take_rows(inputs, places), attention), costs, counts)

    def _translate(self, inputs: Inputs, attention: bool) -> Outputs:
        if not attention:  # a grid of one position makes the visual side nearly free
            positions = tf.where(tf.reduce_any(inputs.has_photo), tf.shape(inputs.features)[1], 1)
            inputs = inputs._replace(features=inputs.features[:, :positions])
            return self._texts(self.pipeline.translate(inputs, self.beam))
        found, (source, target, weights, choices) = self.pipeline.align(inputs, self.beam)
        outputs = {"source_tokens": source, "target_tokens": target, "word_attention": weights["words"]}
        if self.pipeline.steering:
            outputs["photo_choices"] = choices
            outputs["photo_settled"] = self.pipeline.steering.choosers[0].settled(inputs, found.lines[:, 0])
        rows, seen = tf.size(inputs.lines), tf.cast(inputs.has_photo, tf.float32)[:, None]
        if "image" in weights:
            shape = [rows, tf.shape(target)[1], *self._shape[:2]]
            outputs["image_attention"] = tf.reshape(weights["image"] * seen[..., None], shape)
        if "pre_attention" in weights:
            outputs["pre_attention"] = tf.reshape(weights["pre_attention"] * seen, [rows, *self._shape[:2]])
        return self._texts(found) | outputs

    def _texts(self, found: Translations) -> Outputs:
        return {"translation": self._detokenize(found.lines[:, 0]), "score": found.scores[:, 0]}

    def _lines(self, text: tf.Tensor) -> tf.Tensor:
        too_long = f"A sentence is over the limit of {MAX_TOKENS} tokens or {MAX_CHARACTERS:,} characters. Shorten it."
        lines = self._tokenize(_checked(text, tf.strings.length(text, unit="UTF8_CHAR") <= MAX_CHARACTERS, too_long))
        lines = _checked(lines, tf.strings.split(lines).row_lengths() <= MAX_TOKENS, too_long)
        pieces = self.pipeline.vocabularies.source.encode(lines).row_lengths()
        return _checked(lines, pieces <= MAX_PIECES, f"A sentence {TOO_MANY_PIECES}")

    def _no_photo(self, lines: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.zeros([tf.size(lines), 1, self.pipeline.feature_size], tf.float16), tf.zeros_like(lines, tf.bool)

    def _photos(self, lines: tf.Tensor, encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        encoder, present = self._encoder, tf.not_equal(encoded, "")
        if encoder is None:
            refusal = f'This model {UNKNOWN_ORIGIN}, through the signature "from_features".'
            lines = _checked(lines, ~present & (tf.equal(lines, "") | (not self.pipeline.needs_photo)), refusal)
            return self._by_position(tf.zeros([tf.size(lines), *self._shape])), tf.equal(lines, "") & present
        if self.pipeline.needs_photo:
            encoded = _checked(encoded, present | tf.equal(lines, ""), "An image is missing. This model needs one.")

        def extract(photo: tf.Tensor) -> tf.Tensor:
            return tf.cond(
                tf.equal(photo, ""),
                lambda: tf.zeros(self._shape),
                lambda: encoder.forward(decode_photo(photo)[None])[0],
            )

        # One photo at a time, so that memory does not grow with the batch.
        features = tf.map_fn(extract, encoded, fn_output_signature=tf.float32, parallel_iterations=1)
        return self._by_position(features), present

    def _features(self, lines: tf.Tensor, given: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        features = self._by_position(given)
        message = "The features hold NaN or a value too large for float16."
        return _checked(features, tf.math.is_finite(features), message), tf.ones_like(lines, tf.bool)

    def _by_position(self, features: tf.Tensor) -> tf.Tensor:
        """Rounded to float16, as the training features were."""
        rows, columns, width = self._shape
        return tf.cast(tf.reshape(features, [-1, rows * columns, width]), tf.float16)


def _at_least_one_row(x: tf.Tensor) -> tf.Tensor:
    # The join also refuses features of another shape, which a reshape would scramble.
    filler = tf.zeros([1 - tf.minimum(tf.shape(x)[0], 1), *x.shape[1:]], x.dtype)
    return tf.concat([x, filler], axis=0)


def _checked(x: tf.Tensor, holds: tf.Tensor, message: str) -> tf.Tensor:
    """The marks let a server find the message in TensorFlow's long report."""
    with tf.control_dependencies([tf.Assert(tf.reduce_all(holds), [f"[mmnmt] {message} [/mmnmt]"])]):
        return tf.identity(x)
