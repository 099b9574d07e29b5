"""Writes the vectors of the descriptions in mmnmt_tf/pretrained/meanings/. Run it after changing a table there."""

import numpy as np
import safetensors.numpy

from mmnmt_tf.pretrained.meaning_tables import VECTORS, descriptions
from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.storage import digest

if __name__ == "__main__":
    start_tensorflow(one_thread_per_op=True)
    from mmnmt_tf.images.encoders.descriptions import embed_descriptions

    notes = {"format_version": "1", "descriptions": digest(descriptions())}
    safetensors.numpy.save_file({"vectors": embed_descriptions(descriptions()).astype(np.float16)}, VECTORS, notes)
