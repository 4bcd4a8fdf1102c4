"""`auto` on the public datasets, beside the peers' recorded results on the same folds: row i is in fold i % 5."""

import argparse
import json
import statistics

import numpy as np

from benchmarks.learners import THREADS
from benchmarks.peers import print_head, print_row
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.tables.encode.stored import recode
from gainwood.tree.scores import evaluate
from tests.support.shared import reference, shared_path
from tests.support.trees import dataset

N_FOLDS = 5
PEERS = {"j48": "J48", "sklearn_tuned": "tuned scikit-learn", "rpart_tuned": "tuned rpart", "ydf": "YDF"}


def cross_validate(name, **options):
    """Each fold's tree with its evaluation."""
    table, roles = dataset(name)
    for fold in range(N_FOLDS):
        held_out = np.arange(table.n_rows) % N_FOLDS == fold
        tree = fit(table.subset(np.flatnonzero(~held_out)), TrainingOptions(**roles, **options), threads=THREADS)
        rows = table.take(np.flatnonzero(held_out))
        yield tree, evaluate(tree, recode(rows, tree.columns, ()), recode(rows, [tree.about.target], ()).cells(0))


def pooled(folds, score):
    return np.average([score(scores) for _, scores in folds], weights=[scores.count for _, scores in folds])


def classification(names, seed):
    print_head("dataset", "`auto`", *PEERS.values(), "leaves", "J48's leaves")
    rows = []
    for name in names:
        folds, theirs = list(cross_validate(name, seed=seed)), reference(name)["cv"]
        accuracies = [pooled(folds, lambda scores: scores.accuracy), *(theirs[peer]["accuracy"] for peer in PEERS)]
        n_leaves = statistics.mean(tree.leaf_count for tree, _ in folds)
        rows.append([*(100 * each for each in accuracies), n_leaves, theirs["j48"]["leaves"]])
        print_row(name, *(f"{each:.1f}" for each in rows[-1]))
    print_row("mean", *(f"{each:.2f}" for each in np.mean(rows, axis=0)))


def regression(names, seed):
    print_head("dataset", "RMSE", "of tuned scikit-learn's", "leaves", "its leaves")
    ratios = []
    for name in names:
        folds, theirs = list(cross_validate(name, seed=seed)), reference(name)["cv"]["sklearn_tuned"]
        rmse = pooled(folds, lambda scores: scores.rmse**2) ** 0.5
        ratios.append(rmse / theirs["rmse"])
        n_leaves = statistics.mean(tree.leaf_count for tree, _ in folds)
        print_row(name, f"{rmse:.5g}", f"{ratios[-1]:.3f}", f"{n_leaves:.0f}", f"{theirs['leaves']:.0f}")
    print_row("mean", "", f"{statistics.mean(ratios):.3f}", "", "")


def costs(seed):
    print_head("credit_g; a bad loan costs 5, a refused good one 1", "cost", "saved against refusing all (700)")
    for algorithm in ("auto", "cart", "c4.5", "id3"):
        folds = cross_validate("credit_g", algorithm=algorithm, costs={"bad": {"good": 5}}, seed=seed)
        cost = sum(scores.cost * scores.count for _, scores in folds)
        print_row(algorithm, f"{cost:.0f}", f"{1 - cost / 700:.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    index = json.loads(shared_path("datasets/index.json").read_text())
    tasks = {
        name: entry["task"] for name, entry in index.items() if not entry.get("textbook") and not entry.get("large")
    }
    classification([name for name, task in tasks.items() if task == "classification"], seed)
    regression([name for name, task in tasks.items() if task == "regression"], seed)
    costs(seed)
