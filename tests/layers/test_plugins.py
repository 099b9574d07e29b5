"""Scorers and fusions as people write them get the gradient that plain differentiation gives."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf.layers import Fusion, MultimodalAttention, Scorer
from mmnmt_tf.training.step import TrainStep
from tests.model.test_equations import assert_same_gradients
from tests.model.tiny import step_by_step, tiny_batch, tiny_model

register = keras.saving.register_keras_serializable(package="tests")
PENALTIES = []  # of the plain path


@register
class LateKeys(Scorer):
    def prepare(self, query_size, value_size):
        self.key = self.linear(value_size, query_size)

    def score(self, query, keys):
        return tf.matmul(query, self.key(keys), transpose_b=True)


@register
class DenseScore(Scorer):
    def prepare(self, query_size, value_size):
        self.key = keras.layers.Dense(query_size)

    def score(self, query, keys):
        return tf.matmul(query, self.key(keys), transpose_b=True)


@register
class DenseGate(Fusion):
    def prepare(self, text_size, visual_size):
        self.gate = keras.layers.Dense(text_size, activation="sigmoid")
        self.unused = self.add_weight(shape=(2,), name="unused")
        return text_size

    def fuse(self, text, visual):
        return text * self.gate(visual)


@register
class Penalised(Fusion):
    def prepare(self, text_size, visual_size):
        self.gate = self.linear(visual_size, text_size)
        self.scale = self.add_weight(shape=(text_size,), name="scale", regularizer=keras.regularizers.L2(0.3))
        return text_size

    def fuse(self, text, visual):
        joined = text * self.gate(visual) * self.scale
        self.add_loss(penalty := 50 * tf.reduce_mean(joined**2))
        PENALTIES.append(penalty)
        return joined


@pytest.mark.parametrize(
    "settings",
    [
        "model.scorer=tests>LateKeys",
        "model.scorer=tests>DenseScore model.fusion=tests>DenseGate model.pre_attention=tests>DenseGate",
        "model.fusion=tests>Penalised model.pre_attention=tests>Penalised",
    ],
)
def test_the_training_step_has_the_plain_gradient(settings):
    config, model = tiny_model("attention_sum", settings)
    batch = tiny_batch(config)
    step = TrainStep(model, keras.optimizers.SGD(), use_xla="Penalised" in settings)
    sums, gradients = tf.function(step.gradients, autograph=False)(batch)

    PENALTIES.clear()
    with tf.GradientTape() as tape:
        picked = tf.gather(step_by_step(model, batch.source, batch.target), batch.target, batch_dims=2)
        loss = -tf.reduce_sum(picked * tf.sequence_mask(batch.target_lengths, dtype=tf.float32)) / 3
        if PENALTIES:  # pre-attention's, and then one for each step of the decoder
            scales = model.visual.pre_attention.fusion.scale, model.decoder.attention.fusion.scale
            added = PENALTIES[0] + tf.reduce_mean(PENALTIES[1:]) + sum(0.3 * tf.reduce_sum(s**2) for s in scales)
            assert float(sums["added_loss"]) == pytest.approx(float(added), rel=1e-4)
            loss += added
    plain = tape.gradient(loss, [weight.value for weight in model.trainable_weights], unconnected_gradients="zero")
    assert_same_gradients(model, gradients, list(map(tf.convert_to_tensor, plain)))
    for weight, gradient in zip(model.trainable_weights, gradients, strict=True):
        assert np.any(gradient) != (weight.name == "unused") or weight.name == "bias", weight.path


def test_attention_refuses_a_second_image():
    with pytest.raises(ValueError, match="join their positions"):
        MultimodalAttention(4)([tf.ones([2, 3]), tf.ones([2, 5, 6]), tf.ones([2, 4, 7]), tf.ones([2, 4, 7])])
