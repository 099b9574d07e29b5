"""Turns English descriptions into vectors that SigLIP's vectors of photos can be compared with."""

import string
from collections.abc import Sequence

import numpy as np
import sentencepiece
import tensorflow as tf

from mmnmt_tf.array_file import ArrayFile
from mmnmt_tf.config.schema import SIGLIP_WEIGHTS
from mmnmt_tf.images.encoders.siglip import text_vectors
from mmnmt_tf.pretrained.checkpoints import PIECES, WEIGHTS, model_file
from mmnmt_tf.runtime import two_at_a_time

_LENGTH, _BATCH = 64, 8
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def embed_descriptions(descriptions: Sequence[str]) -> np.ndarray:
    """float32 (N, 768), at unit length."""
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(model_file(SIGLIP_WEIGHTS, PIECES)))
    ids = np.full((len(descriptions), _LENGTH), pieces.eos_id())
    for row, description in zip(ids, descriptions, strict=True):
        own = pieces.encode(description.lower().translate(_NO_PUNCTUATION))[: _LENGTH - 1]
        row[: len(own)] = own
    tower = ArrayFile(model_file(SIGLIP_WEIGHTS, WEIGHTS), "text_model.")
    weights = {name: tf.constant(array) for name, array in tower.items()}
    batches = (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH))
    vectors = tf.concat(list(two_at_a_time(lambda batch: text_vectors(batch, weights), batches)), axis=0)
    return tf.math.l2_normalize(vectors, axis=1).numpy()
