"""The table that a textbook works by hand: each feature's best split at a node, and why it lost."""

from typing import NamedTuple

import numpy as np

from gainwood.kernels import Bytes, Floats, Ints
from gainwood.tree.figures import N_FIGURES
from gainwood.tree.nodes import gather_runs

MOST_NODES = 2_000  # The heaviest keep their candidates.
MOST_FEATURES = 20  # The best at each node.
MOST_CATEGORIES = 100  # Past this many at a node, a losing split lists neither groups nor multiway branches.

# The verdict on a candidate.
CHOSEN = 0
LOWER_SCORE = 1
TIED = 2  # As good as the chosen split, which has the earlier column.
BELOW_AVERAGE_GAIN = 3  # C4.5 compares gain ratios only where the gain is at least average.
PENALISED = 4  # C4.5's threshold penalty is as large as the gain.
OVERRULED = 5  # Better at this node alone; subtree raising or `auto` chose by the subtree below.


class Candidates(NamedTuple):
    """One row per node and feature that had an allowed split; by node, the chosen first, then by score."""

    node: Ints
    feature: Ints
    test: Bytes
    threshold: Floats
    missing_branch: Ints
    verdict: Bytes
    score: Floats  # What the algorithm compared: with costs and C4.5's penalty, which the figures lack.
    threshold_penalty: Floats
    figures: Floats  # (n_candidates, N_FIGURES), as from `figures.describe_split`.
    branch_start: Ints  # (n_candidates + 1,) A candidate owns this run of `branches`.
    branches: Floats  # Class counts, without C4.5's blended rows; for regression (count, mean).
    category_start: Ints  # (n_candidates + 1,) A candidate owns this run of the next two, sorted by code.
    category_code: Ints
    category_branch: Ints


def no_candidates(n_classes: int) -> Candidates:
    ints, floats, flags, start = (np.empty(0, np.int32), np.empty(0), np.empty(0, np.uint8), np.zeros(1, np.int32))
    figures, branches = np.empty((0, N_FIGURES)), np.empty((0, n_classes or 2))
    return Candidates(
        ints, ints, flags, floats, ints, flags, floats, floats, figures, start, branches, start, ints, ints
    )


def renumber(candidates: Candidates, new_id: Ints) -> Candidates:
    """The candidates under their nodes' new ids, without those of nodes whose new id is -1."""
    node = new_id[candidates.node]
    rows = np.flatnonzero(node >= 0)
    rows = rows[np.argsort(node[rows], kind="stable")]
    branch_start, branches = gather_runs(candidates.branch_start, rows)
    category_start, categories = gather_runs(candidates.category_start, rows)
    return Candidates(
        node=node[rows],
        feature=candidates.feature[rows],
        test=candidates.test[rows],
        threshold=candidates.threshold[rows],
        missing_branch=candidates.missing_branch[rows],
        verdict=candidates.verdict[rows],
        score=candidates.score[rows],
        threshold_penalty=candidates.threshold_penalty[rows],
        figures=candidates.figures.take(rows, axis=0),
        branch_start=branch_start,
        branches=candidates.branches.take(branches, axis=0),
        category_start=category_start,
        category_code=candidates.category_code[categories],
        category_branch=candidates.category_branch[categories],
    )
