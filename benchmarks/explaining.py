"""Times contributions beside shap.TreeExplainer, one row's full explanation, and a diff, on trees of 1,000 leaves."""

import statistics
import time

import msgspec
import numpy as np
import shap

from gainwood.explain.diff.regions import diff
from gainwood.explain.rows.explanation import explain_rows
from gainwood.explain.rows.shapley import Attribution
from gainwood.explain.rows.types import ExplainOptions
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.tables.spec import Column
from gainwood.tables.table import Table, profiled
from gainwood.tree.nodes import LEAF, PRESENCE

N_LEAVES, N_FEATURES, N_TRAINING_ROWS, N_ROWS, N_RUNS = 1_000, 20, 50_000, 1_000, 5


def synthetic_tree(seed):
    """A CART tree, and some of its training rows. Their numbers survive shap's rounding to 32 bits."""
    random = np.random.default_rng(seed)
    x = random.integers(-5_000, 5_000, (N_FEATURES, N_TRAINING_ROWS)) / 2**11
    y = (x[:8] * x[8:16]).sum(axis=0) + x.sum(axis=0) + random.normal(size=N_TRAINING_ROWS) > 0
    specs = [*(Column(f"x{at}", "numeric") for at in range(N_FEATURES)), Column("y", "categorical", (False, True))]
    cells = [*x, y.astype(np.int32)]
    table = Table.of([profiled(*pair) for pair in zip(specs, cells, strict=True)], cells, N_TRAINING_ROWS)
    tree = fit(table, TrainingOptions(target="y", algorithm="cart", pruning="none", max_leaves=N_LEAVES))
    return tree, Table.of(tree.columns, list(x[:, :N_ROWS]), N_ROWS)


def shap_explainer(tree, output):
    """shap's explainer of the very same binary, numeric tree, for one column of its answers."""
    nodes = tree.nodes
    left, right = np.full((2, len(nodes.test)), -1)
    left[nodes.test != LEAF], right[nodes.test != LEAF] = nodes.children.reshape(-1, 2).T
    twin = {
        "children_left": left,
        "children_right": right,
        "children_default": np.where(nodes.missing_branch == 0, left, right),
        "features": nodes.feature,
        "thresholds": np.where(nodes.test == PRESENCE, np.inf, nodes.threshold),
        "values": nodes.answer[:, output, None].copy(),
        "node_sample_weight": nodes.weight.copy(),
    }
    return shap.TreeExplainer({"trees": [twin]})


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def time_contributions(tree, rows):
    attribution, explainer = Attribution(tree), shap_explainer(tree, 1)
    outputs, matrix = np.ones(N_ROWS, np.int32), rows.numbers.T.copy()
    works = (
        lambda: attribution.contributions(rows, outputs),
        lambda: explainer.shap_values(matrix, check_additivity=False),
    )
    gap = np.abs(works[0]() - works[1]()).max()
    runs = [[seconds(work) for work in works] for _ in range(N_RUNS)]
    ours, theirs = np.median(runs, axis=0) / N_ROWS * 1e6
    print(
        f"contributions    {ours:7.1f} µs a row; shap {theirs:.1f} µs; {theirs / ours:.1f}× (target 2×); gap {gap:.0e}"
    )


def time_explanation(tree, rows):
    def explain(row):
        return seconds(lambda: msgspec.json.encode(explain_rows(tree, "tree", row, ExplainOptions())))

    singles = [rows.take(np.array([row])) for row in range(N_ROWS)]
    explain(singles[0])
    median, slow = np.percentile([explain(row) for row in singles], [50, 99]) * 1e3
    print(f"full explanation {median:7.2f} ms a row; 99th percentile {slow:.2f} ms (target 5 ms)")


def time_diff(trees):
    count = diff(trees, ("tree", "other"))["region_count"]
    median = statistics.median(seconds(lambda: diff(trees, ("tree", "other"))) for _ in range(N_RUNS))
    print(f"diff             {median:7.2f} s for {count:,} regions (target 1 s)")


def main():
    (tree, rows), (other, _) = synthetic_tree(0), synthetic_tree(1)
    print(f"Trees of {tree.leaf_count:,} leaves on {N_FEATURES} numeric columns, one thread")
    time_contributions(tree, rows)
    time_explanation(tree, rows)
    time_diff((tree, other))


if __name__ == "__main__":
    main()
