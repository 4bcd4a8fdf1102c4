"""The forest in `auto`'s comparison."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import cross_val_score

from gainwood.learn.select import auto, comparison
from tests.learn import samples
from tests.support.trees import train


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("options", [{}, {"min_leaf_count": 2}], ids=["distilled", "its own"])
def test_the_forest_scores_as_scikit_learns_does_in_cross_validation(n_classes, options):
    table, x, y = samples.numeric(1, 800, n_classes)
    *trees, forest = train(table, algorithm="auto", pruning=None, **options).about.comparison
    peer = (RandomForestClassifier if n_classes else RandomForestRegressor)(32, random_state=0)

    assert (forest.algorithm, forest.chosen, forest.folds) == ("forest", False, trees[0].folds)
    assert forest.cross_validated.keys() == trees[0].cross_validated.keys()
    assert forest.cross_validated["accuracy" if n_classes else "r2"] == pytest.approx(
        cross_val_score(peer, x, y).mean(), abs=0.04
    )
    assert train(table, algorithm="forest", **forest.parameters).tree_count == forest.parameters["tree_count"]


def test_a_large_table_gets_a_small_forest_that_has_not_seen_the_held_out_rows(monkeypatch):
    monkeypatch.setattr(auto, "_MOST_CELLS_DISTILLED", 0)
    monkeypatch.setattr(comparison, "_MOST_CELLS_FOR_THE_USUAL_FOREST", 0)
    random = np.random.default_rng(2)
    table = samples.from_arrays(a=random.random(600), b=random.random(600), y=random.integers(3, size=600))
    forest = train(table, algorithm="auto", pruning=None).about.comparison[-1]

    assert forest.parameters["tree_count"] == 8
    assert forest.cross_validated["accuracy"] == pytest.approx(1 / 3, abs=0.06)


@pytest.mark.parametrize("options", [{}, {"pruning": "cost_complexity"}], ids=["teacher", "its own"])
def test_the_forest_has_the_winners_folds_although_methods_drop_out(options):
    x = np.random.default_rng(3).integers(2, size=(12, 2_500)) * 1.0
    y = (x[0] + x[1] + x[2] + x[3] + (np.random.default_rng(4).random(2_500) < 0.05)) % 2 > 0
    table = samples.from_arrays(**{f"x{at}": cells for at, cells in enumerate(x)}, y=y)
    *trees, forest = train(table, algorithm="auto", **{"pruning": None} | options).about.comparison

    assert min(entry.folds for entry in trees) < 5
    assert forest.folds == next(entry.folds for entry in trees if entry.chosen) == 5


@pytest.mark.parametrize(("n_rarer", "tree_counts"), [(60, {32, 48}), (900, {12, 16})])
def test_a_folds_forest_keeps_its_size_where_one_class_has_few_rows(n_rarer, tree_counts):
    x = np.random.default_rng(5).normal(size=(3, 2_000))
    risk = x.sum(axis=0)
    table = samples.from_arrays(a=x[0], b=x[1], y=risk > np.sort(risk)[-n_rarer - 1])
    forest = train(table, algorithm="auto", pruning=None).about.comparison[-1]

    assert forest.parameters["tree_count"] in tree_counts
