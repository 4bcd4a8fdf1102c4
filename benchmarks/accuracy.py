"""`auto` on the public datasets, beside the peers' recorded results on the same folds: row i is in fold i % 5."""

import argparse
import json
from statistics import mean, median

import numpy as np

from benchmarks.learners import THREADS
from benchmarks.peers import print_head, print_row
from gainwood.evaluate.scores import evaluate
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.tables.encode.stored import recode
from tests.support.shared import reference, shared_path
from tests.support.trees import dataset

N_FOLDS = 5
PEERS = {"j48": "J48", "sklearn_tuned": "tuned scikit-learn", "rpart_tuned": "tuned rpart", "ydf": "YDF"}


def cross_validate(name, **options):
    """Each fold's tree with its evaluation."""
    table, roles = dataset(name)
    folds = []
    for fold in range(N_FOLDS):
        held_out = np.arange(table.n_rows) % N_FOLDS == fold
        tree = fit(table.subset(np.flatnonzero(~held_out)), TrainingOptions(**roles, **options), threads=THREADS)
        rows = table.take(np.flatnonzero(held_out))
        scores = evaluate(tree, recode(rows, tree.columns, ()), recode(rows, [tree.about.target], ()).cells(0))
        folds.append((tree, scores))
    return folds


def pooled(folds, name, power=1):
    values, counts = zip(*((getattr(scores, name) ** power, scores.count) for _, scores in folds), strict=True)
    return np.average(values, weights=counts) ** (1 / power)


def leaves(folds):
    return mean(tree.leaf_count for tree, _ in folds)


def reported(folds, name):
    """What the trees said of themselves."""
    return mean(tree.about.scores.cross_validated[name] for tree, _ in folds)


def print_table(rows, decimals):
    for name, row in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
        print_row(name, *(f"{each:.{digits}f}" for each, digits in zip(row, decimals, strict=True)))


def ranking(seed):
    peers = {
        "sklearn_tuned": "tuned scikit-learn",
        "sklearn_12_leaves": "scikit-learn, 12 leaves",
        "forest": "its forest",
    }
    ours = ("`auto`", "`max_leaves=12`", "`cart`")
    print_head("ROC AUC", *ours, *peers.values(), "leaves", "tuned's leaves", "log loss", "reported − held out")
    rows = {}
    for name, entry in json.loads(shared_path("datasets/rare/index.json").read_text()).items():
        runs = [
            cross_validate(f"rare/{name}", seed=seed, **way) for way in ({}, {"max_leaves": 12}, {"algorithm": "cart"})
        ]
        areas, theirs = [mean(scores.roc_auc for _, scores in folds) for folds in runs], entry["peers"]
        sizes = leaves(runs[0]), theirs["sklearn_tuned"]["leaves"]
        gap = reported(runs[0], "roc_auc") - areas[0]
        rows[name] = [*areas, *(theirs[peer]["auc"] for peer in peers), *sizes, pooled(runs[0], "log_loss"), gap]
    print_table(rows, [3] * 6 + [1, 1, 3, 3])


def classification(names, seed):
    print_head(
        "accuracy", "`auto`", *PEERS.values(), "leaves", "J48's leaves", "ROC AUC", "log loss", "reported − held out"
    )
    rows = {}
    for name in names:
        folds, theirs = cross_validate(name, seed=seed), reference(name)["cv"]
        accuracies = [100 * pooled(folds, "accuracy"), *(100 * theirs[peer]["accuracy"] for peer in PEERS)]
        others = pooled(folds, "roc_auc"), pooled(folds, "log_loss"), 100 * reported(folds, "accuracy") - accuracies[0]
        rows[name] = [*accuracies, leaves(folds), theirs["j48"]["leaves"], *others]
    print_table(rows, [2] + [1] * 6 + [3, 3, 1])
    print(f"\nLeaves over J48's, at the median: {median(row[5] / row[6] for row in rows.values()):.2f}")
    print(f"Reported accuracy is {mean(abs(row[-1]) for row in rows.values()):.2f} points from held-out, either way.")


def regression(names, seed):
    print_head("dataset", "RMSE over tuned scikit-learn's", "leaves", "its leaves", "reported RMSE over held out")
    rows = {}
    for name in names:
        folds, theirs = cross_validate(name, seed=seed), reference(name)["cv"]["sklearn_tuned"]
        rmse = pooled(folds, "rmse", 2)
        rows[name] = [rmse / theirs["rmse"], leaves(folds), theirs["leaves"], reported(folds, "rmse") / rmse]
    print_table(rows, [3, 0, 0, 3])
    print(f"\nLeaves over scikit-learn's, at the median: {median(row[1] / row[2] for row in rows.values()):.2f}")


def costs(seed):
    print_head("credit_g; a bad loan costs 5, a refused good one 1", "cost", "saved against refusing all (700)")
    for algorithm in ("auto", "cart", "c4.5", "id3"):
        folds = cross_validate("credit_g", algorithm=algorithm, costs={"bad": {"good": 5}}, seed=seed)
        cost = sum(scores.cost * scores.count for _, scores in folds)
        print_row(algorithm, f"{cost:.0f}", f"{1 - cost / 700:.0%}")


def main():
    index = json.loads(shared_path("datasets/index.json").read_text())
    tasks = {
        name: entry["task"] for name, entry in index.items() if not entry.get("textbook") and not entry.get("large")
    }
    parts = {
        "ranking": ranking,
        "classification": lambda seed: classification([name for name in tasks if tasks[name] != "regression"], seed),
        "regression": lambda seed: regression([name for name in tasks if tasks[name] == "regression"], seed),
        "costs": costs,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for part in arguments.parts or parts:
        parts[part](arguments.seed)
