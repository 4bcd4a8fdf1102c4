"""A quick version of `python -m benchmarks drift`."""

import numpy as np

from benchmarks.drift import trial
from tests.explain.drift.reports import after, drifted
from tests.support.trees import dataset, train

TABLES = ("diabetes", "credit_g", "soybean", "segment", "hypothyroid", "abalone", "car", "autos")


def test_false_alarms_are_rare_and_half_a_standard_deviation_is_named_first():
    trials = [trial(name, seed) for name in TABLES for seed in range(1001, 1006)]

    assert np.mean([each.false_alarm for each in trials]) <= 0.05
    shifted = [each.named_first for each in trials if each.n_live_rows == 500 and each.named_first is not None]
    assert np.mean(shifted) >= 0.9


def test_held_out_rows_of_diabetes_drift_only_once_pres_is_raised():
    table, roles = dataset("diabetes")
    is_held_out = np.arange(table.n_rows) % 4 == 0
    tree = train(table.subset(np.flatnonzero(~is_held_out)), **roles, algorithm="c4.5", pruning="error_based")
    rows = table.take(np.flatnonzero(is_held_out))

    before = after(tree, rows)
    rows.cells([column.name for column in table.columns].index("pres"))[:] += 30

    assert (before["drifted"], len(before["columns"])) == (False, 8)
    assert drifted(reply := after(tree, rows)) == [reply["columns"][0]["name"]] == ["pres"]
