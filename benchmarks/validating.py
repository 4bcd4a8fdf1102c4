"""How often the AUC's interval holds the true area, and how long an evaluation and a report of many rows take."""

import argparse
import time
from dataclasses import replace

import numpy as np
from scipy.stats import norm

from gainwood.evaluate.intervals import roc_auc_interval
from gainwood.evaluate.labelled import dividing_columns, evaluate_table, score_table
from gainwood.report.document import to_report
from gainwood.report.subject import Subject, Trial
from gainwood.tree.report import Origin
from tests.evaluate.support import answered
from tests.learn import samples
from tests.support.trees import train

EDGES = [-np.inf, 0, 0.8, 1.6, 2.4, np.inf]  # Scores are cut into five, as a small tree would.


def plain_delong(p, y):
    won = (np.sign(p[y][:, None] - p[~y]) + 1) / 2
    variance = won.mean(axis=1).var(ddof=1) / y.sum() + won.mean(axis=0).var(ddof=1) / (~y).sum()
    return won.mean() + np.array([-1.96, 1.96]) * np.sqrt(variance)


def coverage(n_trials):
    random = np.random.default_rng(0)
    print("| positive rows | other rows | rows to a group | true AUC | ours | plain DeLong | width against it |")
    print("| --- " * 7 + "|")
    for n_positive, n_negative, size, separation in [
        (300, 700, 1, 1.2),
        (30, 300, 1, 1),
        (10, 200, 1, 1),
        (3, 200, 1, 1),
        (30, 300, 1, 2.9),
        (100, 500, 1, 3.3),
        (180, 420, 6, 1),
    ]:
        y = np.arange(n_positive + n_negative) < n_positive
        groups, found = np.arange(len(y)) // size, []
        positives, negatives = (np.diff(norm.cdf(EDGES, mean)) for mean in (separation, 0))
        truth = positives @ (negatives.cumsum() - negatives / 2)
        for _ in range(n_trials):
            noise = 0.8 * random.normal(size=len(y))[groups] + 0.6 * random.normal(size=len(y))
            p = np.digitize(noise + separation * y, EDGES) / len(EDGES)
            found.append([roc_auc_interval(answered(p, y, cases=groups if size > 1 else None)), plain_delong(p, y)])
        low, high = np.array(found).T
        (ours, plain), widths = ((low <= truth) & (truth <= high)).mean(axis=1), (high - low).mean(axis=1)
        shape = f"{n_positive} | {n_negative} | {size} | {truth:.2f}"
        print(f"| {shape} | {ours:.0%} | {plain:.0%} | {widths[0] / widths[1]:.2f} |")


def cpu_seconds(work, *arguments, **options):
    started = time.process_time()
    work(*arguments, **options)
    return f"{time.process_time() - started:.2f}"


def report(tree, table):
    scored = score_table(tree, table)
    by = dividing_columns(scored, table, ["x4"], None)
    return to_report(Subject(tree), Trial(scored, Origin(None, None, table.n_rows), by=by))


def speed(n_rows):
    print(f"\n| CPU seconds for {n_rows:,} rows | leaves | evaluation | with `by` | with `group` | report with `by` |")
    print("| --- " * 6 + "|")
    for name, n_classes, options in [
        ("Two classes", 2, {"max_leaves": 12}),
        ("Two classes, unpruned", 2, {}),
        ("Two classes, C4.5 with missing values", 2, {"algorithm": "c4.5", "pruning": None, "min_leaf_count": 200}),
        ("Ten classes", 10, {"max_leaves": 100}),
        ("Regression", 0, {"max_leaves": 100}),
        ("A forest of 10", 2, {"algorithm": "forest", "pruning": None, "tree_count": 10, "min_leaf_count": 20}),
    ]:
        arrays = samples.arrays(0, n_rows + 100_000, n_classes=n_classes, missing=0.05)
        table = samples.from_arrays(**arrays, customer=(np.arange(n_rows + 100_000) // 3).astype(float))
        tree = train(table.subset(np.arange(100_000)), ignore=["customer"], **options)
        tree, later = (
            replace(tree, about=replace(tree.about, warnings=[])),
            table.take(np.arange(100_000, table.n_rows)),
        )
        evaluate_table(tree, later.take(np.arange(1_000)))  # Loads the kernels.
        times = [cpu_seconds(evaluate_table, tree, later, **each) for each in ({}, {"by": "x4"}, {"group": "customer"})]
        times.append("" if name.startswith("A forest") else cpu_seconds(report, tree, later))
        print(f"| {name} | {tree.leaf_count:,} | {' | '.join(times)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2_000)
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    coverage(arguments.trials)
    speed(arguments.rows)


if __name__ == "__main__":
    main()
