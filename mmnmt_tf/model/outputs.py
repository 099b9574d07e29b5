"""Output layers: the paper's softmax (equation 2), and cheaper ways to train a large vocabulary."""

import math
from typing import Any

import tensorflow as tf

from mmnmt_tf.fast.cross_entropy import cross_entropy
from mmnmt_tf.layers.dropout import key_at
from mmnmt_tf.model.embedding import Embedding
from mmnmt_tf.model.interfaces import Output, register_part

_NEVER = -1e9


@register_part
class Softmax(Output):
    """p = softmax(W_out õ + b_out).

    Args:
        words: Size of the target vocabulary.
        width: Width of õ.
        tied: W_out is the target embedding, which the model hands to `tie_to`.
        samples: Words that the sampling subclasses draw for each batch.
        smoothing: Share of the target's probability that the loss spreads over the vocabulary.

    Inputs are (rows, width), and results are float32.

        log_probs = Softmax(words=1000, width=512).log_probs(outputs)  # (rows, 1000)
    """

    def __init__(
        self, *, words: int, width: int, tied: bool = False, samples: int = 1024, smoothing: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.size, self.width, self.tied, self.samples, self.smoothing = words, width, tied, samples, smoothing
        if not tied:
            self.words = Embedding(words=words, width=width, dtype=self.dtype_policy)
        self.bias = self.add_weight(shape=(self.size,), initializer="zeros", name="bias")
        self.prepare()
        self.built = True

    def tie_to(self, embedding: Embedding) -> None:
        self.words = embedding

    def prepare(self) -> None:
        """Make any further weights."""

    def rows(self, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """W_out and b_out of some words."""
        return self.words.rows(ids), tf.cast(tf.gather(self.bias.value, ids), self.compute_dtype)

    def logits(self, x: tf.Tensor, rows: tuple[tf.Tensor, tf.Tensor] | None = None) -> tf.Tensor:
        if rows is None:
            products, bias = self.words.products(x), tf.cast(self.bias, x.dtype)
        else:
            products, bias = tf.matmul(x, rows[0], transpose_b=True), rows[1]
        return tf.cast(tf.nn.bias_add(products, bias), tf.float32)

    def log_probs(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.log_softmax(self.logits(x))

    def token_losses(self, x: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        if self.words.adapter is not None:  # the quick way is quick at the gradient of a matrix that is frozen here
            return tf.nn.sparse_softmax_cross_entropy_with_logits(targets, self.logits(x))
        matrix, bias = (tf.cast(tf.convert_to_tensor(each.value), x.dtype) for each in (self.words.table, self.bias))
        return cross_entropy(x, matrix, bias, targets, self.smoothing)

    def target_logits(self, x: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        matrix, bias = self.rows(targets)
        return tf.cast(tf.reduce_sum(x * matrix, axis=-1) + bias, tf.float32)


@register_part
class SampledSoftmax(Softmax):
    """Trains each word against a sample that the batch shares (Jean et al., 2015)."""

    def draw(self) -> tf.Tensor:
        """Ids with replacement by Zipf's law, since vocabularies list frequent words first."""
        ranks = tf.exp(key_at("samples").uniform([self.samples]) * math.log(self.size + 1))
        return tf.clip_by_value(tf.cast(ranks, tf.int32) - 1, 0, self.size - 1)

    def contrast(self, x: tf.Tensor, targets: tf.Tensor, drawn: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Logits of the targets (rows,) and of the sample (rows, samples), less the log of each expected count."""

        def log_expected(ids: tf.Tensor) -> tf.Tensor:
            share = tf.math.log1p(1 / tf.cast(ids + 1, tf.float32)) / math.log(self.size + 1)
            return tf.math.log(self.samples * share)

        true = self.target_logits(x, targets) - log_expected(targets)
        return true, self.logits(x, self.rows(drawn)) - log_expected(drawn)

    def token_losses(self, x: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        drawn = self.draw()
        true, false = self.contrast(x, targets, drawn)
        false = tf.where(tf.equal(targets[:, None], drawn), _NEVER, false)
        return tf.reduce_logsumexp(tf.concat([true[:, None], false], axis=1), axis=1) - true


@register_part
class NoiseContrastive(SampledSoftmax):
    """Trains a binary classifier of true against drawn words (Mnih and Teh, 2012)."""

    def prepare(self) -> None:
        # The loss takes logits to be log-probabilities, so they start as those of an even guess.
        self.bias.assign(tf.fill([self.size], -math.log(self.size)))

    def token_losses(self, x: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        true, false = self.contrast(x, targets, self.draw())
        return tf.nn.softplus(-true) + tf.reduce_sum(tf.nn.softplus(false), axis=1)


@register_part
class HierarchicalSoftmax(Softmax):
    """p(word) = p(class) p(word | class), with about √V classes of neighbouring ids."""

    def prepare(self) -> None:
        self.class_size = math.isqrt(self.size - 1) + 1
        self.class_count = -(-self.size // self.class_size)
        self.classes = self.linear(self.width, self.class_count, bias=True)

    def log_probs(self, x: tf.Tensor) -> tf.Tensor:
        padding = self.class_count * self.class_size - self.size
        logits = tf.pad(self.logits(x), [[0, 0], [0, padding]], constant_values=_NEVER)
        within = tf.nn.log_softmax(tf.reshape(logits, [-1, self.class_count, self.class_size]))
        joint = tf.nn.log_softmax(tf.cast(self.classes(x), tf.float32))[..., None] + within
        return tf.reshape(joint, [-1, self.size + padding])[:, : self.size]

    def token_losses(self, x: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        classes = targets // self.class_size
        present, slots = tf.unique(classes)  # only these classes' words are scored
        members = tf.reshape(present[:, None] * self.class_size + tf.range(self.class_size), [-1])
        logits = self.logits(x, self.rows(tf.minimum(members, self.size - 1)))
        logits = tf.reshape(tf.where(members < self.size, logits, _NEVER), [-1, self.class_size])
        own = tf.gather(logits, tf.range(tf.size(targets)) * tf.size(present) + slots)
        entropy = tf.nn.sparse_softmax_cross_entropy_with_logits
        return entropy(classes, tf.cast(self.classes(x), tf.float32)) + entropy(targets % self.class_size, own)


OUTPUTS: dict[str, type[Softmax]] = {
    "softmax": Softmax,
    "sampled": SampledSoftmax,
    "nce": NoiseContrastive,
    "hierarchical": HierarchicalSoftmax,
}
