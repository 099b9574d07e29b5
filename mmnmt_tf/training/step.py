"""The training step that `model.fit` runs in a run, on one device or many."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from mmnmt_tf.fast.xla import compiled, xla
from mmnmt_tf.layers.dropout import RandomKey, drawing_from
from mmnmt_tf.model.interfaces import Source
from mmnmt_tf.model.seq2seq import Seq2Seq
from mmnmt_tf.training.optimizers import HalfPrecisionMuon


class Batch(NamedTuple):
    """One replica's share of a training step."""

    source: Source
    target: tf.Tensor  # (batch, time), each sentence with its end mark
    target_lengths: tf.Tensor  # (batch,), 0 for rows that only fill the batch
    sentences: tf.Tensor  # real rows in the step, over all replicas
    key: RandomKey


class TrainStep:
    """Minimises the sum of three losses.

    translation: Token losses, summed over a sentence and averaged over sentences.
    added: What layers gave to `add_loss`, and their regularisers.
    l2: `l2` / 2 × the squared norm of all trained weights.

    Unlike Keras's own step, it never forms all words' probabilities for padding, and its dropout follows from the
    batch's key, which makes resuming exact.
    """

    def __init__(
        self, model: Seq2Seq, optimizer: keras.optimizers.Optimizer, *, l2: float = 0.0, use_xla: bool = True
    ) -> None:
        self.model, self.optimizer, self.l2, self.use_xla = model, optimizer, l2, use_xla
        model.compile(optimizer=optimizer, jit_compile=False, auto_scale_loss=False)
        optimizer.build(model.trainable_weights)

    def install(self) -> None:
        """Make `model.fit` run this step on a data set of `Batch`."""
        strategy = self.model.distribute_strategy

        def step(iterator: Any) -> dict[str, tf.Tensor]:
            # Every replica returns the same sums.
            return strategy.experimental_local_results(strategy.run(self, args=(next(iterator),)))[0]

        # Traced once, for the data set's open shapes. Keras would trace again as lengths vary.
        self.model.train_function = tf.function(step, autograph=False)
        # All is built. Keras would read a batch anyway, and cannot read a distributed one.
        self.model._maybe_symbolic_build = lambda *arguments, **named: None

    def __call__(self, batch: Batch) -> dict[str, tf.Tensor]:
        sums, gradients = self.gradients(batch)
        if tf.distribute.has_strategy():
            # Before the optimiser, which would otherwise clip each replica's share apart.
            sums, gradients = tf.distribute.get_replica_context().all_reduce("sum", (sums, gradients))
            self._update(gradients)
        else:
            # Compiled, its many small products take five times as long.
            with xla(self.use_xla and not isinstance(self.optimizer, HalfPrecisionMuon)):
                compiled(self._update)(gradients)
        return sums | {"loss": sums["loss_sum"] / sums["tokens"]}

    def gradients(self, batch: Batch) -> tuple[dict[str, tf.Tensor], list[tf.Tensor]]:
        """This replica's share of the losses, and of their gradient without the L2 term."""
        model, replicas = self.model, tf.distribute.get_strategy().num_replicas_in_sync
        with xla(self.use_xla), drawing_from(batch.key), tf.GradientTape() as tape:
            token_losses = model.token_losses(batch.source, batch.target, batch.target_lengths)
            total = tf.reduce_sum(token_losses)
            translation = total / tf.cast(batch.sentences, tf.float32)
            added = model.added_loss() / replicas
            objective = self.optimizer.scale_loss(translation + added)
        gradients = [
            # Dense, because Keras's Adam oversteps on an embedding row that a batch repeats.
            tf.zeros(weight.shape) if gradient is None else tf.convert_to_tensor(gradient)
            for weight, gradient in zip(
                model.trainable_weights, tape.gradient(objective, model.trainable_weights), strict=True
            )
        ]
        sums = {"loss_sum": total, "tokens": tf.cast(tf.size(token_losses), tf.float32)}
        return sums | ({"added_loss": added} if model.losses else {}), gradients

    def _update(self, gradients: list[tf.Tensor]) -> None:
        weights = self.model.trainable_weights
        if self.l2:
            l2 = self.optimizer.scale_loss(self.l2)
            gradients = [gradient + l2 * weight.value for gradient, weight in zip(gradients, weights, strict=True)]
        self.optimizer.apply(gradients, weights)
