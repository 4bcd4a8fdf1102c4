"""`auto`, the default. How accurate it is on real data is for `benchmarks.accuracy` to say."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from gainwood.learn.options import PruningOptions
from gainwood.learn.prune.stored import prune
from gainwood.tables.encode.stored import recode
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.read import read_file
from gainwood.tree.nodes import LEAF
from gainwood.tree.predict import predict
from gainwood.tree.validate import validate
from tests.learn import samples
from tests.support.shared import EXAMPLES
from tests.support.trees import labels, train


def auto(table, **options):
    return validate(train(table, **{"algorithm": "auto", "pruning": None} | options))


def example(name):
    return infer_table(read_file(EXAMPLES / name, ReadOptions(), Limits()), ReadOptions()).table


def codes(tree):
    return {(warning.code, warning.column) for warning in tree.about.warnings}


def diagonal(seed, n_rows=400):
    """A noisy boundary that no few splits follow, which is where distilling pays."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(4, n_rows)).round(2)
    return {f"x{index}": x[index] for index in range(4)} | {"y": x.sum(axis=0) + random.normal(size=n_rows) > 0}


def test_loan_gives_the_books_three_leaves_under_the_simplest_name():
    tree = auto(example("loan.csv"), target="类别")

    assert (tree.about.algorithm, tree.leaf_count) == ("id3", 3)
    assert tree.required_columns == ["有工作", "有自己的房子"]


def test_weighted_buys_computer_gets_the_books_tree():
    tree = auto(example("buys_computer.csv"), target="買計算機", weight="計數")

    assert (tree.about.algorithm, tree.leaf_count, tree.columns[tree.nodes.feature[0]].name) == ("id3", 5, "年齡")
    assert tree.about.scores.training["accuracy"] == 1023 / 1024
    assert not codes(tree)


def test_a_leaf_among_noise_claims_no_certainty_and_its_counts_stay_true():
    tree = auto({"shift": ["night"] * 10 + ["day"] * 20, "y": ["yes"] * 4 + ["no"] * 26})
    m = tree.about.parameters["shrinkage"]

    assert tree.nodes.class_counts.tolist() == [[26, 4], [20, 0], [6, 4]]
    assert m > 0
    assert tree.nodes.answer[1:, 1] == pytest.approx([m * 4 / 30 / (20 + m), (4 + m * 4 / 30) / (10 + m)])


@pytest.mark.parametrize("n_each", [2, 10, 200])
def test_a_table_without_noise_gets_exact_answers(n_each):
    plans = ["basic", "plus", "gold"] * n_each

    assert labels(auto({"plan": plans, "y": [10, 20, 1000.5] * n_each}), [{"plan": "plus"}, {"plan": "gold"}]) == [
        20,
        1000.5,
    ]
    assert set(auto({"plan": plans, "y": plans}).nodes.answer[1:].flat) == {0, 1}


def test_the_comparison_names_every_algorithm_and_the_one_chosen():
    about = auto(samples.generated(3, 200)).about
    (chosen,) = [entry for entry in about.comparison if entry.chosen]

    assert {entry.algorithm for entry in about.comparison} == {"id3", "c4.5", "cart", "forest"}
    assert chosen.algorithm == about.algorithm
    assert [chosen.cross_validated] == [
        pytest.approx(step.cross_validated) for step in about.pruning_path if step.chosen
    ]


def test_a_distilled_tree_has_the_statistics_of_the_real_rows_and_a_path_that_prune_follows():
    table = samples.from_arrays(**diagonal(0))
    tree = auto(table)
    reached = predict(tree, recode(table, tree.columns, ())).node_ids
    leaves = tree.nodes.test == LEAF

    assert tree.about.parameters["distilled"]
    assert np.bincount(reached, minlength=len(leaves))[leaves].tolist() == tree.nodes.weight[leaves].tolist()
    assert set(tree.candidates.node) == set(np.flatnonzero(~leaves))
    for step in tree.about.pruning_path:
        assert step.cross_validated is not None
        assert prune(tree, PruningOptions(alpha=step.value)).leaf_count == step.leaf_count


def test_auto_beats_pruned_cart_on_new_rows():
    def accuracy(tree, rows):
        return np.mean(predict(tree, recode(samples.from_arrays(**rows), tree.columns, ())).decisions == rows["y"])

    tables, new_rows = [samples.from_arrays(**diagonal(seed)) for seed in range(4)], diagonal(99, 5_000)

    assert sum(accuracy(auto(table), new_rows) for table in tables) > sum(
        accuracy(train(table, pruning="cost_complexity"), new_rows) for table in tables
    )


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_row_order_threads_and_weights_for_repeats_change_nothing(n_classes):
    columns = samples.arrays(5, 90, n_classes=n_classes)
    times = np.random.default_rng(5).integers(0, 4, 90)
    rows = np.random.default_rng(6).permutation(np.repeat(np.arange(90), times))
    task = "classification" if n_classes else "regression"
    weighted = auto(samples.from_arrays(**columns, w=times * 1.0), weight="w", task=task)
    repeated = auto(samples.from_arrays(**columns).subset(rows), threads=2, task=task)

    assert weighted.fingerprint == repeated.fingerprint
    for one, other in zip(weighted.about.comparison, repeated.about.comparison, strict=True):
        assert (one.leaf_count, one.cross_validated) == (other.leaf_count, pytest.approx(other.cross_validated))


def test_ids_are_left_out_but_a_measurement_that_never_repeats_is_not():
    rows = range(60)
    table = {"name": [f"n{row}" for row in rows], "CustomerID": list(rows), "size": [row * 7 for row in rows]}
    tree = auto(table | {"y": [row > 20 for row in rows]})

    assert [column.name for column in tree.columns] == ["size"]
    assert {("id_column", "name"), ("id_column", "CustomerID")} <= codes(tree)


def test_a_column_that_gives_the_target_away_is_named():
    columns = diagonal(1)

    assert ("target_leak", "paid") in codes(auto(samples.from_arrays(**columns, paid=columns["y"] * 100.0)))
    assert not codes(auto(samples.from_arrays(**columns)))


def test_neither_half_of_xor_is_said_to_give_the_target_away():
    p, q = [False, False, True, True] * 10, [False, True] * 20

    assert not codes(auto({"p": p, "q": q, "y": [a != b for a, b in zip(p, q, strict=True)]}))


def test_steps_without_noise_get_one_leaf_each():
    for seed in range(3):
        x, noise = np.random.default_rng(seed).normal(size=(2, 1_000))

        assert auto(samples.from_arrays(x=x, noise=noise, y=np.digitize(x, [-1, 0, 1]) * 1.5)).leaf_count == 4


def test_min_leaf_count_binds_every_branch_of_a_category():
    kinds = "a" * 30 + "b" * 30 + "c" * 30 + "d" * 2

    assert auto({"kind": kinds, "y": kinds}, min_leaf_count=5).nodes.weight.min() >= 5


def test_a_rare_class_keeps_the_split_that_finds_it():
    random = np.random.default_rng(2)
    x = random.random(3_000)
    y = random.random(3_000) < np.where(x > 0.95, 0.3, 0.002)
    tree = auto(samples.from_arrays(x=x, noise=random.random(3_000), y=y))

    assert tree.columns[tree.nodes.feature[0]].name == "x"
    assert tree.nodes.threshold[0] == pytest.approx(0.95, abs=0.01)


def test_a_category_with_many_meaningless_values_is_not_used():
    random = np.random.default_rng(3)
    x, shop = random.random(2_000), random.integers(0, 500, 2_000)
    y = (x > 0.5) ^ (random.random(2_000) < 0.3)

    assert auto({"shop": [f"s{n}" for n in shop], "x": x.tolist(), "y": y.tolist()}).required_columns == ["x"]


@pytest.mark.parametrize(
    "limits", [{"max_depth": 2}, {"max_leaves": 4}, {"min_leaf_count": 60, "criterion": "gini"}, {"alpha": 0.05}]
)
def test_options_bind_whatever_wins(limits):
    tree = auto(samples.from_arrays(**diagonal(4)), **limits)

    assert 1 < tree.leaf_count <= 6
    assert tree.depth <= limits.get("max_depth", 6)
    assert tree.leaf_count <= limits.get("max_leaves", 6)
    assert tree.nodes.weight.min() >= limits.get("min_leaf_count", 0)


@pytest.mark.parametrize(
    "table",
    [
        {"x": [1], "y": ["a"]},
        {"x": [1, 2, 3], "y": "aaa"},
        {"y": ["a", "a", "b"] * 20},
        {"x": [None] * 40, "y": "a" * 40},
    ],
)
def test_degenerate_tables_give_a_leaf(table):
    assert labels(auto(table), [{"x": 1}]) == ["a"]


def test_the_two_leaves_of_a_tiny_table_keep_their_own_classes():
    tree = auto(example("loan.csv"), target="类别", max_leaves=2)

    assert tree.nodes.class_counts.tolist() == [[6, 9], [6, 3], [0, 6]]
    assert tree.decisions[1:].tolist() == [0, 1]


def test_a_short_rule_gets_its_exact_tree_although_held_out_rows_near_its_thresholds_are_missed():
    x = np.random.default_rng(0).normal(size=(10, 300))
    y = np.where(x[0] > 0, (x[1] > 0.5) | (x[2] < 0), (x[3] < -0.3) & (x[4] > 0))
    tree = auto(samples.from_arrays(**{f"x{at}": cells for at, cells in enumerate(x)}, y=y))

    assert tree.leaf_count == DecisionTreeClassifier(random_state=0).fit(x.T, y).get_n_leaves()
    assert set(tree.nodes.answer[tree.nodes.test == LEAF].flat) == {0, 1}


def test_a_method_that_trails_stops_after_the_first_folds():
    about = auto(samples.generated(3, 2_500, [12, 12, 12, 12, "many"])).about
    (chosen,) = [entry for entry in about.comparison if entry.chosen]

    assert chosen.folds == about.scores.folds == 5
    assert min(entry.folds for entry in about.comparison) == 1
    assert chosen.leaf_count == next(step.leaf_count for step in about.pruning_path if step.chosen)


@pytest.mark.parametrize("n_rows", [31, 45, 80])
def test_shrinkage_leaves_two_leaves_their_own_classes_just_above_a_tiny_table(n_rows):
    for seed in range(3):
        x = np.arange(n_rows) % 5 < 2
        y = x | (np.random.default_rng(seed).permutation(n_rows) % 4 == 0)
        tree = auto(samples.from_arrays(x=x, y=y), max_leaves=2)

        assert tree.decisions[1:].tolist() == tree.nodes.class_counts[1:].argmax(axis=1).tolist()
        assert set(tree.decisions[1:]) == {0, 1}
