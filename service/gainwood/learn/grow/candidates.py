"""Writes down a node's candidates while their sums are still at hand."""

import numpy as np

from gainwood.compiling.spans import span
from gainwood.kernels import Longs, inline_kernel, inner_kernel, unsigned
from gainwood.learn.grow.node_plan import NodePlan
from gainwood.learn.index.histograms import histogram_of
from gainwood.learn.split.finalize import finalize, rescore
from gainwood.learn.state import (
    BRANCHES,
    CANDIDATES,
    DRAFTS,
    GROUPS,
    SQUARED_ERROR,
    Candidate,
    Data,
    NodeState,
    OutputBuffers,
    Work,
)
from gainwood.learn.sums import classes_in, weight_of
from gainwood.tree.candidates import CHOSEN, LOWER_SCORE, MOST_CATEGORIES, MOST_FEATURES, OVERRULED, TIED
from gainwood.tree.figures import describe_split
from gainwood.tree.nodes import CATEGORIES, LEAF, STOP


@inner_kernel
def record_candidates(work: Work, lists: Longs, chosen: int) -> None:
    """Uses up the splits: each is marked as a leaf once it is written down."""
    rules, scoring, data, state, scratch = work.rules, work.scoring, work.data, work.state, work.scratch
    node, index = state.node[0], chosen
    tolerance = node.tolerance / node.scaled_weight
    for _ in range(MOST_FEATURES):
        split = state.splits[index]
        lead = split.score - state.splits[chosen].score
        if index == chosen:
            split.verdict = CHOSEN
        elif split.verdict == LOWER_SCORE and lead >= -tolerance:
            split.verdict = TIED if lead <= tolerance and index > chosen else OVERRULED
        finalize(rules, scoring, data, state, lists, index)
        if len(state.totals) > 2:  # A scan of many classes rounds in the order of tied rows, and these sums do not.
            rescore(rules, scoring, state, scratch, split)
        _record(work, index)
        split.test, index, best = LEAF, -1, -np.inf
        for other in range(len(state.splits)):
            if (state.splits[other].test != LEAF) & (state.splits[other].score > best + tolerance):
                index, best = other, state.splits[other].score
        if index < 0:
            return


@inner_kernel
def record_displaced(work: Work, lists: Longs, index: int) -> None:
    """A feature's own best split, before a given test takes its place. `assemble` moves it behind that test."""
    finalize(work.rules, work.scoring, work.data, work.state, lists, index)
    _record(work, index)


@inner_kernel
def _record(work: Work, index: int) -> None:
    _, scoring, data, state, scratch, output, _, _ = work
    node, split, used = state.node[0], state.splits[index], output.used
    regression = scoring.criterion == SQUARED_ERROR
    candidate: Candidate = output.candidates[used[CANDIDATES]]
    candidate.node, candidate.feature, candidate.verdict = used[DRAFTS] - 1, index, split.verdict
    candidate.test, candidate.threshold, candidate.missing_branch = split.test, split.threshold, split.missing_branch
    candidate.score, candidate.penalty = split.score * node.unit * node.unit, split.penalty

    branches = span(output.branches, used[BRANCHES], used[BRANCHES] + split.n_branches)
    columns = classes_in(state.classes)
    narrow = span(scratch.branches, 0, len(branches) * len(columns)).reshape((len(branches), len(columns)))
    for branch in range(len(branches)):
        for column in range(branches.shape[1]):
            branches[branch, column] = state.branches[branch, column]
        if regression:
            branches[branch, 1] *= node.unit / branches[branch, 0]
        for place in range(len(columns)):
            narrow[branch, place] = branches[branch, unsigned(columns[place])]
    known, figures = span(scratch.sums[0], 0, 0 if regression else len(columns)), output.figures[used[CANDIDATES]]
    describe_split(narrow, weight_of(scoring, state.blended), known, scratch.keys, figures)
    for branch in range(len(branches) if regression else 0):
        branches[branch, 1] += node.centre  # Only now, or a target far from zero would cost the figures digits.

    listed = split.verdict == CHOSEN or split.n_present <= MOST_CATEGORIES
    candidate.first_branch, candidate.first_category = used[BRANCHES], used[GROUPS]
    candidate.n_branches = split.n_branches if listed or split.n_branches == 2 else 0
    if not candidate.n_branches:
        candidate.missing_branch = min(split.missing_branch, STOP)  # It can name no branch.
    candidate.n_categories = record_categories(data, state, output, index) if listed else 0
    used[BRANCHES] += candidate.n_branches
    used[CANDIDATES] += 1


@inner_kernel
def record_categories(data: Data, state: NodeState, output: OutputBuffers, index: int) -> int:
    """Write down the branch of each category of a final split, and say how many there are."""
    feature, split, first = data.features[index], state.splits[index], output.used[GROUPS]
    end = first
    if split.test == CATEGORIES:
        histogram = histogram_of(state, feature)
        for cell in histogram.present[: split.n_present]:
            output.categories[end, 0], output.categories[end, 1] = cell, histogram.side[cell]
            end += cell != feature.n_bins
    output.used[GROUPS] = end
    return end - first  # type: ignore[no-any-return]


@inline_kernel
def record_given_categories(plan: NodePlan, at: int, output: OutputBuffers) -> int:
    """As `record_categories`, but a given test also keeps those that no row at the node has."""
    tests = plan.tests
    for listed in range(tests.category_start[at], tests.category_start[at + 1]):
        entry = output.categories[output.used[GROUPS]]
        entry[0], entry[1] = tests.category_code[listed], tests.category_branch[listed]
        output.used[GROUPS] += 1
    return int(tests.category_start[at + 1] - tests.category_start[at])
