"""The time of the default training: against one unpruned CART fit, and against scikit-learn's grid search.

Every learner trains on four fifths of a table, and is scored on the rest: row i is held out if i % 5 is 0.
"""

import argparse
import json
import re
import statistics
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.learners import THREADS
from benchmarks.peers import print_head, print_row
from benchmarks.usage import measured
from benchmarks.workloads import as_arrays
from gainwood.evaluate.scores import evaluate
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.learn.warm import compile_kernels
from gainwood.tables.encode.stored import recode
from tests.learn.samples import from_arrays
from tests.support.shared import SHARED, shared_path
from tests.support.trees import dataset

ALPHAS = np.array([0, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03])
UNPRUNED = {"algorithm": "cart", "pruning": "none"}
FEWEST_PUBLIC_ROWS = 1_000
KINDS = ["noisy", "noise-free", "rare class", "mixed, missing", "six leaves", "regression", "noise-free regression"]
SYNTHETIC = [("noisy", 50_000), *((kind, 500_000) for kind in KINDS), ("noisy", 2_000_000)]


def synthetic(kind, n_training_rows):
    """Ten columns, of which five matter."""
    random, n_rows = np.random.default_rng(0), n_training_rows * 5 // 4
    x, noise = random.normal(size=(10, n_rows)), random.normal(0, 0.7, n_rows)
    signal = random.normal(size=5) @ x[:5] + x[0] * x[1] + noise * ("noise-free" not in kind)
    y = signal if "regression" in kind else signal > 0
    if kind == "rare class":
        y = signal + noise > np.quantile(signal + noise, 0.98)
    if kind == "six leaves":
        y = np.where(x[0] > 0, (x[1] > 0.5) | (x[2] < 0), (x[3] < -0.3) & (x[4] > 0))
    columns = list(x)
    if kind == "mixed, missing":
        columns[0::3] = [random.permutation(12)[np.clip(2.5 * cells + 6, 0, 11).astype(int)] for cells in x[0::3]]
        columns[1::3] = [np.where(random.random(n_rows) < 0.1, np.nan, (3 * cells).round()) for cells in x[1::3]]
    return from_arrays(**{f"x{at}": cells for at, cells in enumerate(columns)}, y=y), {"target": "y"}


def held_out_of(table):
    return np.arange(table.n_rows) % 5 == 0


def timed(table, roles, ways, n_runs):
    """By way: the median seconds with all threads and with one, and the tree. The ways run in turn."""
    training, trees = table.subset(np.flatnonzero(~held_out_of(table))), {}
    seconds = np.zeros((len(ways), 2, n_runs))
    for run, way, alone in np.ndindex(n_runs, len(ways), 2):
        work = partial(fit, training, TrainingOptions(**roles, **ways[way]), threads=1 if alone else THREADS)
        trees[way], seconds[way, alone, run], _ = measured(work, 0)
    return list(zip(np.median(seconds, axis=2), trees.values(), strict=True))


def metric_of(tree):
    return {0: "rmse", 2: "roc_auc"}.get(len(tree.classes), "accuracy")


def score_of(tree, table):
    rows = table.take(np.flatnonzero(held_out_of(table)))
    scores = evaluate(tree, recode(rows, tree.columns, ()), recode(rows, [tree.about.target], ()).cells(0))
    return getattr(scores, metric_of(tree))


def grid_search(table, roles, metric):
    """Its seconds and its score. Categories are one-hot before the clock starts, and it has one thread."""
    arrays, held_out = as_arrays(table, roles), held_out_of(table)
    x = np.column_stack(
        [
            cells[:, None] == np.unique(cells[~np.isnan(cells)]) if is_categorical else cells
            for cells, is_categorical in zip(arrays["x"].T, arrays["categorical"], strict=True)
        ]
    ).astype(np.float32)
    y = arrays["y"] if metric == "rmse" else np.unique(arrays["y"], return_inverse=True)[1]
    learner, unit = (DecisionTreeRegressor, y.var()) if metric == "rmse" else (DecisionTreeClassifier, 1.0)
    search = GridSearchCV(learner(random_state=0), {"ccp_alpha": ALPHAS * unit}, cv=3)
    seconds = measured(partial(search.fit, x[~held_out], y[~held_out]), 0)[1]
    x, y = x[held_out], y[held_out]
    if metric == "roc_auc":
        return seconds, roc_auc_score(y, search.predict_proba(x)[:, 1])
    return seconds, root_mean_squared_error(y, search.predict(x)) if metric == "rmse" else search.score(x, y)


def times(ratios):
    return [f"{ratio:.1f}×" for ratio in ratios]


def against_one_fit(tables, n_runs):
    print(f"\n`auto` on {THREADS} threads. A ratio is its time over that of one unpruned CART fit, so less is better.")
    scores = "metric", "held out", "reported", "CART's held out"
    print_head("table", "seconds", "CART's", "ratio", "ratio, one thread", "leaves", *scores)
    for name, load in tables.items():
        table, roles = load()
        (ours, tree), (plain, unpruned) = timed(table, roles, [{}, UNPRUNED], n_runs)
        figures = score_of(tree, table), tree.about.scores.cross_validated[metric_of(tree)], score_of(unpruned, table)
        seconds, scores = (f"{each[0]:.2f}" for each in (ours, plain)), (f"{each:.4f}" for each in figures)
        print_row(name, *seconds, *times(ours / plain), f"{tree.leaf_count:,}", metric_of(tree), *scores)


def against_grid_search(names, n_runs):
    print(f"\n`auto` on {THREADS} threads. A ratio is the grid search's time over its time, so more is better.")
    print_head("table", "rows", "seconds", "the search's", "ratio", "ratio, one thread", "metric", "held out", "its")
    ratios = []
    for name in names:
        table, roles = dataset(name)
        ((ours, tree),) = timed(table, roles, [{}], n_runs)
        theirs, their_score = grid_search(table, roles, metric_of(tree))
        ratios.append(theirs / ours)
        scores = (f"{each:.4g}" for each in (score_of(tree, table), their_score))
        n_rows = f"{np.count_nonzero(~held_out_of(table)):,}"
        print_row(name, n_rows, f"{ours[0]:.2f}", f"{theirs:.2f}", *times(ratios[-1]), metric_of(tree), *scores)
    print_row("geometric mean", "", "", "", *times(map(statistics.geometric_mean, np.transpose(ratios))), "", "", "")


def public_tables():
    """Those that have a recorded grid search. `flights` has none: one-hot, it would have 4,000 columns."""
    index, rare = (json.loads(shared_path(f"datasets/{folder}index.json").read_text()) for folder in ("", "rare/"))
    entries = index | {f"rare/{name}": entry for name, entry in rare.items()}
    return [name for name, entry in entries.items() if entry["rows"] >= FEWEST_PUBLIC_ROWS and not entry.get("large")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="only the tables whose names match")
    parser.add_argument("--runs", type=int, help="of which the median is taken; by default 1 if large, or else 3")
    arguments = parser.parse_args()
    large = {f"{n_rows:,} × 10 {kind}": partial(synthetic, kind, n_rows) for kind, n_rows in SYNTHETIC}
    large |= {"flights": partial(dataset, "flights")} if SHARED.exists() else {}
    names = [*large, *(public_tables() if SHARED.exists() else [])]
    if not (chosen := [name for name in names if re.search(arguments.only, name)]):
        parser.error(f"--only matches none of: {'; '.join(names)}.")
    compile_kernels()
    if tables := {name: large[name] for name in chosen if name in large}:
        against_one_fit(tables, arguments.runs or 1)
    if public := [name for name in chosen if name not in large]:
        against_grid_search(public, arguments.runs or 3)
