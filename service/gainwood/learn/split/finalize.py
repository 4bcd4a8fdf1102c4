"""A search keeps only where a split lies. Settling works out the rest, for the few splits that need it."""

import numpy as np

from gainwood.kernels import Floats, Longs, Record, inline_kernel, inner_kernel
from gainwood.learn.index.entries import rank_of, row_of
from gainwood.learn.index.histograms import Tally, tally_of
from gainwood.learn.split.numeric import between
from gainwood.learn.split.search import count_known, score
from gainwood.learn.state import BARREN, C45, CART, LISTED, Bench, Data, Scoring
from gainwood.learn.sums import add, clear, loss_of, sum_entries, weight_of
from gainwood.tree.branches import branch_of
from gainwood.tree.impurity import x_log_x
from gainwood.tree.nodes import BLEND, CATEGORIES, PRESENCE, STOP, THRESHOLD, Nodes


@inner_kernel
def settle(rules: Record, scoring: Scoring, data: Data, bench: Bench, lists: Longs, index: int) -> None:
    """Give a feature's split its threshold or sides and its routes, and put its branches' sums on the bench."""
    node, feature, split = bench.node[0], data.features[index], bench.splits[index]
    branches, missing = bench.branches, bench.blended
    split.n_branches, split.unseen_branch = 2, STOP
    if feature.storage == LISTED:
        entries = lists[feature.place, node.start : node.stop]
        if split.test == THRESHOLD and np.isnan(split.threshold):
            values = data.numbers[feature.slot]
            split.threshold = between(values[row_of(split.below)], values[row_of(split.above)])
        _sum_sides(bench, entries, split.position)
    else:
        tally = tally_of(bench, feature)
        if feature.categorical:
            _assign_categories(rules, tally, split)
        else:
            _assign_numbers(data.bin_values[feature.place], tally, split)
        for branch in range(split.n_branches):
            clear(branches[branch])
        clear(missing)
        for cell in tally.present[: split.n_present]:
            add(missing if cell == feature.n_bins else branches[tally.side[cell]], tally.table[cell], 1.0)
    if split.missing_branch >= 0:
        add(branches[split.missing_branch], missing, 1.0)
        clear(missing)
    if rules.algorithm == CART:  # What training did not see here follows the crowd.
        heavier = int(weight_of(scoring, branches[1]) > weight_of(scoring, branches[0]))
        split.unseen_branch = heavier if feature.categorical else STOP
        if split.missing_branch == STOP:
            split.missing_branch = heavier
            add(branches[heavier], missing, 1.0)
            clear(missing)
    if split.test != THRESHOLD:
        split.threshold = 0.0


@inline_kernel
def _sum_sides(bench: Bench, entries: Longs, position: int) -> None:
    """Go through the shorter side only: the other is what is left of the totals."""
    n_known = count_known(entries)
    shorter = int(n_known - position < position)
    run = entries[position:n_known] if shorter else entries[:position]
    sum_entries(run, bench.weight, bench.moment, bench.branches[shorter])
    sum_entries(entries[n_known:], bench.weight, bench.moment, bench.blended)
    for column in range(len(bench.totals)):
        bench.branches[1 - shorter, column] = (
            bench.totals[column] - bench.branches[shorter, column] - bench.blended[column]
        )


@inline_kernel
def _assign_categories(rules: Record, tally: Tally, split: Record) -> None:
    missing_bin = len(tally.table) - 1
    has_missing = tally.present[split.n_present - 1] == missing_bin
    if rules.algorithm != CART:
        for branch in range(split.n_present):
            tally.side[tally.present[branch]] = branch
        split.n_branches = split.n_present - (has_missing and rules.algorithm == C45)
    split.missing_branch = BLEND if rules.algorithm == C45 else tally.side[missing_bin] if has_missing else STOP


@inline_kernel
def _assign_numbers(values: Floats, tally: Tally, split: Record) -> None:
    if split.test == THRESHOLD and np.isnan(split.threshold):
        split.threshold = between(values[rank_of(split.below)], values[rank_of(split.above)])
    for cell in tally.present[: split.n_present]:
        tally.side[cell] = split.test == THRESHOLD and values[cell] > split.threshold


@inner_kernel
def impose(rules: Record, data: Data, bench: Bench, lists: Longs, guide: Nodes) -> None:
    """Put the guide's test in place of the split that the search found for its feature."""
    node = bench.node[0]
    at, index = node.guide, guide.feature[node.guide]
    feature, split = data.features[index], bench.splits[index]
    split.test, split.threshold, split.missing_branch = guide.test[at], guide.threshold[at], guide.missing_branch[at]
    children = guide.children[guide.child_start[at] : guide.child_start[at + 1]]
    bench.guides[0], bench.guides[1] = children[0], children[1]
    if feature.storage == LISTED:
        entries, values = lists[feature.place, node.start : node.stop], data.numbers[feature.slot]
        low, high = 0, count_known(entries)
        while low < high:
            middle = (low + high) // 2
            if split.test == PRESENCE or values[row_of(entries[middle])] <= split.threshold:
                low = middle + 1
            else:
                high = middle
        split.position = low
    elif split.test == CATEGORIES:
        tally = tally_of(bench, feature)
        for position, cell in enumerate(tally.present[: split.n_present]):
            branch = branch_of(guide, at, np.nan if cell == feature.n_bins else float(cell))
            tally.side[cell] = branch
            if rules.algorithm != CART:
                bench.guides[position] = children[branch] if branch >= 0 else BARREN


@inner_kernel
def rescore(rules: Record, scoring: Scoring, bench: Bench, known: Floats, split: Record) -> None:
    """Score a settled split that no search found."""
    node = bench.node[0]
    clear(known)
    loss, parts = 0.0, x_log_x(weight_of(scoring, bench.blended))
    for branch in range(split.n_branches):
        add(known, bench.branches[branch], 1.0)
        loss += loss_of(scoring, bench.branches[branch])
        parts += x_log_x(weight_of(scoring, bench.branches[branch]))
    split.gain = loss_of(scoring, known) - loss
    split.information = (x_log_x(node.weight) - parts) / node.weight
    score(rules, node, split)
