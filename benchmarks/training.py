"""`fit_seconds` beside scikit-learn, YDF and one LightGBM or XGBoost tree, on the same cores, run in turn."""

import argparse
import re
import statistics

import numpy as np

from benchmarks.learners import THREADS, Learners
from benchmarks.peers import print_head, print_row
from benchmarks.usage import measured
from benchmarks.workloads import OF_KEEL, PUBLIC, Workload
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.learn.warm import compile_kernels

PEERS = {"sklearn": "scikit-learn", "ydf": "YDF", "lightgbm": "LightGBM", "xgboost": "XGBoost"}
FLOATS = Workload("continuous", 200_000)
SETS = {
    "quick": [Workload("continuous", 10_000), Workload("mixed", 100_000, missing=True), Workload("adult")],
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
        *map(Workload, OF_KEEL),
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
    """The tree, and the most bytes that the training added. As for the peers, they include the finished tree."""
    tree, _, peak = measured(lambda: fit(table, TrainingOptions(**roles, **options), threads=threads))
    return tree, peak


def race(learners, table, roles, depth, peers, n_runs):
    """Medians of seconds and of peak bytes, by learner; ours is there with all threads and with one."""
    runs = {name: [] for name in ("ours", "alone", *peers)}
    for _ in range(n_runs):
        for name, threads in (("alone", 1), ("ours", THREADS)):
            tree, peak = train(table, roles, threads, algorithm="cart", pruning="none", max_depth=depth)
            runs[name].append((tree.about.fit_seconds, peak))
        for peer in peers:
            if all(seconds < max(SLOW_SECONDS, FAR_BEHIND * tree.about.fit_seconds) for seconds, _ in runs[peer]):
                runs[peer] += filter(None, [learners.ask("fit", peer, depth, tree.leaf_count)])
    return {name: np.median(own, axis=0) for name, own in runs.items() if own}


def speedups(medians, peers):
    """By heading, each peer's time over ours. scikit-learn has only one thread, so it is also set against our one."""
    pairs = {}
    for peer in peers:
        pairs[PEERS[peer]] = peer, "ours"
        if peer == "sklearn":
            pairs["scikit-learn, one thread each"] = peer, "alone"
    return {name: medians[peer][0] / medians[us][0] if peer in medians else None for name, (peer, us) in pairs.items()}


def times(ratio):
    return "" if ratio is None else f"{ratio:.1f}×"


def compare_cart(learners, workloads, depths, peers, n_runs):
    print(f"\nUnpruned CART on {THREADS} threads. A peer's figure is its time over ours.")
    print("Memory is (the typed table + the most that training adds, with its finished tree) / the typed table.")
    ratios = {heading: [] for heading in speedups({}, peers)}
    print_head("table", "depth", "seconds", *ratios, f"gain from {THREADS} threads", "memory", "least peer memory")
    for workload in workloads:
        table, roles = workload.load()
        learners.load(table, roles)
        typed = table.numbers.nbytes + table.codes.nbytes
        for depth in filter(None, depths) if workload in SETS["huge"] else depths:
            medians = race(learners, table, roles, depth, peers, n_runs)
            seconds, own = medians["ours"][0], speedups(medians, peers)
            for heading, ratio in own.items():
                if ratio is not None and table.n_rows >= 10_000:
                    ratios[heading].append(ratio)
            memory = {name: 1 + peak / typed for name, (_, peak) in medians.items()}
            least = min((memory[peer] for peer in peers if peer in memory), default=None)
            figures = *map(times, own.values()), f"{medians['alone'][0] / seconds:.2f}×"
            print_row(workload, depth or "any", f"{seconds:.3f}", *figures, times(memory["ours"]), times(least))
    if any(ratios.values()):
        means = [times(statistics.geometric_mean(each) if each else None) for each in ratios.values()]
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
    parser.add_argument("sets", nargs="*", default=["quick"], metavar="SET", help=f"any of {', '.join(SETS)}")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the tables whose names match")
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=PEERS, help="with none, time Gainwood alone")
    parser.add_argument("--depths", nargs="+", type=int, default=[8, 0], help="0 is unlimited, which `huge` skips")
    parser.add_argument("--runs", type=int, default=N_RUNS, help="of each learner, of which the median is taken")
    arguments = parser.parse_args()
    if unknown := set(arguments.sets) - SETS.keys():
        parser.error(f"There is no set {min(unknown)}. Choose from {', '.join(SETS)}.")
    chosen = dict.fromkeys(workload for name in arguments.sets for workload in SETS[name])
    workloads = [each for each in chosen if each.available and re.search(arguments.only, str(each))]
    if not workloads:
        parser.error(f"--only matches none of: {'; '.join(map(str, chosen))}.")
    compile_kernels()
    with Learners() as learners:
        depths = [depth or None for depth in arguments.depths]
        compare_cart(learners, workloads, depths, arguments.peers, arguments.runs)
        if FLOATS in workloads and "sklearn" in arguments.peers:
            compare_ways(learners, [each for each in workloads if each == FLOATS or each.kind in PUBLIC])
