"""Attention scores: the paper's additive one, and the others in the lecture notes."""

from typing import Any

import tensorflow as tf

from mmnmt_tf.layers.base import BaseLayer


class Scorer(BaseLayer):
    """Base of attention scores. Each modality has an instance of its own.

    A subclass gives `score`; `prepare` if it has weights; and `keys` for work that is the same at every step.
    `self.units` is the attention's width, and `self.rank` the config's rank.
    """

    # Receive W2 s + b, which all modalities share, in place of the decoder state s.
    shares_query_projection = False
    # keys(g * values) == g * keys(values) for g > 0, so that pre-attention may scale the keys and spare a gradient.
    keys_scale = False

    def __init__(self, query_size: int, value_size: int, units: int, rank: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.rank = units, rank
        self.prepare(query_size, value_size)
        self.build_sublayers(
            lambda: self.score(
                tf.ones([1, 1, query_size], self.compute_dtype),
                self.keys(tf.ones([1, 1, value_size], self.compute_dtype)),
            )
        )
        self.built = True

    def prepare(self, query_size: int, value_size: int) -> None:
        """Make the weights."""

    def keys(self, values: tf.Tensor) -> tf.Tensor:
        """(batch, positions, value_size) -> (batch, positions, any width), once for each sentence."""
        return values

    def score(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        """(batch, beam, query_size) and the keys -> (batch, beam, positions)."""
        raise TypeError(f"{type(self).__name__} must define score().")


class Additive(Scorer):
    """vᵀ tanh(W1 h + W2 s + b)"""

    shares_query_projection = True
    keys_scale = True

    def prepare(self, query_size: int, value_size: int) -> None:
        self.key = self.linear(value_size, self.units)
        self.v = self.add_weight(shape=(self.units, 1), initializer="glorot_uniform", name="v")

    def keys(self, values: tf.Tensor) -> tf.Tensor:
        return self.key(values)

    def hidden(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        return tf.tanh(keys[:, None] + query[:, :, None])  # (batch, beam, positions, units)

    def score(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(self.hidden(query, keys) * tf.cast(self.v, keys.dtype)[:, 0], axis=-1)


class Deep(Additive):
    """vᵀ tanh(W3 tanh(W1 h + W2 s + b) + b3)"""

    def prepare(self, query_size: int, value_size: int) -> None:
        super().prepare(query_size, value_size)
        self.second = self.linear(self.units, self.units, bias=True)

    def hidden(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        return tf.tanh(self.second(super().hidden(query, keys)))


class Dot(Scorer):
    """sᵀ h, with h projected to the width of s where they differ."""

    keys_scale = True

    def prepare(self, query_size: int, value_size: int) -> None:
        self.key = self.linear(value_size, query_size) if value_size != query_size else None

    def keys(self, values: tf.Tensor) -> tf.Tensor:
        return values if self.key is None else self.key(values)

    def score(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        return tf.matmul(query, keys, transpose_b=True)


class Multiplicative(Dot):
    """sᵀ W h"""

    def prepare(self, query_size: int, value_size: int) -> None:
        self.key = self.linear(value_size, query_size)


class LowRank(Dot):
    """sᵀ Uᵀ V h"""

    def prepare(self, query_size: int, value_size: int) -> None:
        self.key = self.linear(value_size, self.rank)
        self.query = self.linear(query_size, self.rank)

    def score(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        return super().score(self.query(query), keys)


class LowRankDiagonal(Dot):
    """sᵀ Wᵀ D W h, with h projected as for the dot product."""

    def prepare(self, query_size: int, value_size: int) -> None:
        super().prepare(query_size, value_size)
        self.shared = self.linear(query_size, self.rank)
        self.diagonal = self.add_weight(shape=(self.rank,), initializer="ones", name="diagonal")

    def reduce(self, x: tf.Tensor) -> tf.Tensor:
        return self.shared(x)

    def keys(self, values: tf.Tensor) -> tf.Tensor:
        return self.reduce(super().keys(values))

    def score(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        return super().score(self.reduce(query) * tf.cast(self.diagonal, query.dtype), keys)


class FusionNet(LowRankDiagonal):
    """ReLU(W s)ᵀ D ReLU(W h)"""

    def reduce(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(self.shared(x))


SCORERS: dict[str, type[Scorer]] = {
    "additive": Additive,
    "dot": Dot,
    "multiplicative": Multiplicative,
    "low_rank": LowRank,
    "low_rank_diagonal": LowRankDiagonal,
    "fusionnet": FusionNet,
    "deep": Deep,
}
