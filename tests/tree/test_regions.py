import numpy as np

from gainwood.tree.conditions import describe_branch, describe_region, describe_rule
from gainwood.tree.regions import endings, sole_decisions
from tests.explain.worlds import GRID, each_world, on_grid, world
from tests.support.trees import encode, train


def branches(table, **options):
    tree = train(table, **options)
    return [describe_branch(tree, 0, branch) for branch in range(tree.nodes.child_start[1])]


@each_world
def test_every_row_is_in_the_one_region_of_its_node(kind, seed):
    tree = world(kind, seed)
    rows, predictions, times_covered = encode(tree, GRID), on_grid(tree), np.zeros(len(GRID))

    for node, region, blends in endings(tree):
        inside = np.all([values.holds_each(tree.columns[at], rows.cells(at)) for at, values in region.items()], axis=0)
        times_covered += inside
        assert set(predictions.node_ids[inside]) == {node}
        assert blends or (predictions.answers[inside] == tree.nodes.answer[node]).all()

    assert set(times_covered) == {1}


def test_a_printed_threshold_reads_back_as_the_same_float():
    tree = train({"x": [0.001, 0.002, 0.1 + 0.2, 0.7], "y": list("aaab")})

    assert float(describe_branch(tree, 0, 0).removeprefix("x <= ")) == tree.nodes.threshold[0]
    assert branches({"x": [0.001, 0.002, 0.003, 0.004], "y": list("aabb")}) == ["x <= 0.0025", "x > 0.0025"]


def test_missing_values_are_named_where_training_had_them():
    assert branches({"x": [1, 2, 3, None, None], "y": list("aaabb")}) == ["x is known", "x is missing"]
    assert branches({"x": [1, 2, 8, 9, 9, None, None], "y": list("aabbbaa")}) == ["x <= 5 or missing", "x > 5"]


def test_dates_print_as_dates():
    assert branches({"day": ["2024-01-01", "2024-01-03"], "y": list("ab")}) == ["day <= 2024-01-02", "day > 2024-01-02"]


def test_categories_are_quoted_only_where_they_would_mislead():
    table = {'R&D "tier"': ["Cork, IE", "O'Neil", "<5", "missing"], "y": list("abcd")}

    values = [text.removeprefix('R&D "tier" = ') for text in branches(table, algorithm="id3")]

    assert values == ["<5", '"Cork, IE"', "O'Neil", '"missing"']


def test_an_exact_condition_also_covers_unseen_and_missing_values():
    tree = train({"colour": ["red", "red", "red", "blue"], "y": list("aaab")})

    exact = {describe_region(tree.columns, region, exact=True) for _, region, _ in endings(tree)}

    assert exact == {"colour = blue", "colour != blue or missing"}


def test_a_rule_has_one_condition_for_each_column():
    tree = train({"x": [1, 3, 5], "y": list("aba")})

    rules = [describe_rule(tree, region, tree.prediction_at(node)) for node, region, _ in endings(tree)]

    assert rules == ["If x <= 2, then y = a.", "If 2 < x <= 4, then y = b.", "If x > 4, then y = a."]


def test_leaves_of_one_label_can_be_viewed_as_one():
    tree = train({"x": [0, 0, 1, 1], "y": ["no", "yes", "no", "yes"], "w": [99, 1, 60, 40]}, weight="w")

    assert len(list(endings(tree))) == 2
    assert list(endings(tree, as_leaves=sole_decisions(tree))) == [(0, {}, False)]
