"""A search keeps only where a split lies. Finalizing works out the rest, for the few splits that need it."""

import numpy as np

from gainwood.compiling.spans import span
from gainwood.criteria.gain_ratio import split_information
from gainwood.kernels import Floats, Longs, inline_kernel, inner_kernel, signed, unsigned
from gainwood.learn.index.entries import rank_of, row_of
from gainwood.learn.index.histograms import Histogram, histogram_of
from gainwood.learn.index.short_lists import list_of
from gainwood.learn.split.choose_by_gain import gain_of
from gainwood.learn.split.choose_by_gain_ratio import gain_ratio_of
from gainwood.learn.split.numeric import between
from gainwood.learn.split.search import count_known
from gainwood.learn.state import Data, NodeState, Rules, Scoring, Scratch, Split
from gainwood.learn.sums import add, clear, sum_entries, weight_of, weighted_impurity
from gainwood.tree.nodes import BLEND, STOP, THRESHOLD


@inner_kernel
def finalize(rules: Rules, scoring: Scoring, data: Data, state: NodeState, lists: Longs, index: int) -> None:
    """Give a feature's split its threshold or sides and its routes, and put its branches' sums in the state."""
    feature, split = data.features[index], state.splits[index]
    branches, missing = state.branches, state.blended
    split.n_branches, split.unseen_branch = split.n_branches if split.forced else 2, STOP
    if split.listed:
        entries = list_of(state, lists, feature)
        if split.test == THRESHOLD and np.isnan(split.threshold):
            values = data.numbers[feature.slot]
            split.threshold = between(values[row_of(split.below)], values[row_of(split.above)])
        _sum_sides(state, entries, split.position)
    else:
        histogram = histogram_of(state, feature)
        if not feature.categorical:
            _assign_numbers(data.bin_values[feature.place], histogram, split)
        elif not split.forced:
            _assign_categories(rules, histogram, split)
        for branch in range(split.n_branches):
            clear(branches[branch])
        clear(missing)
        for cell in span(histogram.present, 0, split.n_present):
            sums = missing if cell == feature.n_bins else branches[unsigned(histogram.side[unsigned(cell)])]
            add(sums, histogram.table[unsigned(cell)], 1.0)
    if split.missing_branch >= 0:
        add(branches[split.missing_branch], missing, 1.0)
        clear(missing)
    if split.missing_branch != BLEND and (rules.follows_heavier or weight_of(scoring, missing)):
        heavier = signed(0)
        for branch in range(1, split.n_branches):
            heavier = (
                branch if weight_of(scoring, branches[branch]) > weight_of(scoring, branches[heavier]) else heavier
            )
        split.unseen_branch = heavier if feature.categorical and rules.follows_heavier else STOP
        if split.missing_branch == STOP:
            split.missing_branch = heavier
            add(branches[heavier], missing, 1.0)
            clear(missing)
    if split.test != THRESHOLD:
        split.threshold = 0.0


@inline_kernel
def _sum_sides(state: NodeState, entries: Longs, position: int) -> None:
    """Go through the shorter side only: the other is what is left of the totals."""
    n_known = count_known(entries)
    shorter = int(n_known - position < position)
    run = span(entries, position if shorter else 0, n_known if shorter else position)
    sum_entries(run, state.weight, state.moment, state.branches[shorter])
    sum_entries(span(entries, n_known, len(entries)), state.weight, state.moment, state.blended)
    for column in range(len(state.totals)):
        state.branches[1 - shorter, column] = (
            state.totals[column] - state.branches[shorter, column] - state.blended[column]
        )


@inline_kernel
def _assign_categories(rules: Rules, histogram: Histogram, split: Split) -> None:
    missing_bin = len(histogram.table) - 1
    has_missing = histogram.present[split.n_present - 1] == missing_bin
    if rules.multiway:
        for branch in range(split.n_present):
            histogram.side[histogram.present[branch]] = branch
        split.n_branches = split.n_present - (has_missing and rules.fractional)
    split.missing_branch = BLEND if rules.fractional else histogram.side[missing_bin] if has_missing else STOP


@inline_kernel
def _assign_numbers(values: Floats, histogram: Histogram, split: Split) -> None:
    if split.test == THRESHOLD and np.isnan(split.threshold):
        split.threshold = between(values[rank_of(split.below)], values[rank_of(split.above)])
    for cell in span(histogram.present, 0, split.n_present):
        histogram.side[unsigned(cell)] = (split.test == THRESHOLD) & (values[unsigned(cell)] > split.threshold)


@inner_kernel
def rescore(rules: Rules, scoring: Scoring, state: NodeState, scratch: Scratch, split: Split) -> None:
    """Score a final split from its branches' sums."""
    node, known, sizes, loss = state.node[0], scratch.sums[0], scratch.keys[: split.n_branches + 1], 0.0
    clear(known)
    for branch in range(split.n_branches):
        add(known, state.branches[branch], 1.0)
        loss += weighted_impurity(scoring, state.branches[branch])
        sizes[branch] = weight_of(scoring, state.branches[branch])
    sizes[-1] = weight_of(scoring, state.blended)
    split.gain = weighted_impurity(scoring, known) - loss
    split.information = split_information(sizes) if rules.by_gain_ratio else 0.0
    split.score = gain_ratio_of(node, split) if rules.by_gain_ratio else gain_of(node, split)
