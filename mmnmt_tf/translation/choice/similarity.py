"""How well a photo fits some descriptions."""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from mmnmt_tf.images.encoders.descriptions import embed_descriptions

# SigLIP learnt these with its towers. They turn a cosine into the log-odds that a text is a photo's caption.
SCALE, _BIAS = 117.33, -12.93


def unit_vectors(features: tf.Tensor) -> tf.Tensor:
    """Of pooled features (N, 1, width): (N, width)."""
    return tf.math.l2_normalize(tf.cast(features[:, 0], tf.float32), axis=1)


class Similarity:
    """`known` holds the vectors that need no text tower."""

    def __init__(self, descriptions: Sequence[str], known: Mapping[str, np.ndarray]) -> None:
        if new := sorted(set(descriptions) - known.keys()):
            known = {**known, **dict(zip(new, embed_descriptions(new), strict=True))}
        self.vectors = tf.Variable(np.stack([known[each] for each in descriptions]).astype(np.float32), trainable=False)

    def log_odds(self, features: tf.Tensor, descriptions: tf.Tensor) -> tf.Tensor:
        """For pooled features (N, 1, width), and some descriptions' places for each: (N, K)."""
        photos = unit_vectors(features)
        return SCALE * tf.reduce_sum(tf.gather(self.vectors, descriptions) * photos[:, None], axis=2) + _BIAS
