"""Two Fourier transforms that are safe to compile."""

import tensorflow as tf

from mmnmt_tf.fast.journal import remember
from mmnmt_tf.fast.xla import compiling


def ffts(first: tf.Tensor, second: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The real FFT of each, along a last axis of one width."""
    width = first.shape[-1]
    if not compiling():
        return tf.signal.rfft(first, [width]), tf.signal.rfft(second, [width])

    def shaped_like(x: tf.Tensor, spectra: tf.Tensor) -> tf.Tensor:
        shaped = tf.reshape(spectra, tf.concat([tf.shape(x)[:-1], [width // 2 + 1]], axis=0))
        return tf.ensure_shape(shaped, [*x.shape[:-1], width // 2 + 1])

    # XLA's FFT holds a pool thread while it waits for the others, so two at once can hang two cores for good.
    # Joining them, and remembering them for the backward pass, makes every FFT of a function follow the last.
    rows = [tf.reshape(x, [-1, width]) for x in (first, second)]
    spectra = remember(tf.signal.rfft(tf.concat(rows, axis=0), [width]))
    count = tf.shape(rows[0])[0]
    return shaped_like(first, spectra[:count]), shaped_like(second, spectra[count:])
