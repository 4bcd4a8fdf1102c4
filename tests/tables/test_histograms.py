import json

import numpy as np
import pytest

from gainwood.errors import InvalidTree
from gainwood.export.importing import from_json
from gainwood.export.json import to_json
from tests.support.trees import table_of, train


def spread(table, **options):
    return train(table, max_depth=1, **options).about.distributions


def test_numbers_are_cut_at_their_deciles():
    found = spread({"x": [*range(1, 101), None], "c": [*"pq" * 50, None], "y": [*"ab" * 50, "a"]})

    assert (found["x"].edges, found["x"].counts) == (list(range(10, 100, 10)), [10] * 10 + [1])
    assert (found["c"].edges, found["c"].counts) == ([], [100, 1])


def test_a_common_value_has_a_bin_to_itself():
    found = spread({"x": [0] * 5 + [1] * 95, "y": list("ab" * 50)})

    assert found["x"].counts == [5, 95, 0]


@pytest.mark.parametrize("n_values", [2, 30, 10**9])
def test_a_large_weighted_table_is_counted_whole_and_in_any_order(n_values):
    random = np.random.default_rng(0)
    x, w = np.floor(random.random(20_000) * n_values), random.uniform(0.1, 3, 20_000)
    table = table_of({"x": x.tolist(), "c": list("pppq" * 5_000), "w": w.tolist(), "y": list("ab" * 10_000)})

    found = spread(table, weight="w")

    assert found == spread(table.take(random.permutation(20_000)), weight="w")
    bins = np.digitize(x, found["x"].edges, right=True)
    assert found["x"].counts == [*np.bincount(bins), 0]
    assert found["x"].weights == pytest.approx([*np.bincount(bins, w), 0])
    assert found["c"].category_weights == pytest.approx([w.sum() - w[3::4].sum(), w[3::4].sum()])
    assert found["c"].effective_count == pytest.approx(w.sum() ** 2 / (w @ w))
    assert max(found["x"].counts) < 20_000 * max(0.2, 1.1 / n_values)


@pytest.mark.parametrize(
    "damage",
    [{"edges": [2, 1], "counts": [1] * 4}, {"counts": []}, {"counts": [-1, 2, 0]}, {"weights": [1e300] * 3}],
)
def test_an_import_refuses_a_distribution_that_no_training_gives(damage):
    document = json.loads(to_json(train({"x": [1, 2, 3, 4], "y": list("aabb")})))
    document["distributions"]["x"] |= damage

    with pytest.raises(InvalidTree, match="distribution"):
        from_json(json.dumps(document).encode(), max_nodes=9, max_columns=9, max_classes=9)
