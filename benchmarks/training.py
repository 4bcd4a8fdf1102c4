"""`fit_seconds` beside scikit-learn, YDF and one LightGBM or XGBoost tree, on the same cores, run in turn."""

import argparse
import statistics

import numpy as np

from benchmarks.learners import THREADS, Learners
from benchmarks.peers import print_head, print_row
from benchmarks.usage import measured
from benchmarks.workloads import Workload
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.learn.warm import compile_kernels

PEERS = {"sklearn": "scikit-learn", "ydf": "YDF", "lightgbm": "LightGBM", "xgboost": "XGBoost"}
FLOATS = Workload("continuous", 200_000)
SETS = {
    "quick": [FLOATS],
    "standard": [
        Workload("continuous", 1_000),
        Workload("continuous", 10_000),
        FLOATS,
        Workload("continuous", 200_000, 5),
        Workload("few-valued", 100_000),
        Workload("categorical", 100_000),
        Workload("mixed", 100_000, missing=True),
        Workload("continuous", 50_000, weighted=True),
        Workload("continuous", 50_000, n_classes=26),
        Workload("continuous", 50_000, n_classes=0),
        Workload("adult"),
        Workload("flights"),
    ],
    "large": [
        Workload("continuous", 10_000, 2_000),
        Workload("continuous", 1_000_000),
        Workload("few-valued", 1_000_000),
    ],
    "huge": [Workload("continuous", 10_000_000, 5)],
}
WAYS = {
    "ID3": {"algorithm": "id3"},
    "C4.5": {"algorithm": "c4.5"},
    "CART, cross-validated": {"algorithm": "cart"},
    "`auto`": {},
}
N_RUNS = 3
SLOW_SECONDS, FAR_BEHIND = 2.0, 4.0  # A peer that takes this long, and this many times as long, is not run again.


def train(table, roles, threads=THREADS, **options):
    """The tree, and the peak bytes beyond it and the table."""
    tree, _, peak = measured(lambda: fit(table, TrainingOptions(**roles, **options), threads=threads))
    return tree, peak - sum(array.nbytes for array in (*tree.nodes, *tree.candidates))


def race(learners, table, roles, depth, peers):
    """Medians of seconds and of peak bytes, by learner; ours is there with all threads and with one."""
    runs = {name: [] for name in ("ours", "alone", *peers)}
    for _ in range(N_RUNS):
        for name, threads in (("alone", 1), ("ours", THREADS)):
            tree, peak = train(table, roles, threads, algorithm="cart", pruning="none", max_depth=depth)
            runs[name].append((tree.about.fit_seconds, peak))
        for peer in peers:
            if all(seconds < max(SLOW_SECONDS, FAR_BEHIND * tree.about.fit_seconds) for seconds, _ in runs[peer]):
                runs[peer] += filter(None, [learners.ask("fit", peer, depth, tree.leaf_count)])
    return {name: np.median(own, axis=0) for name, own in runs.items() if own}


def compare_cart(learners, workloads, depths, peers):
    print("\nUnpruned CART. A peer's figure is its time over ours; memory is the peak over the typed table, with it.")
    print_head("table", "depth", "seconds", *map(PEERS.get, peers), "1 thread", "memory", "least peer memory")
    ratios = {peer: [] for peer in peers}
    for workload in workloads:
        table, roles = workload.load()
        learners.load(table, roles)
        typed = table.numbers.nbytes + table.codes.nbytes
        for depth in depths:
            medians = race(learners, table, roles, depth, peers)
            seconds, peak = medians["ours"]
            own = {peer: medians[peer][0] / seconds for peer in peers if peer in medians}
            for peer in own if table.n_rows >= 10_000 else ():
                ratios[peer].append(own[peer])
            times = [f"{own[peer]:.1f}×" if peer in own else "" for peer in peers]
            memory = [f"{1 + each / typed:.1f}×" for each in (peak, min(medians[peer][1] for peer in own))]
            print_row(
                workload, depth or "any", f"{seconds:.3f}", *times, f"{medians['alone'][0] / seconds:.2f}×", *memory
            )
    means = [f"{statistics.geometric_mean(ratios[peer]):.1f}×" for peer in peers]
    print_row("geometric mean, from 10,000 rows", "", "", *means, "", "", "")


def compare_ways(learners, workloads):
    print("\nSeconds with each algorithm's default pruning, and of one plain scikit-learn fit.")
    print_head("table", *WAYS, "scikit-learn")
    for workload in workloads:
        table, roles = workload.load()
        learners.load(table, roles)
        seconds = [train(table, roles, **options)[0].about.fit_seconds for options in WAYS.values()]
        print_row(workload, *(f"{each:.2f}" for each in (*seconds, learners.ask("fit", "sklearn", None, 0)[0])))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", default="quick", choices=SETS)
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=PEERS)
    parser.add_argument("--depths", nargs="+", type=int, default=[8, 0], help="0 is unlimited")
    arguments = parser.parse_args()
    workloads = [workload for workload in SETS[arguments.set] if workload.available]
    compile_kernels()
    with Learners() as learners:
        compare_cart(learners, workloads, [depth or None for depth in arguments.depths], arguments.peers)
        if FLOATS in workloads:
            compare_ways(learners, [each for each in workloads if each == FLOATS or not each.n_rows])
