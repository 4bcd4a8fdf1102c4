"""Each feature's best split at a node."""

import numpy as np

from gainwood.compiling.spans import span
from gainwood.kernels import Longs, inline_kernel, inner_kernel, unsigned
from gainwood.learn.grow.node_plan import REGROW
from gainwood.learn.index.entries import MISSING_RANK, Run, rank_of
from gainwood.learn.index.histograms import as_run, fill_histogram, histogram_of, is_constant
from gainwood.learn.index.in_fours import count_in_fours
from gainwood.learn.index.short_lists import LARGE_NODE, is_worth_listing, list_by_bin, list_of
from gainwood.learn.split.categorical import could_beat, search_multiway, search_subset
from gainwood.learn.split.numeric import NO_GAIN, search_threshold
from gainwood.learn.state import BINNED, LISTED, Data, NodeState, Rules, Scoring, Scratch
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
    rows, n_offered = span(lists[0], node.start, node.stop), 0
    for index in range(first, end):
        state.splits[unsigned(index)].test, scratch.offered[unsigned(n_offered)] = LEAF, index
        n_offered += state.splits[unsigned(index)].offered
    offered = span(scratch.offered, 0, n_offered)
    if len(rows) >= LARGE_NODE and min(n_offered, len(data.bins)) >= len(scratch.four):
        count_in_fours(data, state, lists[0], offered, scratch.four)
    for index in offered:
        feature, split = data.features[unsigned(index)], state.splits[unsigned(index)]
        split.verdict, split.penalty, split.threshold, split.forced = LOWER_SCORE, 0.0, np.nan, False
        if to_beat + node.tolerance >= node.loss and not split.counted:
            continue
        histogram, run = histogram_of(state, feature), Run(lists[0], state.weight, state.moment)
        split.listed = feature.storage == LISTED
        if node.action == REGROW and is_worth_listing(feature, len(rows), len(missing)):
            cells, entries = data.bins[unsigned(feature.place)], state.short_lists[unsigned(feature.place)]
            if is_constant(state, split) or not list_by_bin(cells, feature.n_bins, rows, scratch.buffer, entries):
                continue
            split.listed = True
        if split.listed:
            entries = list_of(state, lists, feature)
            run = Run(span(entries, 0, count_known(entries)), state.weight, state.moment)
            clear(missing)
            if len(run.entries) < len(entries):
                sum_entries(entries[len(run.entries) :], state.weight, state.moment, missing)
        else:
            if node.start < node.stop:  # Otherwise its bins are given.
                if is_constant(state, split):
                    continue
                if feature.storage == BINNED:
                    fill_histogram(data.bins[unsigned(feature.place)], lists[0], state, feature, split, scratch)
                else:
                    fill_histogram(data.codes[feature.slot], lists[0], state, feature, split, scratch)
            if split.n_present < 2 or to_beat + node.tolerance >= node.loss:
                continue
        if not feature.categorical:
            if not split.listed:
                clear(missing)
                has_missing = histogram.present[unsigned(split.n_present - 1)] == feature.n_bins
                if has_missing:
                    add(missing, histogram.table[feature.n_bins], 1.0)
                known = span(histogram.present, 0, split.n_present - has_missing)
                run = as_run(scoring, histogram.table, known, span(scratch.keys, 0, 0), scratch)
            search_threshold(rules, scoring, node, run, state.totals, feature.direction, to_beat, scratch, split)
        elif rules.multiway:
            search_multiway(rules, scoring, histogram, scratch, split)
        elif could_beat(scoring, node, histogram, split.n_present, state.totals, to_beat):
            search_subset(rules, scoring, node, histogram, state.totals, scratch, split)
        if only_winner and split.test != LEAF:
            to_beat = max(to_beat, split.gain)


@inline_kernel
def count_known(entries: Longs) -> int:
    n_known = len(entries)
    while n_known and rank_of(entries[unsigned(n_known - 1)]) == MISSING_RANK:
        n_known -= 1
    return n_known
