"""A forest's stored form."""

import pickle

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from gainwood import packing
from gainwood.errors import DamagedData
from gainwood.tree.forest import stored
from gainwood.tree.forest.stored import pack_model, unpack_model
from tests.learn import samples
from tests.support.trees import train


def forest_of(n_classes=2, **options):
    columns = samples.arrays(0, 150, n_classes=n_classes, missing=0.1)
    table = samples.from_arrays(**columns, w=np.random.default_rng(0).uniform(0.1, 2, 150))
    return train(table, algorithm="forest", tree_count=5, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_classes": 0},
        {"n_classes": 9, "weight": "w", "weight_kind": "sampling"},
        {"monotonic": {"x0": "increasing"}, "positive_class": "v0001"},
        {"min_leaf_count": 1_000},
    ],
)
def test_a_forest_comes_back_whole(options):
    forest = forest_of(**options)
    loaded = unpack_model(b"".join(pack_model(forest)))

    assert (loaded.about, loaded.importance) == (forest.about, forest.importance)
    for one, other in zip((loaded.roots, *loaded.nodes), (forest.roots, *forest.nodes), strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


@pytest.mark.parametrize("n_classes", [0, 2])
def test_it_is_smaller_than_scikit_learns_pickle(n_classes):
    table, x, y = samples.numeric(0, 500, n_classes)
    peer = (RandomForestClassifier if n_classes else RandomForestRegressor)(10, random_state=0).fit(x, y)

    assert len(b"".join(pack_model(train(table, algorithm="forest", tree_count=10)))) < len(pickle.dumps(peer)) / 2


def test_arrays_that_do_not_fit_together_are_refused():
    layout = stored._MAGIC, stored.FORMAT_VERSION
    header, arrays = packing.unpack(b"".join(pack_model(forest_of())), *layout, stored._Header)
    changes = [{name: array[:-1]} for name, array in arrays.items() if array.size]
    changes += [{name: array + 99} for name, array in arrays.items() if array.size and array.dtype != np.float64]
    changes += [{"leaf_counts": arrays["leaf_counts"] * 0}, {"test": arrays["test"][::-1]}]

    for change in changes:
        with pytest.raises(DamagedData):
            unpack_model(b"".join(packing.pack(*layout, header, arrays | change)))
