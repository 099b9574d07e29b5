"""ResNet-50 up to the end of conv4, the paper's res4f_relu, for inference only."""

import keras
import tensorflow as tf

from mmnmt_tf.images.encoders.resnet_weights import Conv, Parameters, read_parameters
from mmnmt_tf.images.photos import SIDE
from mmnmt_tf.images.spec import RESNET50


class ResNet(keras.layers.Layer):
    """float32 RGB in 0..255, (N, 224, 224, 3) -> float32 (N, 14, 14, 1024).

    The weights are constants of the graph, not variables, so that oneDNN rearranges each kernel once and not in
    every call. An export therefore has nothing to track.
    """

    spec, batch_size, resources = RESNET50, 4, ()

    def __init__(self, parameters: Parameters) -> None:
        super().__init__(name="resnet50_conv4", trainable=False, dtype="float32")
        # One trace serves every caller, so a SavedModel holds the weights once however many signatures it has.
        self._function = tf.function(
            lambda photos: _forward(photos, parameters),
            input_signature=[tf.TensorSpec((None, SIDE, SIDE, 3), tf.float32)],
            autograph=False,
        )
        self.built = True

    def forward(self, photos: tf.Tensor) -> tf.Tensor:
        """As a graph even where others run op by op. Without AVX-512, oneDNN's lone convolutions take a second each."""
        return self._function.get_concrete_function()(photos)

    def call(self, photos: tf.Tensor) -> tf.Tensor:
        return self.forward(photos)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape[0], *self.spec.shape


def load_resnet(weights: str) -> ResNet:
    """`weights` is `imagenet`, `timm/resnet50.a1_in1k` or the path of a Keras ResNet-50 weights file."""
    return ResNet(read_parameters(weights))


def _forward(photos: tf.Tensor, parameters: Parameters) -> tf.Tensor:
    x = (photos - parameters.mean) / parameters.deviation
    x = tf.nn.relu(_convolve(x, parameters.stem))  # (N, 112, 112, 64)
    x = tf.nn.max_pool2d(_pad(x, 1), 3, 2, "VALID")  # (N, 56, 56, 64)
    for block in parameters.blocks:
        y = tf.nn.relu(_convolve(x, block.reduce))
        y = tf.nn.relu(_convolve(y, block.spatial))
        shortcut = x if block.shortcut is None else _convolve(x, block.shortcut)
        x = tf.nn.relu(_convolve(y, block.expand) + shortcut)
    return x


def _convolve(x: tf.Tensor, conv: Conv) -> tf.Tensor:
    """Written as Conv2D then BiasAdd, which TensorFlow fuses with the sum and the ReLU that follow."""
    margin = len(conv.kernel) // 2
    if conv.stride > 1 and margin:
        # With a stride, SAME pads one side more than the other; both networks were trained with equal margins.
        x = tf.nn.conv2d(_pad(x, margin), conv.kernel, conv.stride, "VALID")
    else:
        x = tf.nn.conv2d(x, conv.kernel, conv.stride, "SAME")
    return tf.nn.bias_add(x, conv.bias)


def _pad(x: tf.Tensor, margin: int) -> tf.Tensor:
    return tf.pad(x, [[0, 0], [margin, margin], [margin, margin], [0, 0]])
