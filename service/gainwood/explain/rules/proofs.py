"""Searching all of a region for rows that break a claim. To find none is a proof, if the search left nothing out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from heapq import nsmallest
from typing import Literal

import numpy as np

from gainwood.explain.cells import is_ordinary
from gainwood.explain.diff.overlaps import Boxes, OverBudget, Overlap, overlaps
from gainwood.explain.region_walk import Piece, Router, Tiling, Walk, tile
from gainwood.explain.rules.claims import PROBABILITY_TOLERANCE, Bounds, Claim, Classes, Monotone, tolerance_of
from gainwood.kernels import Flags, Floats
from gainwood.tables.values.levels import ranks_of
from gainwood.tree.branches import ANYTHING, KNOWN, Values, branches_of
from gainwood.tree.model import DECISION_TOLERANCE, Cutoff, Tree, scaled_costs
from gainwood.tree.nodes import BLEND, LEAF, STOP, children_of
from gainwood.tree.regions import Region, narrowed

BLEND_BUDGET = 20_000  # Steps for one claim.
MOST_VIOLATIONS = 10

Violation = tuple[Region, ...]  # Where to take the row that breaks a claim from; for `Monotone`, the two rows.


@dataclass
class Search:
    n_regions: int = 0
    violations: list[Violation] = field(default_factory=list)  # The most ordinary first.
    gap: Literal["blends", "size"] | None = None  # Why some rows were left out.


def search(tree: Tree, within: Region, claim: Claim) -> Search:
    """Blends are costly, and are tried only if no other row breaks the claim."""
    router = Router(tree)
    for budget in (0, BLEND_BUDGET):
        if isinstance(claim, Monotone):
            found = _search_pairs(router, within, claim, budget)
        else:
            found = _search_rows(router, within, claim, budget)
        if found.violations or found.gap != "blends":
            break
    return found


def _search_rows(router: Router, within: Region, claim: Classes | Bounds, blend_budget: int) -> Search:
    tree = router.tree
    tiling = tile(router, within, _safety_test(tree, within, claim) if blend_budget else lambda _: False, blend_budget)
    broken = [piece for piece in tiling.ends if not piece.walk.pending and _breaks(router, piece.walk, claim)]
    first = nsmallest(MOST_VIOLATIONS, broken, key=lambda piece: (_n_unusual(tree, piece.walk.region), -piece.share))
    return Search(len(tiling.ends), [(piece.walk.region,) for piece in first], _gap_of(tiling))


def _gap_of(tiling: Tiling) -> Literal["blends"] | None:
    return None if tiling.covers_blends else "blends"


def _breaks(router: Router, walk: Walk, claim: Classes | Bounds) -> bool:
    if isinstance(claim, Classes):
        return router.outcome(walk) not in claim.allowed
    return not claim.low <= router.answer(walk)[claim.output] <= claim.high


def _n_unusual(tree: Tree, region: Region) -> int:
    """The number of missing and unseen values that a row of the region must have."""
    return sum(not is_ordinary(tree.columns[feature], values) for feature, values in region.items())


def _safety_test(tree: Tree, within: Region, claim: Classes | Bounds) -> Callable[[Walk], bool]:
    """A blend is a weighted mean, so it lies between the means of the least and the most that its nodes can give."""
    answers = tree.nodes.answer if isinstance(claim, Bounds) else tree.votes
    if isinstance(claim, Classes) and tree.cutoff:
        claim = _as_bounds(claim, tree.cutoff)
    if isinstance(claim, Bounds):
        scores = answers[:, claim.output, None]
    else:
        costs = tree.cost_matrix
        merits = answers if costs is None else -(answers @ scaled_costs(costs))
        forbidden = sorted(set(range(len(tree.classes))) - claim.allowed)
        # Margins over the one class that matters give tighter bounds than the merits do.
        scores = merits - merits[:, min(forbidden if len(forbidden) == 1 else claim.allowed, default=0), None]
    answering = _answering(tree, within)[:, None]
    least = _least_below(tree, np.where(answering, scores, np.inf))
    most = -_least_below(tree, np.where(answering, -scores, np.inf))

    def is_safe(walk: Walk) -> bool:
        ended = sum(share * scores[node] for node, share in walk.ended)
        nodes, shares = (list(each) for each in zip(*walk.pending, strict=True))
        low, high = ended + shares @ least[nodes], ended + shares @ most[nodes]
        if isinstance(claim, Bounds):
            return bool(claim.low <= low[0] and high[0] <= claim.high)
        # A class is out if another is sure to beat it, or an earlier one to tie with it.
        earlier = np.concatenate([[-np.inf], np.maximum.accumulate(low)[:-1]])
        return bool(((low.max() > high + 2 * DECISION_TOLERANCE) | (earlier >= high))[forbidden].all())

    return is_safe


def _as_bounds(claim: Classes, cutoff: Cutoff) -> Bounds:
    """The votes for the positive class that surely give an allowed class."""
    low = -np.inf if 1 - cutoff.positive in claim.allowed else cutoff.least + PROBABILITY_TOLERANCE
    high = np.inf if cutoff.positive in claim.allowed else cutoff.least - PROBABILITY_TOLERANCE
    return Bounds(cutoff.positive, low, high)


def _answering(tree: Tree, within: Region) -> Flags:
    """At least the nodes whose answer reaches some row of the region, whole or as a part of a blend."""
    nodes, answering, pending = tree.nodes, np.zeros(len(tree.nodes.test), np.bool_), [(0, within)]
    while pending:
        node, region = pending.pop()
        if nodes.test[node] == LEAF:
            answering[node] = True
            continue
        children, blends = children_of(nodes, node).tolist(), nodes.missing_branch[node] == BLEND
        for branch, values in branches_of(nodes, node):
            widened = values._replace(missing=True) if blends and branch >= 0 else values
            if branch != BLEND and (part := narrowed(region, int(nodes.feature[node]), widened)):
                if branch == STOP:
                    answering[node] = True
                else:
                    pending.append((children[branch], part))
    return answering


def _least_below(tree: Tree, scores: Floats) -> Floats:
    """Over each node's subtree, in place."""
    for node, parent in reversed(list(enumerate(tree.parents.tolist()))[1:]):
        np.minimum(scores[parent], scores[node], out=scores[parent])
    return scores


def _search_pairs(router: Router, within: Region, claim: Monotone, blend_budget: int) -> Search:
    """Two pieces break the claim if they meet in every other column, and the one further along has the lower score."""
    tree, feature = router.tree, claim.feature
    column = tree.columns[feature]
    ranks = ranks_of(column) if column.levels else None  # An unseen category has no place in the order.
    known = narrowed(within, feature, KNOWN if ranks is None else KNOWN._replace(bits=(1 << len(ranks)) - 1))
    if known is None or feature not in tree.used_features:
        return Search(n_regions=1)
    tiling = tile(router, known, lambda _: False, blend_budget)
    ends, tolerance = tiling.ends, tolerance_of(tree)
    scores = np.array([np.nan if end.is_open else claim.sign * router.answer(end.walk)[claim.output] for end in ends])

    @cache
    def extreme(values: Values, *, highest: bool) -> tuple[float, Values]:
        """How far along these values lie, and those of them to take a row from. Intervals do not overlap."""
        if ranks is None:
            return values.high, values
        code = (max if highest else min)(values.codes(column), key=lambda code: ranks[code])
        return ranks[code], values._replace(bits=1 << code)

    lows = np.array([extreme(end.walk.region[feature], highest=False)[0] for end in ends])
    least = {end: np.inf if end.is_open else score for end, score in zip(ends, scores.tolist(), strict=True)}
    for piece in reversed(tiling.pieces):
        if piece.parts:
            least[piece] = min(least[part] for part in piece.parts)

    def keep(overlap: Overlap) -> Flags:
        piece, members, _ = overlap
        high: float = extreme(piece.walk.region[feature], highest=True)[0]
        return (scores[members] > least[piece] + tolerance) & (lows[members] < high)

    def place(piece: Piece) -> tuple[int, Values]:
        return piece.feature, ANYTHING if piece.feature == feature else piece.values

    boxes = Boxes(tree.columns, [0.0] * len(tree.columns), [end.walk.region for end in ends])
    result, shares = Search(len(ends), gap=_gap_of(tiling)), np.array([end.share for end in ends])
    try:
        for piece, members, met in overlaps(boxes, shares, tiling, place, keep):
            lower, higher = (
                region | {feature: extreme(region[feature], highest=highest)[1]}
                for region, highest in ((ends[members[met.argmax()]].walk.region, False), (piece.walk.region, True))
            )
            result.violations.append(_pair(lower, higher, feature))
    except OverBudget:
        result.gap = "size"
    result.violations = nsmallest(MOST_VIOLATIONS, result.violations, key=lambda pair: _n_unusual(tree, pair[0]))
    return result


def _pair(lower: Region, higher: Region, feature: int) -> Violation:
    common = {at: lower.get(at, ANYTHING) & higher.get(at, ANYTHING) for at in lower | higher}
    return common | {feature: lower[feature]}, common | {feature: higher[feature]}
