"""Labels for a million rows in memory, beside scikit-learn and onnxruntime on a tree grown from the same rows."""

import statistics

import numpy as np

from benchmarks.learners import Learners
from benchmarks.peers import print_head, print_row
from benchmarks.training import train
from benchmarks.usage import measured
from benchmarks.workloads import Workload
from gainwood.tables.encode.stored import recode
from gainwood.tree.predict import predict

N_TRAINING_ROWS, N_RUNS = 50_000, 7
PEERS = ("scikit-learn", "onnxruntime")


def compare(learners, table, roles, depth):
    tree, _ = train(table.subset(np.arange(N_TRAINING_ROWS)), roles, algorithm="cart", pruning="none", max_depth=depth)
    rows = recode(table, tree.columns, ())
    learners.ask("prepare_to_predict", depth, N_TRAINING_ROWS)
    runs = [
        (measured(lambda: predict(tree, rows).decisions)[1], *(learners.ask("predict", peer) for peer in PEERS))
        for _ in range(N_RUNS)
    ]
    ours, *theirs = map(statistics.median, zip(*runs, strict=True))
    print_row(depth or "any", f"{tree.leaf_count:,}", f"{1000 * ours:.1f}", *(f"{each / ours:.1f}×" for each in theirs))


def main():
    table, roles = Workload("continuous", 1_000_000).load()
    with Learners() as learners:
        learners.load(table, roles)
        print_head("depth", "leaves", "ms", *PEERS)
        for depth in (8, None):
            compare(learners, table, roles, depth)
