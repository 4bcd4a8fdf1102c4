"""Forests of 100 trees beside scikit-learn's and YDF's, each with its defaults and all cores, run in turn.

Every fifth row is held out for the scores. Batch prediction is timed on all rows. By default YDF stops at depth 16
and at leaves of 5 rows, so it is also timed on whole trees, which the other two grow. Last, a service
with default settings answers one row at a time from the forest of the floats.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
import pyarrow as pa

from benchmarks.learners import THREADS, Learners
from benchmarks.load import as_arrow, hammer
from benchmarks.peers import print_head, print_row
from benchmarks.usage import measured
from benchmarks.workloads import Workload
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.learn.warm import compile_kernels
from gainwood.tables.encode.stored import recode
from gainwood.tree.forest.predict import predict_forest
from gainwood.tree.forest.stored import pack_forest
from tests.support.service import Service
from tests.support.shared import SHARED
from tests.support.trees import dataset

FLOATS = Workload("continuous", 62_500)  # 50,000 to train on.
FLOATS_NAME = "20 floats"
MOST_ROWS = 62_500  # A larger table is thinned evenly, since the peers would take minutes.
MOST_ROWS_FOR_ALL_FOLDS = 2_000  # Few held-out rows give a noisy score, so each fifth has its turn.
N_FOLDS = 5
PEERS = "sklearn", "ydf", "ydf_whole"


def tables(pattern):
    index = json.loads((SHARED / "datasets/index.json").read_text()) if SHARED.exists() else {}
    for name in [*(name for name, entry in index.items() if not entry.get("textbook")), FLOATS_NAME]:
        if re.search(pattern, name):
            table, roles = dataset(name) if name in index else FLOATS.load()
            yield name, table.subset(np.arange(0, table.n_rows, -(-table.n_rows // MOST_ROWS))), roles


def race(learners, table, roles, fold, classes):
    """Ours and each peer's seconds to train and to predict, stored bytes, and accuracy or squared error."""
    held_out = np.arange(table.n_rows) % N_FOLDS == fold
    training = table.subset(np.flatnonzero(~held_out))
    options = TrainingOptions(**roles, algorithm="forest")
    forest, seconds, _ = measured(lambda: fit(training, options, threads=THREADS), pause=0.02)
    rows, target = recode(table, forest.columns, ()), recode(table, [forest.about.target], ()).cells(0)
    predictions, predicting, _ = measured(lambda: predict_forest(forest, rows), pause=0)
    scores = predictions.decisions == target if classes else (predictions.answers[:, 0] - target) ** 2
    ours = [seconds, predicting, sum(map(len, pack_forest(forest))), scores[held_out].mean()]
    return [ours, *(learners.ask("forest", peer, fold, classes) for peer in PEERS)]


def serve_one_row():
    table, roles = FLOATS.load()
    cells = pa.table({column.name: table.cells(index) for index, column in enumerate(table.columns)})
    training, row = cells[: table.n_rows * (N_FOLDS - 1) // N_FOLDS], cells[-1:].drop_columns("y").to_pylist()
    with tempfile.TemporaryDirectory(prefix="gainwood-forest-") as directory:
        service = Service(directory, niceness=None).launch()
        try:
            service.wait_until_ready()
            forest = service.train(as_arrow(training), target=roles["target"], algorithm="forest")
            body = json.dumps({"tree": forest["id"], "rows": row}).encode()
            request = Path(directory), service.process, f"{service.url}/predict", body, "application/json"
            hammer(*request, seconds=2)  # So that every serving process has loaded the forest.
            run = hammer(*request, seconds=3, connections=1)
        finally:
            service.stop()
    print_head("one row over HTTP", "p50 ms", "p99 ms", "server CPU µs")
    print_row(
        f"{forest['node_count']:,} nodes", f"{run.p50_ms:.2f}", f"{run.p99_ms:.2f}", f"{run.cpu_microseconds:.0f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="only the tables whose names match")
    arguments = parser.parse_args()
    compile_kernels()
    ratios, leads, errors = [], [], []
    with Learners() as learners:
        print("A ratio is the peer's figure over ours. A score is accuracy in %, or RMSE.")
        training = "training: scikit-learn", "YDF", "YDF, whole trees", "the fastest", "the faster with whole trees"
        others = "prediction: scikit-learn", "size: its pickle", "score", "scikit-learn's", "YDF's"
        print_head("table", "training rows", "seconds", *training, *others)
        for name, table, roles in tables(arguments.only):
            learners.load(table, roles)
            classes = roles.get("task") != "regression"
            folds = range(N_FOLDS if table.n_rows <= MOST_ROWS_FOR_ALL_FOLDS else 1)
            runs = np.array([race(learners, table, roles, fold, classes) for fold in folds])
            costs, scores = np.median(runs[:, :, :3], axis=0), runs[:, :3, 3].mean(axis=0)
            (sklearn, *sklearn_others), (ydf, *_), (whole, *_) = costs[1:] / costs[0]
            ratios.append([sklearn, ydf, whole, min(sklearn, ydf, whole), min(sklearn, whole), *sklearn_others])
            scores = 100 * scores if classes else np.sqrt(scores)
            leads += [scores[0] - scores[1]] * classes
            errors += [scores[0] / scores[1]] * (not classes)
            cells = *(f"{ratio:.1f}×" for ratio in ratios[-1]), *(f"{score:,.5g}" for score in scores)
            print_row(name, f"{table.n_rows * (N_FOLDS - 1) // N_FOLDS:,}", f"{costs[0, 0]:.3f}", *cells)
    for name, summary in (("geometric mean", geometric_mean), ("least", min)):
        print_row(name, "", "", *(f"{summary(column):.1f}×" for column in zip(*ratios, strict=True)), "", "", "")
    if leads:
        print(f"\nAccuracy is on average {mean(leads):+.2f} points from scikit-learn's.")
    if errors:
        print(f"RMSE is {geometric_mean(errors):.3f} times scikit-learn's (geometric mean).")
    if re.search(arguments.only, FLOATS_NAME):
        serve_one_row()
