"""`auto` on large tables. The tests lower the sizes from which a table counts as large."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from gainwood.learn.fit import fit
from gainwood.learn.options import PruningOptions, TrainingOptions
from gainwood.learn.plan import make_plan
from gainwood.learn.prune.stored import prune
from gainwood.learn.sample import prepare
from gainwood.learn.select import auto as methods
from gainwood.learn.select import comparison, finals, race
from gainwood.learn.select.cross_validation import Trials
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.method import Method
from gainwood.learn.select.subsample import Subsamples
from tests.learn import samples
from tests.learn.select.test_auto import auto, codes, diagonal
from tests.support.trees import train


@pytest.fixture(autouse=True)
def thousands_of_rows_are_many(monkeypatch):
    monkeypatch.setattr(race, "_SMALLEST_SAMPLE", (250, 5))
    monkeypatch.setattr(race, "_DECISIVE_SAMPLE", (1_000, 5))
    monkeypatch.setattr(finals, "_ROWS_TO_COMPARE_ON", (500,))
    monkeypatch.setattr(finals, "_ROWS_TO_VALIDATE_ON", 500)
    monkeypatch.setattr(finals, "_OF_THE_RARER_CLASS", 5)
    monkeypatch.setattr(comparison, "_FEWEST_FOREST_ROWS", 1_000)
    monkeypatch.setattr(methods, "_MOST_CELLS_DISTILLED", 0)
    monkeypatch.setattr(methods, "_MOST_CELLS_DISTILLED_TWICE", 0)
    monkeypatch.setattr(methods, "_MOST_CELLS_DISTILLED_FOR_RANKING", 0)


def prepared(table, **options):
    plan = make_plan(TrainingOptions(target="y", **options), table.columns)
    return prepare(table, plan)[0], plan.options


def accuracy(tree, rows):
    return np.mean(samples.predicted(tree, samples.from_arrays(**rows)).decisions == rows["y"])


def test_the_winner_has_all_rows_and_the_comparison_says_what_the_others_had():
    about = (tree := auto(samples.from_arrays(**diagonal(0, 6_000)))).about
    (chosen,) = [entry for entry in about.comparison if entry.chosen]

    assert tree.nodes.weight[0] == 6_000
    assert about.scores.folds == chosen.folds == 1
    assert "sample_rows" not in chosen.parameters
    # A fold trains on 4,800 rows. The samples have a quarter and a sixteenth of them.
    assert {entry.parameters.get("sample_rows") for entry in about.comparison[:-1]} == {None, 1_200, 300}
    assert (about.comparison[-1].algorithm, about.comparison[-1].parameters["sample_rows"]) == ("forest", 1_000)


def test_the_raced_tree_is_as_good_as_cart_pruned_on_all_folds_and_says_how_good():
    table, new_rows = samples.from_arrays(**diagonal(1, 8_000)), diagonal(99, 20_000)
    tree, error = auto(table), (0.8 * 0.2 / 1_600) ** 0.5

    assert accuracy(tree, new_rows) > accuracy(train(table, pruning="cost_complexity"), new_rows) - 0.005
    assert tree.about.scores.cross_validated["accuracy"] == pytest.approx(accuracy(tree, new_rows), abs=3 * error)


def test_the_tree_is_the_one_that_its_parameters_give_and_prune_follows_its_path():
    table = samples.from_arrays(**diagonal(2, 6_000))
    tree = auto(table, criterion="gini")
    given = {name: tree.about.parameters.get(name) for name in ("alpha", "min_leaf_count")}
    named = train(table, pruning="cost_complexity", **given)

    assert np.array_equal(tree.nodes.threshold, named.nodes.threshold)
    assert tree.candidates.score == pytest.approx(named.candidates.score, abs=1e-12)
    assert tree.about.pruning_path[0].value > 0
    for step in [step for step in tree.about.pruning_path if step.leaf_count <= tree.leaf_count][::5]:
        assert prune(tree, PruningOptions(alpha=step.value)).leaf_count == step.leaf_count


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [(0, {}), (2, {}), (3, {"criterion": "entropy"}), (2, {"algorithm": "id3"}), (3, {"costs": "balanced"})],
)
def test_a_floor_under_growth_leaves_the_tree_that_pruning_would(n_classes, options):
    table = samples.generated(4, 1_500, n_classes=n_classes, missing=0.1)
    sample, options = prepared(table, **{"algorithm": "cart", "pruning": "cost_complexity"} | options)
    trials = Trials(sample, None, 1, 10**6, lambda _: None)
    (whole,) = trials.start([Method(options)])
    for step in (len(whole.path.values) // 2, len(whole.path.values) - 8):
        (floored,) = trials.start([Method(options, least_alpha=float(whole.path.typical[step]))])

        assert 1 < len(floored.grown.nodes.test) < len(whole.grown.nodes.test)
        assert all(map(np.array_equal, floored.grown.nodes, whole.cut(step).nodes))


def test_a_floor_that_was_too_high_is_taken_away(monkeypatch):
    table = samples.from_arrays(**diagonal(3, 6_000))
    usual = auto(table, criterion="gini")
    monkeypatch.setattr(race, "with_floor", lambda choice, *_: replace(choice.trial.method, least_alpha=0.02))

    assert train(table, alpha=0.02, pruning=None).leaf_count < usual.leaf_count / 4
    assert auto(table, criterion="gini").leaf_count > usual.leaf_count / 2


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_row_order_threads_and_weights_for_repeats_change_nothing(n_classes):
    columns = samples.arrays(5, 4_000, n_classes=n_classes, missing=0.1)
    times = np.random.default_rng(5).integers(1, 3, 4_000)
    rows = np.random.default_rng(6).permutation(np.repeat(np.arange(4_000), times))
    task = "classification" if n_classes else "regression"
    weighted = auto(samples.from_arrays(**columns, w=times * 1.0), weight="w", task=task)
    repeated = auto(samples.from_arrays(**columns).subset(rows), threads=2, task=task)

    assert any("sample_rows" in entry.parameters for entry in weighted.about.comparison[:-1])
    assert weighted.fingerprint == repeated.fingerprint
    assert weighted.about.scores.cross_validated == pytest.approx(repeated.about.scores.cross_validated)
    for one, other in zip(weighted.about.comparison, repeated.about.comparison, strict=True):
        assert (one.leaf_count, one.cross_validated) == (other.leaf_count, pytest.approx(other.cross_validated))


def test_one_fold_of_pure_noise_reports_chance():
    tables = [diagonal(seed, 5_000) | {"y": np.random.default_rng(seed).random(5_000) < 0.5} for seed in range(8)]
    trees = [auto(samples.from_arrays(**table)) for table in tables]

    assert np.mean([tree.about.scores.cross_validated["roc_auc"] for tree in trees]) == pytest.approx(0.5, abs=0.012)
    assert sum(("no_better_than_baseline", "y") in codes(tree) for tree in trees) >= 7


def test_a_few_groups_go_through_all_folds_however_many_rows_they_have():
    tree = auto(samples.from_arrays(**diagonal(5, 6_000), region=np.arange(6_000) % 40), group="region")

    assert tree.about.scores.folds == 5


def test_a_forced_test_stands_although_the_samples_lack_its_category():
    columns = diagonal(6, 6_000) | {"kind": (np.arange(6_000) == 0).astype(int)}
    tree = auto(samples.from_arrays(**columns), first_split={"feature": "kind", "groups": [["v0000"], ["v0001"]]})

    assert tree.nodes.weight[tree.nodes.children[:2]].tolist() == [5_999, 1]


def test_a_winner_that_outgrows_the_limit_gives_way_and_progress_only_rises():
    columns, shares = diagonal(7, 6_000), []
    table = samples.from_arrays(**columns | {"y": columns["x0"] + columns["x1"] * 0.37})
    tree = fit(table, TrainingOptions(target="y"), max_nodes=3_000, progress=shares.append)

    assert "min_leaf_count" not in auto(table).about.parameters
    assert tree.about.parameters["min_leaf_count"] >= 5
    assert shares == sorted(shares)


def test_a_sample_of_a_table_of_counts_keeps_its_proportions():
    table = samples.from_arrays(x=[0, 1, 0, 1], y=[0, 0, 1, 1], w=[4_000.0, 1_000.0, 2_000.0, 3_000.0])
    sample, _ = prepared(table, weight="w")
    rows = Subsamples(Folds(sample, 0), sample.weight)

    assert sorted(rows.of_size(100).weight) == [10, 20, 30, 40]
    assert [sorted(half.weight) for half in rows.halves()] == [[500, 1_000, 1_500, 2_000]] * 2


def test_the_halves_of_a_fold_share_no_case():
    sample, _ = prepared(samples.from_arrays(**diagonal(8, 600) | {"x0": np.arange(600.0) // 3}))
    folds = Folds(sample, 0, sample.cells(0).astype(np.uint64))
    first, second = (half.cells(0) for half in Subsamples(folds, folds.split(0)[1]).halves())

    assert (len(first), len(second)) == (60, 60)
    assert not set(first) & set(second)


@pytest.mark.parametrize("by_case", [False, True])
def test_a_bag_draws_its_share_of_the_training_rows_and_no_others(by_case):
    sample, _ = prepared(samples.from_arrays(**diagonal(9, 3_000) | {"x0": np.arange(3_000.0) // 3}))
    folds = Folds(sample, 0, sample.cells(0).astype(np.uint64) if by_case else None)
    training, held_out = folds.split(0)
    bags = np.array(list(islice(folds.bootstraps(training, np.random.default_rng(0), 0.25), 60)))

    assert bags.sum(axis=1).mean() == pytest.approx(2_400 / 4, rel=0.03)
    assert np.array_equal(bags.any(axis=0), held_out == 0)
