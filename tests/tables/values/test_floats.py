import numpy as np

from gainwood.tables.values.floats import widened
from tests.tables.support import parquet, read


def test_a_narrow_float_becomes_the_decimal_that_numpy_prints():
    random = np.random.default_rng(0)
    any_bits = random.integers(0, 2**32, 20_000, np.uint32).view(np.float32)
    short = (random.integers(0, 10**6, 20_000) / 10.0 ** random.integers(0, 14, 20_000)).astype(np.float32)
    edges = np.array([0.0, np.inf, np.nan, *2.0 ** np.arange(-60, 40)], np.float32)

    for numbers in (any_bits, short, edges):
        np.testing.assert_array_equal(widened(numbers), [float(str(number)) for number in numbers])
    assert widened(np.array([0.1, 2.7], np.float16)).tolist() == [0.1, 2.7]


def test_training_reads_narrow_floats_as_predicting_does():
    file = parquet({"x": np.array([0.1, 0.7], np.float32)})

    assert read(file) == read(file, categorical=["x"]) == {"x": [0.1, 0.7]}
