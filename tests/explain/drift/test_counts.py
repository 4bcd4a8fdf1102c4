import numpy as np
import pytest

from gainwood.explain.drift.counts import ROWS_BINNED_IN_FULL, count_table, counters_of
from gainwood.tables.table import Table
from gainwood.tree.predict import predict
from tests.explain.drift.reports import as_released, by_name, counts_of, drifted, report
from tests.support.trees import encode, train

TABLE = {"c": list("pq" * 50), "x": list(range(1, 101)), "y": list("a" * 50 + "b" * 50)}


def test_counts_keep_their_stored_places():
    tree = train(TABLE)
    rows = [{"x": 0, "c": "q"}, {"x": 10, "c": None}, {"x": 10.5, "c": "new"}, {"x": 101, "c": "q"}]

    counts = counts_of(tree, rows) + counts_of(tree, [{"x": 100}])

    nodes, missing, unseen, binned, sent_missing, out_of_range = [0, 3, 2], [0, 2], [0, 1], [5, 5], [0, 1], [2, 0]
    bins = [1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 1, 1], [0, 2]
    assert counts.tolist() == [*nodes, *missing, *unseen, *binned, *sent_missing, *out_of_range, *bins[0], *bins[1]]


def test_counts_that_version_0_1_0_stored_are_read_beside_new_ones():
    tree = as_released(train(TABLE))
    old = counters_of(tree).zeros()
    old[:7] = [0, 50, 50, 40, 0, 0, 30]  # By node; missing x and c; unseen x and c.

    alone = by_name(report(tree, old))
    both = by_name(report(tree, old + counts_of(tree, [{"x": 500, "c": "p"}] * 50 + [{"x": 5, "c": "p"}] * 50)))

    assert [alone["x"][name] for name in ("drifted", "missing_rate", "out_of_range_rate")] == [True, 0.4, None]
    assert [alone["c"][name] for name in ("drifted", "unseen_rate")] == [True, 0.3]
    assert [both["x"][name] for name in ("row_count", "missing_rate", "out_of_range_rate")] == [200, 0.2, 0.5]


@pytest.mark.parametrize("batch", [7, 1000, 200_000])
def test_heavy_traffic_is_binned_by_a_fair_sample_and_otherwise_counted_exactly(batch):
    tree = train(TABLE)
    counters, x = counters_of(tree), np.tile(np.arange(1.0, 101), 2000)  # Any fixed stride would miss half of these.
    x[12_345], x[54_321] = np.nan, 1e6
    counts, table = counters.zeros(), Table.of(tree.columns, [np.arange(len(x)) % 2, x], len(x))
    nodes = predict(tree, table).node_ids

    for start in range(0, len(x), batch):
        counters.add(counts, nodes[start : start + batch], table.take(np.arange(start, min(start + batch, len(x)))))

    reply, (n_rows, n_effective) = report(tree, counts), counters.binned(counts)
    assert n_rows == 200_000 > 5 * n_effective > 3 * ROWS_BINNED_IN_FULL
    assert (drifted(reply), max(column["psi"] for column in reply["columns"]) < 0.005) == ([], True)
    assert [by_name(reply)["x"][name] for name in ("missing_rate", "out_of_range_rate")] == [1 / 200_000] * 2


def test_a_row_of_several_copies_counts_as_that_many_rows():
    tree, rows = train(TABLE), [{"x": 3, "c": "p"}, {"x": 70, "c": None}, {"x": 900, "c": "q"}]
    table = encode(tree, rows)

    counts = count_table(tree, predict(tree, table).node_ids, table, np.array([5, 14, 0]))

    assert counts.tolist() == counts_of(tree, [rows[0]] * 5 + [rows[1]] * 14).tolist()
