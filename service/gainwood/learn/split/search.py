"""Each feature's best split at a node, and each algorithm's choice among them."""

import numpy as np

from gainwood.kernels import Longs, Record, Records, inline_kernel, inner_kernel, lean_kernel
from gainwood.learn.index.entries import MISSING_RANK, Run, rank_of
from gainwood.learn.index.histograms import as_run, tabulate, tally_of
from gainwood.learn.split.categorical import search_multiway, search_subset
from gainwood.learn.split.numeric import NO_GAIN, search_threshold
from gainwood.learn.state import BINNED, C45, C45_TOLERANCE, CART, LISTED, SQUARED_ERROR, Bench, Data, Scoring, Scratch
from gainwood.learn.sums import add, clear, sum_entries
from gainwood.tree.candidates import BELOW_AVERAGE_GAIN, LOWER_SCORE, PENALISED
from gainwood.tree.nodes import LEAF

_AVERAGE_GAIN_SLACK = 1e-3


@lean_kernel
def search(
    rules: Record, scoring: Scoring, data: Data, bench: Bench, scratch: Scratch, lists: Longs, first: int, end: int
) -> None:
    """Fill in the bench's splits for the features from `first` to `end`.

    Where only the winner matters, a feature that cannot beat an earlier one is left without a split.
    """
    node, missing, to_beat = bench.node[0], scratch.sums[0], NO_GAIN
    only_winner = rules.algorithm != C45 and not node.recorded
    for index in range(first, end):
        feature, split = data.features[index], bench.splits[index]
        split.test, split.verdict, split.penalty, split.threshold = LEAF, LOWER_SCORE, 0.0, np.nan
        if to_beat + node.tolerance >= node.loss or not _is_offered(rules, node, data.features, index):
            continue
        tally, run = tally_of(bench, feature), Run(lists[0], bench.weight, bench.moment)
        if feature.storage == LISTED:
            entries = lists[feature.place, node.start : node.stop]
            run = Run(entries[: count_known(entries)], bench.weight, bench.moment)
            clear(missing)
            if len(run.entries) < len(entries):
                sum_entries(entries[len(run.entries) :], bench.weight, bench.moment, missing)
        else:
            if feature.storage == BINNED:
                tabulate(data.bins[feature.place], lists[0], bench, tally, split, scratch)
            else:
                tabulate(data.codes[feature.slot], lists[0], bench, tally, split, scratch)
            if split.n_present < 2:
                continue
        if not feature.categorical:
            if feature.storage == BINNED:
                clear(missing)
                add(missing, tally.table[feature.n_bins], 1.0)
                known = tally.present[: split.n_present - (tally.present[split.n_present - 1] == feature.n_bins)]
                run = as_run(tally.table, known, scratch.keys[:0], scoring.criterion == SQUARED_ERROR, scratch)
            search_threshold(rules, scoring, node, run, bench.totals, feature.direction, to_beat, scratch, split)
        elif rules.algorithm == CART:
            search_subset(rules, scoring, node, tally, bench.totals, scratch, split)
        else:
            search_multiway(rules, scoring, node, tally, missing, split)
        if only_winner and split.test != LEAF:
            to_beat = max(to_beat, split.gain)


@inline_kernel
def count_known(entries: Longs) -> int:
    n_known = len(entries)
    while n_known and rank_of(entries[n_known - 1]) == MISSING_RANK:
        n_known -= 1
    return n_known


@inline_kernel
def next_seed(seed: int, step: int) -> int:
    """A pseudo-random number of 31 bits. A node's comes from its path, so threads do not change it."""
    mixed = (seed + step + 1) * 1_103_515_245 & 0x7FFFFFFF
    return (mixed ^ mixed >> 15) * 1_664_525_107 >> 17 & 0x7FFFFFFF


@inline_kernel
def _is_offered(rules: Record, node: Record, features: Records, index: int) -> bool:
    if features[index].categorical and features[index].n_bins > rules.most_categories:
        return False
    return not rules.features_per_node or bool(
        next_seed(node.seed, 7919 * (index + 1)) % len(features) < rules.features_per_node
    )


@inline_kernel
def score(rules: Record, node: Record, split: Record) -> None:
    """C4.5 compares gain ratios, and the others gains."""
    split.score = max(split.gain, 0.0) / node.scaled_weight
    if rules.algorithm == C45:
        informative = min(split.information * node.weight, split.gain) >= C45_TOLERANCE
        split.score = (split.score - split.penalty) / split.information if informative else 0.0


@inner_kernel
def choose(rules: Record, node: Record, features: Records, splits: Records) -> int:
    """The feature to split on, or -1. Of equally good ones, the earliest."""
    least_gain = _average_gain(node, features, splits) - _AVERAGE_GAIN_SLACK if rules.algorithm == C45 else -np.inf
    chosen, best = -1, 0.0 if rules.algorithm == C45 else -np.inf
    for index in range(len(splits)):
        split = splits[index]
        if split.test == LEAF:
            continue
        score(rules, node, split)
        if split.verdict == PENALISED:
            continue
        if split.gain / node.scaled_weight - split.penalty < least_gain:
            split.verdict = BELOW_AVERAGE_GAIN
        elif split.score > best + node.tolerance / node.scaled_weight:
            chosen, best = index, split.score
    return chosen


@inline_kernel
def _average_gain(node: Record, features: Records, splits: Records) -> float:
    total, n_splits = 0.0, 0
    for index in range(len(splits)):
        split = splits[index]
        if split.test != LEAF and split.verdict != PENALISED and not features[index].many_valued:
            total += split.gain / node.scaled_weight - split.penalty
            n_splits += 1
    return total / n_splits if n_splits else np.inf
