"""Ways to join a textual and a visual vector."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from mmnmt_tf.layers.base import BaseLayer, Shape, find_class
from mmnmt_tf.layers.compact_bilinear import CompactBilinear, root_and_norm


class Fusion(BaseLayer):
    """Base of fusions. Takes `[text, visual]`, whose leading axes broadcast, and returns (..., output width).

    A subclass gives `prepare` and `fuse`. `self.size` is the config's d, for those that want one.
    """

    normalized_by_default = False

    def __init__(self, size: int, normalize: bool | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size
        self.normalize = self.normalized_by_default if normalize is None else normalize

    def prepare(self, text_size: int, visual_size: int) -> int:
        """Make the weights, and return the output's width."""
        raise TypeError(f"{type(self).__name__} must define prepare().")

    def fuse(self, text: tf.Tensor, visual: tf.Tensor) -> tf.Tensor:
        raise TypeError(f"{type(self).__name__} must define fuse().")

    def build(self, input_shape: Sequence[Shape]) -> None:
        text_size, visual_size = (shape[-1] for shape in input_shape)
        self.output_size = self.prepare(text_size, visual_size)
        self.build_sublayers(
            lambda: self.fuse(*(tf.ones([1, 1, size], self.compute_dtype) for size in (text_size, visual_size)))
        )

    def call(self, inputs: Sequence[tf.Tensor]) -> tf.Tensor:
        joined = self.fuse(*inputs)
        return root_and_norm(joined) if self.normalize else joined


class Concatenation(Fusion):
    def prepare(self, text_size: int, visual_size: int) -> int:
        return text_size + visual_size

    def fuse(self, text: tf.Tensor, visual: tf.Tensor) -> tf.Tensor:
        return tf.concat([text + tf.zeros_like(visual[..., :1]), visual], axis=-1)


class Elementwise(Fusion):
    def prepare(self, text_size: int, visual_size: int) -> int:
        self.projection = self.linear(visual_size, text_size) if visual_size != text_size else None
        return text_size

    def matched(self, visual: tf.Tensor) -> tf.Tensor:
        return visual if self.projection is None else self.projection(visual)


class Sum(Elementwise):
    def fuse(self, text: tf.Tensor, visual: tf.Tensor) -> tf.Tensor:
        return text + self.matched(visual)


class Product(Elementwise):
    def fuse(self, text: tf.Tensor, visual: tf.Tensor) -> tf.Tensor:
        return text * self.matched(visual)


class Bilinear(Fusion):
    normalized_by_default = True

    def prepare(self, text_size: int, visual_size: int) -> int:
        self.pooling = CompactBilinear(self.size, dtype=self.dtype_policy)
        self.pooling.build([(None, text_size), (None, visual_size)])
        return self.size

    def fuse(self, text: tf.Tensor, visual: tf.Tensor) -> tf.Tensor:
        return self.pooling([text, visual])


FUSIONS: dict[str, type[Fusion]] = {"concat": Concatenation, "sum": Sum, "product": Product, "mcb": Bilinear}


def make_fusion(
    name: str, *, size: int, normalize: bool | None, text_size: int, visual_size: int, dtype: Any
) -> Fusion:
    fusion = find_class(name, FUSIONS, Fusion)(size, normalize, dtype=dtype)
    fusion.build([(None, text_size), (None, visual_size)])
    return fusion
