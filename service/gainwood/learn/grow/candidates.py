"""Writes down a node's candidates while their sums are still on the bench."""

import numpy as np

from gainwood.kernels import Floats, Longs, Record, inline_kernel, inner_kernel
from gainwood.learn.index.histograms import tally_of
from gainwood.learn.split.finalize import rescore, settle
from gainwood.learn.state import (
    BRANCH_SHELF,
    CANDIDATE_SHELF,
    CATEGORY_SHELF,
    NODE_SHELF,
    SQUARED_ERROR,
    Bench,
    Data,
    Scoring,
    Shelves,
)
from gainwood.learn.sums import weight_of
from gainwood.tree.candidates import CHOSEN, LOWER_SCORE, MOST_CATEGORIES, MOST_FEATURES, OVERRULED, TIED
from gainwood.tree.impurity import describe_split
from gainwood.tree.nodes import CATEGORIES, LEAF, STOP


@inner_kernel
def record_candidates(
    rules: Record,
    scoring: Scoring,
    data: Data,
    bench: Bench,
    shelves: Shelves,
    lists: Longs,
    chosen: int,
    sums: Floats,
) -> None:
    """Uses up the splits: each is marked as a leaf once it is written down."""
    node, index = bench.node[0], chosen
    tolerance = node.tolerance / node.scaled_weight
    for _ in range(MOST_FEATURES):
        split = bench.splits[index]
        lead = split.score - bench.splits[chosen].score
        if index == chosen:
            split.verdict = CHOSEN
        elif split.verdict == LOWER_SCORE and lead >= -tolerance:
            split.verdict = TIED if lead <= tolerance and index > chosen else OVERRULED
        settle(rules, scoring, data, bench, lists, index)
        if len(sums) > 2:  # A scan of many classes rounds in the order of tied rows, and these sums do not.
            rescore(rules, scoring, bench, sums, split)
        _record(scoring, data, bench, shelves, index)
        split.test, index, best = LEAF, -1, -np.inf
        for other in range(len(bench.splits)):
            if bench.splits[other].test != LEAF and bench.splits[other].score > best + tolerance:
                index, best = other, bench.splits[other].score
        if index < 0:
            return


@inline_kernel
def _record(scoring: Scoring, data: Data, bench: Bench, shelves: Shelves, index: int) -> None:
    node, split, used = bench.node[0], bench.splits[index], shelves.used
    regression = scoring.criterion == SQUARED_ERROR
    candidate = shelves.candidates[used[CANDIDATE_SHELF]]
    candidate.node, candidate.feature, candidate.verdict = used[NODE_SHELF] - 1, index, split.verdict
    candidate.test, candidate.threshold, candidate.missing_branch = split.test, split.threshold, split.missing_branch
    candidate.score, candidate.penalty = split.score * node.unit * node.unit, split.penalty

    branches = shelves.branches[used[BRANCH_SHELF] : used[BRANCH_SHELF] + split.n_branches]
    for branch in range(len(branches)):
        for column in range(branches.shape[1]):
            branches[branch, column] = bench.branches[branch, column]
        if regression:
            branches[branch, 1] *= node.unit / branches[branch, 0]
    describe_split(branches, weight_of(scoring, bench.blended), regression, shelves.figures[used[CANDIDATE_SHELF]])
    for branch in range(len(branches) if regression else 0):
        branches[branch, 1] += node.centre  # Only now, or a target far from zero would cost the figures digits.

    listed = split.verdict == CHOSEN or split.n_present <= MOST_CATEGORIES
    candidate.first_branch, candidate.first_category = used[BRANCH_SHELF], used[CATEGORY_SHELF]
    candidate.n_branches = split.n_branches if listed or split.n_branches == 2 else 0
    if not candidate.n_branches:
        candidate.missing_branch = min(split.missing_branch, STOP)  # It can name no branch.
    candidate.n_categories = record_categories(data, bench, shelves, index) if listed else 0
    used[BRANCH_SHELF] += candidate.n_branches
    used[CANDIDATE_SHELF] += 1


@inline_kernel
def record_categories(data: Data, bench: Bench, shelves: Shelves, index: int) -> int:
    """Shelve the branch of each category of a settled split, and say how many there are."""
    feature, split, first = data.features[index], bench.splits[index], shelves.used[CATEGORY_SHELF]
    end = first
    if split.test == CATEGORIES:
        tally = tally_of(bench, feature)
        for cell in tally.present[: split.n_present]:
            shelves.categories[end, 0], shelves.categories[end, 1] = cell, tally.side[cell]
            end += cell != feature.n_bins
    shelves.used[CATEGORY_SHELF] = end
    return end - first  # type: ignore[no-any-return]
