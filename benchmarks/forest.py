"""Forests of 100 trees beside scikit-learn's and YDF's, each with its defaults and all cores, run in turn.

Every fifth row is held out for the scores. Batch prediction is timed on all rows.
"""

import argparse
import json
import re
from statistics import geometric_mean, mean, median

import numpy as np

from benchmarks.learners import THREADS, Learners
from benchmarks.peers import print_head, print_row
from benchmarks.usage import measured
from benchmarks.workloads import Workload
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.learn.warm import compile_kernels
from gainwood.tables.encode.stored import recode
from gainwood.tree.forest.predict import predict_forest
from gainwood.tree.forest.stored import pack_forest
from tests.support.shared import SHARED
from tests.support.trees import dataset

FLOATS = Workload("continuous", 62_500)  # 50,000 to train on.
MOST_ROWS = 62_500  # A larger table is thinned evenly, since the peers would take minutes.
MOST_ROWS_FOR_ALL_FOLDS = 2_000  # Few held-out rows give a noisy score, so each fifth has its turn.
N_FOLDS = 5


def tables(pattern):
    index = json.loads((SHARED / "datasets/index.json").read_text()) if SHARED.exists() else {}
    for name in [*(name for name, entry in index.items() if not entry.get("textbook")), "20 floats"]:
        if re.search(pattern, name):
            table, roles = dataset(name) if name in index else FLOATS.load()
            yield name, table.subset(np.arange(0, table.n_rows, -(-table.n_rows // MOST_ROWS))), roles


def race(learners, table, roles, fold):
    """By learner: seconds to train, seconds to predict, stored bytes, and the held-out rows' hits or squared errors."""
    held_out = np.arange(table.n_rows) % N_FOLDS == fold
    training = table.subset(np.flatnonzero(~held_out))
    options = TrainingOptions(**roles, algorithm="forest")
    forest, seconds, _ = measured(lambda: fit(training, options, threads=THREADS), pause=0.02)
    rows, target = recode(table, forest.columns, ()), recode(table, [forest.about.target], ()).cells(0)
    predictions, predicting, _ = measured(lambda: predict_forest(forest, rows), pause=0)
    scores = predictions.decisions == target if forest.classes else (predictions.answers[:, 0] - target) ** 2
    ours = [seconds, predicting, sum(map(len, pack_forest(forest))), scores[held_out].mean()]
    theirs = {peer: learners.ask("forest", peer, fold, bool(forest.classes)) for peer in ("sklearn", "ydf")}
    return theirs | {"ours": ours}, bool(forest.classes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="only the tables whose names match")
    arguments = parser.parse_args()
    compile_kernels()
    speeds, leads, errors = [], [], []
    with Learners() as learners:
        print("Training, prediction and size are the peer's figure over ours. A score is accuracy in %, or RMSE.")
        speed_heads = "training: scikit-learn", "YDF", "the faster", "prediction: scikit-learn", "size: its pickle"
        print_head("table", "training rows", "seconds", *speed_heads, "score", "scikit-learn's", "YDF's")
        for name, table, roles in tables(arguments.only):
            learners.load(table, roles)
            folds = range(N_FOLDS if table.n_rows <= MOST_ROWS_FOR_ALL_FOLDS else 1)
            runs, (classes, *_) = zip(*(race(learners, table, roles, fold) for fold in folds), strict=True)
            ours, sklearn, ydf = (np.array([run[who] for run in runs]) for who in ("ours", "sklearn", "ydf"))
            scores = [100 * own[:, 3].mean() if classes else own[:, 3].mean() ** 0.5 for own in (ours, sklearn, ydf)]
            over_sklearn, over_ydf = (
                np.median(own[:, :3], axis=0) / np.median(ours[:, :3], axis=0) for own in (sklearn, ydf)
            )
            speeds.append([over_sklearn[0], over_ydf[0], min(over_sklearn[0], over_ydf[0]), *over_sklearn[1:]])
            leads += [scores[0] - scores[1]] * classes
            errors += [scores[0] / scores[1]] * (not classes)
            cells = *(f"{ratio:.1f}×" for ratio in speeds[-1]), *(f"{score:,.4g}" for score in scores)
            print_row(name, f"{table.n_rows * (N_FOLDS - 1) // N_FOLDS:,}", f"{median(ours[:, 0]):.3f}", *cells)
    for name, summary in (("geometric mean", geometric_mean), ("least", min)):
        print_row(name, "", "", *(f"{summary(column):.1f}×" for column in zip(*speeds, strict=True)), "", "", "")
    if leads:
        print(f"\nAccuracy is on average {mean(leads):+.2f} points from scikit-learn's.")
    if errors:
        print(f"RMSE is {geometric_mean(errors):.3f} times scikit-learn's (geometric mean).")
