import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf.fast import int8_kernel
from mmnmt_tf.fast.exact_sums import on_grid, shares_on_grid, vectors_on_grid
from mmnmt_tf.fast.int8 import Int8Matrix, Int8MatrixWithGradient, rounded
from mmnmt_tf.fast.int8_kernel import IntegerProduct, int8_is_quick

needs_int8 = pytest.mark.skipif(not int8_is_quick(), reason="this machine has no quick product in int8")
pytestmark = needs_int8


def error(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("op", ["_QuantizedMatMul", "_FusedQuantizedConv2D"])
@pytest.mark.parametrize("count", [0, 1, 8, 77])
def test_each_matrix_gives_its_own_exact_sums_even_at_the_extremes(count, op, monkeypatch):
    monkeypatch.setattr(int8_kernel, "quickest_op", lambda: op)
    random = np.random.default_rng(count)
    for _ in range(2):  # of one shape, so that they could be mistaken for each other
        whole, rows = random.choice([-63, 63, 5], (300, 37)), random.choice([-127, 127, 1], (count, 300))
        product = IntegerProduct(np.int8(whole), whole.sum(axis=0))
        in_graph = tf.function(product, [tf.TensorSpec([None, 300])], autograph=False)
        found = [each(tf.constant(rows + 0.3, tf.float32)) for each in (product, in_graph)]
        product.make_portable()
        for each in [*found, product(tf.constant(rows + 0.3, tf.float32))]:
            np.testing.assert_array_equal(each, rows @ whole)


def test_the_product_and_its_gradient_are_close_whatever_the_scales():
    random = np.random.default_rng(0)
    sizes = 10 ** random.uniform(-1, 1, 96)  # as in T5, a large input meets a small row
    matrix = np.float32(random.normal(size=(96, 50)) / sizes[:, None] * 10 ** random.uniform(-1, 1, 50))
    rows = np.float32(random.normal(size=(20, 96)) * sizes * 10 ** random.uniform(-3, 3, (20, 1)))
    rows[0], matrix[:, 0], matrix[0] = 0, 0, 0
    found = Int8Matrix(rounded(matrix))(tf.constant(rows)).numpy()
    assert not found[0].any() and max(map(error, found[1:], rows[1:] @ matrix, strict=True)) < 0.1
    upstream = np.float32(random.normal(size=(20, 50)))
    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(rows))
        y = Int8MatrixWithGradient(matrix)(x)
    assert error(tape.gradient(y, x, tf.constant(upstream)), upstream @ matrix.T) < 0.05


def test_products_of_numbers_on_a_grid_are_those_of_float64():
    random = np.random.default_rng(0)
    queries, keys = np.float32(np.abs(random.normal(size=(2, 40, 64))) * 10 ** random.uniform(-3, 3, (2, 40, 1)))
    shares = np.float32(random.dirichlet(np.ones(40), 9))
    for left, right, exact_left, exact_right in (
        (vectors_on_grid(queries), tf.transpose(vectors_on_grid(keys)), queries, keys.T),
        (shares_on_grid(shares), on_grid(keys, tf.constant(keys.max(axis=0))), shares, keys),
    ):
        np.testing.assert_array_equal(left @ right, np.float64(left) @ np.float64(right))
        assert error(left @ right, exact_left @ exact_right) < 0.005
