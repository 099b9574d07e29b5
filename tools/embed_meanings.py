"""Writes the vectors of the descriptions in mmnmt_tf/pretrained/meanings/. Run it after changing a table there."""

import json

import numpy as np
import safetensors.numpy

from mmnmt_tf.pretrained.meaning_tables import VECTORS, descriptions, stored_vectors
from mmnmt_tf.runtime import start_tensorflow

if __name__ == "__main__":
    start_tensorflow(two_batches=True)
    from mmnmt_tf.images.encoders.descriptions import embed_descriptions

    vectors, wanted = stored_vectors(), descriptions()
    if new := [each for each in wanted if each not in vectors]:
        vectors |= dict(zip(new, embed_descriptions(new), strict=True))
    notes = {"format_version": "2", "descriptions": json.dumps(wanted)}
    exact = np.stack([vectors[each] for each in wanted])
    # A byte for each number keeps the package small. Each column has a range of its own.
    lowest, step = exact.min(axis=0), np.ptp(exact, axis=0) / 255
    arrays = {"levels": np.round((exact - lowest) / step).astype(np.uint8), "lowest": lowest, "step": step}
    safetensors.numpy.save_file(arrays, VECTORS, notes)
