import numpy as np
import tensorflow as tf

from mmnmt_tf.fast.mapped_tensors import read_tensors, release_pages, write_tensors


def test_arrays_of_odd_sizes_come_back_whole_even_after_their_memory_was_released(tmp_path):
    random = np.random.default_rng(0)
    arrays = {"a/b": np.int8(random.integers(-9, 9, (3, 7))), "c": np.float32(random.normal(size=(900, 5))).T}
    write_tensors(tmp_path / "tensors.npy", arrays)
    variables = {name: tf.Variable(tensor) for name, tensor in read_tensors(tmp_path / "tensors.npy").items()}
    release_pages()
    (tmp_path / "tensors.npy").unlink()
    for name, array in arrays.items():
        np.testing.assert_array_equal(variables[name] + variables[name], 2 * array)
