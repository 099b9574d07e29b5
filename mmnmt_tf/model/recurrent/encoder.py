"""The textual encoder."""

from typing import Any

import tensorflow as tf

from mmnmt_tf.fast.loops import Nest, loop
from mmnmt_tf.fast.scan import scan
from mmnmt_tf.layers.base import BaseLayer
from mmnmt_tf.layers.dropout import Dropout
from mmnmt_tf.model.interfaces import EncodedText, Encoder, register_part
from mmnmt_tf.model.recurrent.cells import make_cell


@register_part
class RecurrentEncoder(Encoder):
    """Bidirectional recurrent layers. The sentence's vector is the last layer's two final states.

    Args:
        embedding_size: E.
        cell: The arguments of `make_cell`, but for the input's size. Its `units` are L.
        layers: Number of layers.
        embedding_dropout: Dropout on the words.
        annotation_dropout: Dropout after each layer.
        variational: Those two use one mask for all of a sentence's steps.

        text = RecurrentEncoder(embedding_size=512, cell={"units": 512}).encode(words, lengths)  # 2L wide
    """

    def __init__(
        self,
        *,
        embedding_size: int,
        cell: dict[str, Any],
        layers: int = 1,
        embedding_dropout: float = 0.0,
        annotation_dropout: float = 0.0,
        variational: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.output_size = 2 * cell["units"]
        self.stack = [
            Bidirectional(input_size=size, cell=cell, site=f"encoder {depth}", dtype=self.dtype_policy)
            for depth, size in enumerate([embedding_size] + [self.output_size] * (layers - 1))
        ]
        self.word_dropout = Dropout(embedding_dropout, site="source", variational=variational)
        self.dropouts = [
            Dropout(annotation_dropout, site=f"annotations {depth}", variational=variational) for depth in range(layers)
        ]
        self.built = True

    def encode(self, words: tf.Tensor, lengths: tf.Tensor, training: bool = False) -> EncodedText:
        x = self.word_dropout(words, training=training)  # (batch, time, E)
        for layer, dropout in zip(self.stack, self.dropouts, strict=True):
            x, final_states = layer.read(x, lengths, training=training)  # (batch, time, 2L), (batch, 2L)
            x = dropout(x, training=training)
        return EncodedText(annotations=x, mask=tf.sequence_mask(lengths, tf.shape(x)[1]), sentence=final_states)


class Bidirectional(BaseLayer):
    """h_i = [forward h_i; backward h_i]. Both directions run in one loop."""

    def __init__(self, *, input_size: int, cell: dict[str, Any], site: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.site = site
        self.cells = [make_cell(input_size=input_size, **cell, dtype=self.dtype_policy) for _ in range(2)]
        self.built = True

    def read(self, x: tf.Tensor, lengths: tf.Tensor, training: bool) -> tuple[tf.Tensor, tf.Tensor]:
        """x (batch, time, n) -> annotations (batch, time, 2L) and both final states (batch, 2L), padding ignored."""

        def reverse(sequences: tf.Tensor) -> tf.Tensor:
            return tf.reverse_sequence(sequences, lengths, seq_axis=0, batch_axis=1)

        def step(inputs: Nest, states: Nest, masks: Nest) -> tuple[Nest, Nest]:
            states = tuple(cell.step(inputs[k], states[k], masks[k]) for k, cell in enumerate(self.cells))
            return states, tuple(state[0] for state in states)

        rows = tf.shape(x)[0]
        x = tf.transpose(x, [1, 0, 2])  # (time, batch, n)
        inputs = (self.cells[0].from_input(x), self.cells[1].from_input(reverse(x)))
        states = tuple(cell.start(tf.zeros([rows, cell.units], x.dtype)) for cell in self.cells)
        masks = tuple(
            cell.dropout_mask(f"{self.site}/direction {k}", rows, training) for k, cell in enumerate(self.cells)
        )
        if training:
            _, (forward, backward) = scan(step, inputs, states, masks, layer=self, frozen=tf.nest.flatten(masks))
        else:
            _, (forward, backward) = loop(step, inputs, states, masks)  # (time, batch, L) each

        # Padding comes last in both directions, so it reaches no state that is read.
        ends = tf.stack([lengths - 1, tf.range(rows)], axis=1)
        final_states = tf.concat([tf.gather_nd(forward, ends), tf.gather_nd(backward, ends)], axis=-1)
        annotations = tf.concat([forward, reverse(backward)], axis=-1)  # (time, batch, 2L)
        return tf.transpose(annotations, [1, 0, 2]), final_states
