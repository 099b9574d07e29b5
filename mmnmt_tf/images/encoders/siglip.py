"""SigLIP (Zhai et al., 2023), for inference only."""

from collections.abc import Mapping

import keras
import numpy as np
import tensorflow as tf

from mmnmt_tf.images.photos import SIDE
from mmnmt_tf.images.spec import SIGLIP, SIGLIP_POOLED

_HEAD_SIZE = 64
_GELU_SLOPE = 2 * (2 / np.pi) ** 0.5
Weights = Mapping[str, tf.Tensor]  # under the names, and in the layout, of PyTorch


class SigLIP(keras.layers.Layer):
    """float32 RGB in 0..255, (N, 224, 224, 3) -> float32 (N, 14, 14, 768), or (N, 1, 1, 768) if `pooled`.

    The weights are variables. As constants, TensorFlow would take half a minute to optimise the graph. Where no
    graph is made, each is read as it is needed, which for one photo is quicker than setting up 340 MB of them.
    """

    batch_size = 2

    def __init__(self, arrays: Mapping[str, np.ndarray], pooled: bool) -> None:
        super().__init__(name="siglip", trainable=False, dtype="float32")
        self.spec = spec = SIGLIP_POOLED if pooled else SIGLIP
        weights: Weights = arrays
        self.resources = []
        if not tf.config.functions_run_eagerly():
            weights = {
                name: tf.Variable(arrays[name], trainable=False) for name in arrays if pooled or "head." not in name
            }
            self.resources = list(weights.values())

        def forward(photos: tf.Tensor) -> tf.Tensor:
            patches = _patches(photos, weights)
            return tf.reshape(_pooled(patches, weights) if pooled else patches, [-1, *spec.shape])

        self.forward = tf.function(forward, [tf.TensorSpec((None, SIDE, SIDE, 3), tf.float32)], autograph=False)
        self.built = True

    def call(self, photos: tf.Tensor) -> tf.Tensor:
        return self.forward(photos)


def _patches(photos: tf.Tensor, w: Weights) -> tf.Tensor:
    return _normed(_encoded(_embedded(photos / 127.5 - 1, w), w), w, "post_layernorm")  # (N, 196, width)


def text_vectors(ids: np.ndarray, w: Weights) -> tf.Tensor:
    """The text tower, on ids (N, 64). It reads its result from the last place, so the padding is part of the input."""
    x = _normed(_encoded(tf.gather(w["embeddings.token_embedding.weight"], ids), w), w, "final_layer_norm")
    return _dense(x[:, -1:], w, "head")[:, 0]


def _encoded(x: tf.Tensor, w: Weights) -> tf.Tensor:
    x += w["embeddings.position_embedding.weight"]
    for depth in range(sum(name.endswith("layer_norm1.weight") for name in w)):
        layer = f"encoder.layers.{depth}"
        y = _normed(x, w, f"{layer}.layer_norm1")
        queries, keys, values = (_dense(y, w, f"{layer}.self_attn.{part}_proj") for part in "qkv")
        x += _dense(_attention(queries, keys, values), w, f"{layer}.self_attn.out_proj")
        x += _mlp(_normed(x, w, f"{layer}.layer_norm2"), w, f"{layer}.mlp")
    return x


def _embedded(pixels: tf.Tensor, w: Weights) -> tf.Tensor:
    """A convolution whose windows do not overlap, as a product. Without AVX-512, oneDNN's own takes seconds a photo."""
    kernel = w["embeddings.patch_embedding.weight"]  # (width, 3, 16, 16)
    size = kernel.shape[-1]
    grid = tf.reshape(pixels, [-1, SIDE // size, size, SIDE // size, size, 3])
    patches = tf.transpose(grid, [0, 1, 3, 5, 2, 4])  # (N, 14, 14, 3, 16, 16)
    rows = tf.reshape(patches, [-1, SIGLIP.positions, 3 * size * size])
    return _affine(rows, tf.reshape(kernel, [SIGLIP.width, -1]), w["embeddings.patch_embedding.bias"])


def _pooled(patches: tf.Tensor, w: Weights) -> tf.Tensor:
    """One learnt query attends to the patches."""
    probe = tf.tile(w["head.probe"], [tf.shape(patches)[0], 1, 1])  # (N, 1, width)
    matrices, biases = (tf.split(w[f"head.attention.in_proj_{part}"], 3) for part in ("weight", "bias"))
    queries, keys, values = map(_affine, (probe, patches, patches), matrices, biases, strict=True)
    x = _dense(_attention(queries, keys, values), w, "head.attention.out_proj")
    return x + _mlp(_normed(x, w, "head.layernorm"), w, "head.mlp")


def _attention(queries: tf.Tensor, keys: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    def by_head(x: tf.Tensor) -> tf.Tensor:
        return tf.transpose(tf.reshape(x, [-1, x.shape[1], x.shape[2] // _HEAD_SIZE, _HEAD_SIZE]), [0, 2, 1, 3])

    scores = tf.matmul(by_head(queries * _HEAD_SIZE**-0.5), by_head(keys), transpose_b=True)  # (N, heads, queries, 196)
    contexts = tf.matmul(tf.nn.softmax(scores), by_head(values))
    return tf.reshape(tf.transpose(contexts, [0, 2, 1, 3]), [-1, *queries.shape[1:]])


def _mlp(x: tf.Tensor, w: Weights, name: str) -> tf.Tensor:
    h = _dense(x, w, f"{name}.fc1")
    # GELU's tanh form, written with a sigmoid. TensorFlow's own takes a fifth of the whole network's time.
    gelu = h * tf.sigmoid(h * (_GELU_SLOPE + 0.044715 * _GELU_SLOPE * tf.square(h)))
    return _dense(gelu, w, f"{name}.fc2")


def _dense(x: tf.Tensor, w: Weights, name: str) -> tf.Tensor:
    return _affine(x, w[f"{name}.weight"], w[f"{name}.bias"])


def _affine(x: tf.Tensor, matrix: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    rows = tf.nn.bias_add(tf.matmul(tf.reshape(x, [-1, x.shape[2]]), matrix, transpose_b=True), bias)
    return tf.reshape(rows, [-1, x.shape[1], bias.shape[0]])


def _normed(x: tf.Tensor, w: Weights, name: str) -> tf.Tensor:
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-6) * w[f"{name}.weight"] + w[f"{name}.bias"]
