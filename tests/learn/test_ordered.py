"""Categories with an order."""

import numpy as np
import pytest

from gainwood.errors import InvalidOption
from gainwood.explain.rules.checks import check
from gainwood.explain.rules.types import Rule
from gainwood.tree.forest.predict import predict_model
from gainwood.tree.nodes import LEAF, children_of, groups_of
from gainwood.tree.predict import predict
from gainwood.tree.validate import validate
from tests.support.trees import encode, labels, table_of, train

LEVELS = ["low", "medium", "high", "top"]
TABLE = {"grade": [*LEVELS, None] * 8, "y": [0, 1, 0, 1, 1] * 8}


@pytest.mark.parametrize("algorithm", ["id3", "c4.5", "cart", "auto"])
def test_every_split_keeps_neighbours_together(algorithm):
    tree = validate(train(TABLE, algorithm=algorithm, pruning=None, ordered={"grade": LEVELS}))
    names, reaching = tree.columns[0].categories, {0: [0, 1, 2, 3]}

    assert labels(tree, [{"grade": level} for level in LEVELS]) == [0, 1, 0, 1]
    for node in np.flatnonzero(tree.nodes.test != LEAF):
        low, high = ([LEVELS.index(names[code]) for code in group] for group in groups_of(tree.nodes, node))
        assert sorted(low) + sorted(high) == sorted(reaching[node])  # And no level that went elsewhere.
        reaching.update(zip(children_of(tree.nodes, node).tolist(), (low, high), strict=True))


def test_monotonic_follows_the_levels():
    tree = train(TABLE, ordered={"grade": LEVELS}, monotonic={"grade": "increasing"})
    chances = predict(tree, encode(tree, [{"grade": level} for level in LEVELS])).answers[:, 1]

    assert chances.tolist() == [0, 0.5, 0.5, 1]


@pytest.mark.parametrize("algorithm", ["c4.5", "cart", "forest"])
@pytest.mark.parametrize("levels", [list("ECBDA"), [5, 3, 2, 4, 1]])
def test_a_level_that_no_row_has_keeps_its_place(algorithm, levels):
    table = {"grade": [levels[1]] * 30 + [levels[3]] * 10, "y": [0] * 30 + [1] * 10}
    ordered = {"grade": list(map(str, levels))}
    tree = train(table_of(table, categorical=["grade"]), algorithm=algorithm, pruning=None, ordered=ordered)

    predictions = predict_model(tree, encode(tree, [{"grade": levels[0]}, {"grade": levels[4]}]), strict=True)

    assert predictions.labels() == [0, 1]


@pytest.mark.parametrize("seed", range(12))
def test_a_check_of_monotonic_agrees_with_trying_every_row(seed):
    grade, x, noise = np.random.default_rng(seed).integers(0, [[4], [3], [6]], (3, 80))
    table = {"grade": [LEVELS[rank] for rank in grade], "x": x.tolist(), "y": (grade + x + noise > 4).tolist()}
    constraint = {"monotonic": {"grade": "increasing"}} if seed % 2 else {}
    tree = train(table, algorithm="cart", ordered={"grade": LEVELS}, **constraint)
    rows = [{"grade": level, "x": value} for value in (0, 1, 2, None) for level in LEVELS]
    steps = np.diff(predict(tree, encode(tree, rows)).answers[:, 1].reshape(4, 4))

    for way, sign in (("increasing", 1), ("decreasing", -1)):
        (finding,) = check(tree, "tree", [Rule(monotonic={"grade": way})])["results"]
        assert finding["status"] == ("proved" if (sign * steps > -1e-12).all() else "refuted")
        if finding["counterexample"]:
            lower, higher = (LEVELS.index(row["grade"]) for row in finding["counterexample"]["rows"])
            assert lower < higher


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
