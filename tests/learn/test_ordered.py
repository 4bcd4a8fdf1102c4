"""Categories with an order."""

import numpy as np
import pytest

from gainwood.errors import InvalidOption
from gainwood.tree.nodes import LEAF, groups_of
from gainwood.tree.predict import predict
from gainwood.tree.validate import validate
from tests.support.trees import encode, labels, train

LEVELS = ["low", "medium", "high", "top"]
TABLE = {"grade": [*LEVELS, None] * 8, "y": [0, 1, 0, 1, 1] * 8}


@pytest.mark.parametrize("algorithm", ["id3", "c4.5", "cart", "auto"])
def test_every_split_keeps_neighbours_together(algorithm):
    tree = validate(train(TABLE, algorithm=algorithm, pruning=None, ordered={"grade": ["none", *LEVELS]}))
    names = tree.columns[0].categories

    assert labels(tree, [{"grade": level} for level in LEVELS]) == [0, 1, 0, 1]
    for node in np.flatnonzero(tree.nodes.test != LEAF):
        low, high = ([LEVELS.index(names[code]) for code in group] for group in groups_of(tree.nodes, node))
        assert sorted(low) + sorted(high) == [0, 1, 2, 3]


def test_monotonic_follows_the_levels():
    tree = train(TABLE, ordered={"grade": LEVELS}, monotonic={"grade": "increasing"})
    chances = predict(tree, encode(tree, [{"grade": level} for level in LEVELS])).answers[:, 1]

    assert chances.tolist() == [0, 0.5, 0.5, 1]


@pytest.mark.parametrize(
    ("ordered", "message"),
    [
        ({"grade": LEVELS[:3]}, "'top' no place"),
        ({"grade": [*LEVELS, "low"]}, "twice"),
        ({"x": [1, 2]}, "its own order"),
    ],
)
def test_levels_that_do_not_fit_the_column_are_refused(ordered, message):
    with pytest.raises(InvalidOption, match=message):
        train(TABLE | {"x": [1, 2] * 20}, ordered=ordered)
