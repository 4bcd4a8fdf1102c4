"""Each feature's best split at a node."""

import numpy as np

from gainwood.kernels import Longs, inline_kernel, inner_kernel
from gainwood.learn.index.entries import MISSING_RANK, Run, rank_of
from gainwood.learn.index.histograms import as_run, fill_histogram, histogram_of
from gainwood.learn.split.categorical import search_multiway, search_subset
from gainwood.learn.split.numeric import NO_GAIN, search_threshold
from gainwood.learn.state import BINNED, LISTED, SQUARED_ERROR, Data, NodeState, Rules, Scoring, Scratch
from gainwood.learn.sums import add, clear, sum_entries
from gainwood.tree.candidates import LOWER_SCORE
from gainwood.tree.nodes import LEAF


@inner_kernel
def search(
    rules: Rules, scoring: Scoring, data: Data, state: NodeState, scratch: Scratch, lists: Longs, first: int, end: int
) -> None:
    """Fill in the state's splits for the features from `first` to `end`.

    Where only the winner matters, a feature that cannot beat an earlier one is left without a split.
    """
    node, missing, to_beat = state.node[0], scratch.sums[0], NO_GAIN
    only_winner = not rules.by_gain_ratio and not node.recorded
    for index in range(first, end):
        feature, split = data.features[index], state.splits[index]
        split.test, split.verdict, split.penalty, split.threshold = LEAF, LOWER_SCORE, 0.0, np.nan
        split.forced = False
        if to_beat + node.tolerance >= node.loss or not split.offered:
            continue
        histogram, run = histogram_of(state, feature), Run(lists[0], state.weight, state.moment)
        if feature.storage == LISTED:
            entries = lists[feature.place, node.start : node.stop]
            run = Run(entries[: count_known(entries)], state.weight, state.moment)
            clear(missing)
            if len(run.entries) < len(entries):
                sum_entries(entries[len(run.entries) :], state.weight, state.moment, missing)
        else:
            if node.start == node.stop:
                pass  # Its bins are given.
            elif feature.storage == BINNED:
                fill_histogram(data.bins[feature.place], lists[0], state, histogram, split, scratch)
            else:
                fill_histogram(data.codes[feature.slot], lists[0], state, histogram, split, scratch)
            if split.n_present < 2:
                continue
        if not feature.categorical:
            if feature.storage == BINNED:
                clear(missing)
                add(missing, histogram.table[feature.n_bins], 1.0)
                known = histogram.present[
                    : split.n_present - (histogram.present[split.n_present - 1] == feature.n_bins)
                ]
                run = as_run(histogram.table, known, scratch.keys[:0], scoring.criterion == SQUARED_ERROR, scratch)
            search_threshold(rules, scoring, node, run, state.totals, feature.direction, to_beat, scratch, split)
        elif rules.multiway:
            search_multiway(rules, scoring, histogram, scratch, split)
        else:
            search_subset(rules, scoring, node, histogram, state.totals, scratch, split)
        if only_winner and split.test != LEAF:
            to_beat = max(to_beat, split.gain)


@inline_kernel
def count_known(entries: Longs) -> int:
    n_known = len(entries)
    while n_known and rank_of(entries[n_known - 1]) == MISSING_RANK:
        n_known -= 1
    return n_known
