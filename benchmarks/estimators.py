"""What gainwood.sklearn adds to the engine, and its `predict` beside scikit-learn's. All times are CPU time."""

import argparse
import resource
import statistics
import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.peers import print_head, print_row
from benchmarks.workloads import Workload, as_arrays
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.sklearn import ForestClassifier, GainwoodWarning, TreeClassifier

N_RUNS, N_TRAINING_ROWS = 7, 50_000
FITS = {
    "auto": {},
    "C4.5": {"algorithm": "c4.5"},
    "CART, unpruned": {"algorithm": "cart", "pruning": "none"},
}


def medians(*works, n_runs=N_RUNS, n_calls=1):
    """Seconds for one call of each. They take turns, so that a busy moment hits all alike."""

    def seconds(work):
        started = time.process_time()
        for _ in range(n_calls):
            work()
        return (time.process_time() - started) / n_calls

    runs = [list(map(seconds, works)) for _ in range(n_runs + 1)]
    return list(map(statistics.median, zip(*runs[1:], strict=True)))


def fitting():
    print_head("100,000 × 20", "method", "engine, ms", "pandas", "Polars")
    for kind in ("continuous", "mixed"):
        table, _ = Workload(kind, 100_000).load()
        columns = {
            column.name: np.array(column.categories)[table.cells(at)] if column.is_categorical else table.cells(at)
            for at, column in enumerate(table.columns)
        }
        for name, options in FITS.items():
            compare_fits(kind, name, table, [pd.DataFrame(columns), pl.DataFrame(columns)], options)


def compare_fits(kind, name, table, frames, options):
    engine, *ours = medians(
        lambda: fit(table, TrainingOptions(target="y", **options)),
        *(lambda frame=frame: TreeClassifier(**options).fit(frame, "y") for frame in frames),
        n_runs=N_RUNS if options else 3,
    )
    print_row(kind, name, f"{1000 * engine:,.0f}", *(f"{each / engine - 1:+z.0%}" for each in ours))


def predicting():
    arrays = as_arrays(*Workload("continuous", 1_000_000).load())
    x, y = arrays["x"], arrays["y"]
    unpruned = {"algorithm": "cart", "pruning": "none"}
    pairs = {
        "depth 8": (TreeClassifier(**unpruned, max_depth=8), DecisionTreeClassifier(max_depth=8)),
        "any depth": (TreeClassifier(**unpruned), DecisionTreeClassifier()),
        "20 trees": (ForestClassifier(tree_count=20), RandomForestClassifier(20)),
    }
    print_head("model", "rows", "type", "ms", "scikit-learn")
    for name, pair in pairs.items():
        models = [model.fit(x[:N_TRAINING_ROWS], y[:N_TRAINING_ROWS]) for model in pair]
        for n_rows in (1, 1000, 1_000_000):
            for dtype in ("float32", "float64"):
                compare_predictions(name, models, np.ascontiguousarray(x[-n_rows:], dtype))


def compare_predictions(name, models, rows):
    works = (lambda model=model: model.predict(rows) for model in models)
    ours, theirs = medians(*works, n_runs=3 if len(rows) > 1000 else N_RUNS, n_calls=1 if len(rows) > 1000 else 20)
    print_row(name, f"{len(rows):,}", rows.dtype, f"{1000 * ours:,.4g}", f"{theirs / ours:.1f}×")


def importing():
    def seconds(module):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, "-c", f"import {module}"], check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    modules = "sklearn", "gainwood.sklearn"
    theirs, ours = map(statistics.median, zip(*(map(seconds, modules) for _ in range(3)), strict=True))
    print_head("import", "seconds")
    print_row("sklearn", f"{theirs:.2f}")
    print_row("gainwood.sklearn, beyond that", f"{ours - theirs:.2f}")


def main():
    parts = {"fit": fitting, "predict": predicting, "import": importing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    warnings.simplefilter("ignore", GainwoodWarning)
    for part in [parts[only]] if only else parts.values():
        part()
