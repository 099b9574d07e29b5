"""The training step that `model.fit` runs, on one device or many."""

from typing import Any

import keras
import tensorflow as tf

from mmnmt_tf.layers.kernels import kernel, xla
from mmnmt_tf.model.inputs import Batch


class FittedModel(keras.Model):
    """Minimises token losses summed over a sentence and averaged over sentences, plus l2 / 2 × |weights|²."""

    def token_losses(self, batch: Batch) -> tf.Tensor:
        raise TypeError(f"{type(self).__name__} must define token_losses().")

    def compile(self, optimizer: keras.optimizers.Optimizer, l2: float = 0.0, use_xla: bool = True) -> None:
        """`optimizer` receives gradients that are already summed over the replicas."""
        super().compile(optimizer=optimizer, jit_compile=False, auto_scale_loss=False)
        self.l2, self.use_xla = l2, use_xla
        self.optimizer.build(self.trainable_weights)

    def train_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        with xla(self.use_xla), tf.GradientTape() as tape:
            losses = self.token_losses(batch)
            total = tf.reduce_sum(losses)
            objective = self.optimizer.scale_loss(total / tf.cast(batch.sentences, tf.float32))
        gradients = tape.gradient(objective, self.trainable_weights)
        # Dense, because Keras's Adam oversteps on an embedding row that a batch repeats.
        sums = [total, tf.cast(tf.size(losses), tf.float32), *map(tf.convert_to_tensor, gradients)]
        alone = not tf.distribute.has_strategy()
        if not alone:
            # Before the optimiser, which would otherwise clip each replica's share apart.
            sums = tf.distribute.get_replica_context().all_reduce("sum", sums)
        total, tokens, *gradients = sums
        if alone:
            with xla(self.use_xla):
                kernel(self._update)(gradients)
        else:
            self._update(gradients)
        return {"loss_sum": total, "tokens": tokens}

    def _update(self, gradients: list[tf.Tensor]) -> None:
        weights = self.trainable_weights
        if self.l2:
            l2 = self.optimizer.scale_loss(self.l2)
            gradients = [gradient + l2 * weight.value for gradient, weight in zip(gradients, weights, strict=True)]
        self.optimizer.apply(gradients, weights)

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """All is built before `fit`. Keras would read a batch anyway, and cannot read a distributed one."""

    def make_train_function(self, force: bool = False) -> None:
        """Trace once, for the data set's open shapes. Keras would trace again as lengths vary."""
        if self.train_function is not None and not force:  # type: ignore[has-type]
            return
        strategy = self.distribute_strategy

        def step(iterator: Any) -> dict[str, tf.Tensor]:
            # Every replica returns the same sums.
            return strategy.experimental_local_results(strategy.run(self.train_step, args=(next(iterator),)))[0]

        self.train_function = tf.function(step, autograph=False)
