"""The training step that `model.fit` runs in a run, on one device or many."""

from functools import partial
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
    batch's key, which makes resuming exact. With `microbatches`, the two halves of a batch run side by side.
    """

    def __init__(
        self,
        model: Seq2Seq,
        optimizer: keras.optimizers.Optimizer,
        *,
        l2: float = 0.0,
        use_xla: bool = True,
        microbatches: bool = False,
    ) -> None:
        self.model, self.optimizer, self.l2 = model, optimizer, l2
        self.use_xla, self.microbatches = use_xla, microbatches
        model.compile(optimizer=optimizer, jit_compile=False, auto_scale_loss=False)
        optimizer.build(model.trainable_weights)

    def fit(self, batches: tf.data.Dataset, **arguments: Any) -> None:
        """`model.fit` with this step, on an endless data set of `Batch`."""
        strategy, iterator = self.model.distribute_strategy, iter(batches)

        # Traced once, for the data set's open shapes. Keras would trace again as lengths vary.
        @tf.function(autograph=False)
        def step() -> dict[str, tf.Tensor]:
            # Every replica returns the same sums.
            return strategy.experimental_local_results(strategy.run(self, args=(next(iterator),)))[0]

        # Keras cannot read a distributed `Batch`, so the step fetches its own, and Keras's data only counts the steps.
        self.model.train_function = lambda _: step()
        ticks = tf.data.Dataset.from_tensors(tf.zeros([strategy.num_replicas_in_sync])).repeat()
        self.model.fit(ticks, shuffle=False, verbose=0, **arguments)

    def __call__(self, batch: Batch) -> dict[str, tf.Tensor]:
        sums, gradients = self._microbatch_gradients(batch) if self.microbatches else self.gradients(batch)
        if tf.distribute.has_strategy():
            # Keras clips each replica's gradient apart, so each gets an equal share of the whole.
            replica = tf.distribute.get_replica_context()
            sums = replica.all_reduce("sum", sums)
            self._update(replica.all_reduce("mean", gradients))
        else:
            with xla(self.use_xla and self._compiling_speeds_the_update()):
                compiled(self._update)(gradients)
        return sums | {"loss": sums["loss_sum"] / sums["tokens"]}

    def gradients(self, batch: Batch, parts: int = 1) -> tuple[dict[str, tf.Tensor], list[tf.Tensor]]:
        """The losses of one of this replica's `parts` of a step, and their gradient without the L2 term."""
        model, replicas = self.model, tf.distribute.get_strategy().num_replicas_in_sync
        with xla(self.use_xla), drawing_from(batch.key), tf.GradientTape() as tape:
            token_losses = self.token_losses(batch)
            total = tf.reduce_sum(token_losses)
            translation = total / tf.cast(batch.sentences, tf.float32)
            added = model.added_loss() / (replicas * parts)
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

    def token_losses(self, batch: Batch) -> tf.Tensor:
        return self.model.token_losses(batch.source, batch.target, batch.target_lengths)

    def _microbatch_gradients(self, batch: Batch) -> tuple[dict[str, tf.Tensor], list[tf.Tensor]]:
        """Ops that are too small to fill the cores then have another chain of ops beside them."""
        gradients = tf.function(partial(self.gradients, parts=2), autograph=False)
        middle = tf.shape(batch.target)[0] // 2
        halves = _rows(batch, 0, middle), _rows(batch, middle, None)
        return tf.nest.map_structure(tf.add, *map(gradients, halves))

    def _compiling_speeds_the_update(self) -> bool:
        """Muon's many small products are slower compiled: a little beside microbatches, and five times in bfloat16."""
        return not isinstance(self.optimizer, keras.optimizers.Muon if self.microbatches else HalfPrecisionMuon)

    def _update(self, gradients: list[tf.Tensor]) -> None:
        weights = self.model.trainable_weights
        if self.l2:
            l2 = self.optimizer.scale_loss(self.l2 / tf.distribute.get_strategy().num_replicas_in_sync)
            gradients = [gradient + l2 * weight.value for gradient, weight in zip(gradients, weights, strict=True)]
        self.optimizer.apply(gradients, weights)


def _rows(batch: Batch, start: tf.Tensor | int, stop: tf.Tensor | None) -> Batch:
    """They keep the dropout and the weight that they have in the whole step."""
    by_row = {name: part for name, part in batch._asdict().items() if name not in ("sentences", "key")}
    key = batch.key._replace(first_row=batch.key.first_row + start)
    return batch._replace(key=key, **tf.nest.map_structure(lambda each: each[start:stop], by_row))
