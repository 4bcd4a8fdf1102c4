"""Every node's statistics and its table of candidates, a page at a time."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, cast, get_args

import numpy as np
from numpy.typing import NDArray

from gainwood.criteria.impurity import impurities
from gainwood.errors import InvalidOption, Notice
from gainwood.explain.estimates import estimate_of
from gainwood.explain.report_types import Branch, Candidate, ChosenSplit, Node, NodeReport, Verdict
from gainwood.explain.search import conditions_at, matching
from gainwood.kernels import Floats, Longs
from gainwood.tables.spec import Label
from gainwood.tree import figures as kinds
from gainwood.tree.candidates import MOST_CATEGORIES, MOST_FEATURES, MOST_NODES, Candidates
from gainwood.tree.conditions import describe_branch
from gainwood.tree.model import Tree
from gainwood.tree.nodes import BLEND, CATEGORIES, LEAF, PRESENCE, THRESHOLD, Nodes, children_of, lay_out_runs
from gainwood.tree.unverified import UNVERIFIED, is_unverified

PAGE_SIZE = 1000
MOST_WITH_CONDITIONS = 100  # Nodes on one page, since each takes a walk from the root.
MOST_VALUES = 2_000_000  # Roughly, on one page. Wide splits and many classes make pages shorter.
MOST_BRANCHES = MOST_CATEGORIES + 1  # Listed for one candidate. Missing values may have one of their own.
_VALUES_PER_ENTRY = 16

_TESTS = {THRESHOLD: "threshold", CATEGORIES: "categories", PRESENCE: "presence"}
_VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_REASONS = (
    None,
    "Its {score} is lower.",
    "Its {score} is as high, and ties go to the earlier column.",
    "Its gain is below the average, and C4.5 compares gain ratios only from the average up.",
    "The threshold penalty takes all of its gain.",
    "It is as good or better at this node alone, but the subtree below the split in use did better.",
)
_FORCED = "It is as good or better, but the test in use was forced."
_RECOUNTED = "It is as good or better at this node, but the test in use was chosen on other rows or for its subtree."
_ONLY_HEAVIEST = f"Some splits here have no candidates: a tree keeps them for its {MOST_NODES:,} heaviest splits."
_NO_CANDIDATES = "This tree has no candidates. A forest keeps none for its members, and an import has only its file's."
_SCORE_NAMES = {"id3": "gain", "c4.5": "gain ratio", "cart": "decrease in impurity"}


def node_report(
    tree: Tree,
    tree_id: str,
    *,
    node: int = 0,
    depth: int | None = None,
    limit: int = PAGE_SIZE,
    start: int = 0,
    search: str | None = None,
    conditions: bool = False,
) -> NodeReport:
    """The subtree of `node`, down to `depth` levels below it, from the id `start` on."""
    ids, limit = _selection(tree, node, depth), min(limit, MOST_WITH_CONDITIONS) if conditions else limit
    if search is None:
        ids = ids[ids >= start]
    else:
        ids = np.fromiter(islice(matching(tree, ids, search, start), limit + 1), np.int64)
    page = ids[: _page_length(tree, ids[:limit])]
    first, end = _candidate_runs(tree, page)
    _, rows = lay_out_runs(first, end - first)
    candidates = iter(_candidates(tree, rows))
    nodes = _nodes(tree, page)
    for entry, n_candidates in zip(nodes, (end - first).tolist(), strict=True):
        entry["candidates"] = list(islice(candidates, n_candidates))
        _mark_edits(tree, entry)
        if conditions:
            entry["conditions"] = conditions_at(tree, entry["id"])
    report = NodeReport(
        tree=tree_id,
        importance=tree.importance,
        next=str(ids[len(page)]) if len(page) < len(ids) else None,
        nodes=nodes,
        warnings=[UNVERIFIED] if is_unverified(tree.about) else _omissions(tree, page, end - first, rows),
    )
    if tree.classes:
        report["classes"] = list(tree.classes)
    if tree.positive_class is not None:
        report["positive_class"] = tree.classes[tree.positive_class]
    return report


def _mark_edits(tree: Tree, entry: Node) -> None:
    about, split = tree.about, entry["split"]
    if entry["id"] in about.fixed_predictions:
        entry["fixed"] = True
    if is_forced := bool(split) and entry["id"] in about.forced_tests:
        cast(ChosenSplit, split)["forced"] = True
    for candidate in entry["candidates"] if is_forced or about.counted_on else ():
        if candidate["verdict"] == "overruled" or (is_forced and candidate["verdict"] == "tied"):
            candidate["verdict"], candidate["reason"] = "overruled", _FORCED if is_forced else _RECOUNTED


def _selection(tree: Tree, node: int, depth: int | None) -> Longs:
    if not 0 <= node < len(tree.depths):
        detail = f"The tree has no node {node}. Its ids run from 0 to {len(tree.depths) - 1}."
        raise InvalidOption(detail, option="node")
    ids = np.arange(node, node + int(tree.subtree_sizes[node]))
    return ids if depth is None else ids[tree.depths[ids] - tree.depths[node] <= depth]


def _candidate_runs(tree: Tree, ids: Longs) -> tuple[Longs, Longs]:
    return np.searchsorted(tree.candidates.node, ids), np.searchsorted(tree.candidates.node, ids, "right")


def _page_length(tree: Tree, ids: Longs) -> int:
    """How many of these nodes fit in `MOST_VALUES`; at least one."""
    candidates, width = tree.candidates, len(tree.classes) + 3
    branches = np.minimum(np.diff(candidates.branch_start), MOST_BRANCHES)
    before = np.concatenate([[0], np.cumsum(_VALUES_PER_ENTRY + branches * width + np.diff(candidates.category_start))])
    first, end = _candidate_runs(tree, ids)
    n_listed = tree.nodes.category_start[ids + 1] - tree.nodes.category_start[ids]
    sizes = 3 * (_VALUES_PER_ENTRY + width) + 2 * n_listed + before[end] - before[first]
    return max(int(np.searchsorted(sizes.cumsum(), MOST_VALUES, "right")), 1)


def counts_as_list(counts: Floats) -> list[Any]:
    """Whole counts are written without a fraction."""
    whole = not (counts % 1).any() and counts.max(initial=0) <= 2**53
    return (counts.astype(np.int64) if whole else counts).tolist()  # type: ignore[no-any-return]


def _records(fields: dict[str, Iterable[Any]]) -> list[Any]:
    return [dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True)]


def _or_null(indices: NDArray[Any]) -> list[int | None]:
    return [None if index < 0 else index for index in indices.tolist()]


def _nodes(tree: Tree, page: Longs) -> list[Node]:
    nodes, ids, inner = tree.nodes, page.tolist(), page[tree.nodes.test[page] != LEAF]
    splits = dict(zip(inner.tolist(), _chosen_splits(tree, inner), strict=True))
    fields: dict[str, Iterable[Any]] = {
        "id": ids,
        "parent": _or_null(tree.parents[page]),
        "depth": tree.depths[page].tolist(),
        "condition": [condition_of(tree, node) for node in ids],
        "children": [children_of(nodes, node).tolist() for node in ids],
        "prediction": [tree.prediction_at(node) for node in ids],
        "count": counts_as_list(nodes.weight[page]),
    }
    if tree.classes:
        counts = nodes.class_counts[page]
        fields |= {"class_counts": counts_as_list(counts), "probabilities": nodes.answer[page].tolist()}
        fields |= {"entropy": impurities(counts, True).tolist(), "gini": impurities(counts, False).tolist()}
    else:
        fields |= {"mean": nodes.mean[page].tolist(), "variance": nodes.variance[page].tolist()}
    return _records(fields | {"estimate": [estimate_of(tree, node) for node in ids], "split": map(splits.get, ids)})


def condition_of(tree: Tree, node: int) -> str | None:
    """What leads to a node from its parent."""
    if not node:
        return None
    parent = int(tree.parents[node])
    return describe_branch(tree, parent, int(children_of(tree.nodes, parent).searchsorted(node)))


def _chosen_splits(tree: Tree, inner: Longs) -> list[ChosenSplit]:
    nodes = tree.nodes
    fields = _split_fields(tree, nodes, inner, nodes.child_start, tree.split_figures[inner])
    fields["unseen_branch"] = _or_null(nodes.unseen_branch[inner])
    if tree.about.algorithm == "c4.5":
        fields["empty_branches"] = nodes.empty_branches[inner].tolist()
    return _records(fields)


def _split_fields(
    tree: Tree, splits: Nodes | Candidates, rows: NDArray[Any], branch_start: NDArray[Any], figures: Floats
) -> dict[str, Iterable[Any]]:
    """The fields that a node's split and a candidate share, column by column."""
    columns, tests = [tree.columns[feature] for feature in splits.feature[rows].tolist()], splits.test[rows].tolist()
    thresholds = zip(columns, tests, splits.threshold[rows].tolist(), strict=True)
    fields: dict[str, Iterable[Any]] = {
        "feature": [column.name for column in columns],
        "test": [_TESTS[test] for test in tests],
        "threshold": [column.label(value) if test == THRESHOLD else None for column, test, value in thresholds],
        "groups": [
            _groups(tree, splits, row, branch_start) if test == CATEGORIES else None
            for row, test in zip(rows.tolist(), tests, strict=True)
        ],
        "missing_branch": _or_null(splits.missing_branch[rows]),
        "blends_missing": (splits.missing_branch[rows] == BLEND).tolist(),
    }
    shown = {"variance_reduction": kinds.GAIN, "split_information": kinds.SPLIT_INFORMATION}
    if tree.classes:
        shown = {
            "conditional_entropy": kinds.CONDITIONAL_ENTROPY,
            "gain": kinds.GAIN,
            "split_information": kinds.SPLIT_INFORMATION,
            "gain_ratio": kinds.GAIN_RATIO,
            "conditional_gini": kinds.CONDITIONAL_GINI,
        }
    if tree.about.algorithm == "c4.5":
        shown["known_fraction"] = kinds.KNOWN_FRACTION
    return fields | {name: figures[:, figure].tolist() for name, figure in shown.items()}


def _groups(tree: Tree, splits: Nodes | Candidates, row: int, branch_start: NDArray[Any]) -> list[list[Label]] | None:
    run = slice(splits.category_start[row], splits.category_start[row + 1])
    if run.start == run.stop:
        return None
    categories = tree.columns[splits.feature[row]].categories
    groups: list[list[Label]] = [[] for _ in range(branch_start[row + 1] - branch_start[row])]
    for code, branch in zip(splits.category_code[run].tolist(), splits.category_branch[run].tolist(), strict=True):
        groups[branch].append(categories[code])
    return groups


def _candidates(tree: Tree, rows: NDArray[Any]) -> list[Candidate]:
    candidates = tree.candidates
    fields = _split_fields(tree, candidates, rows, candidates.branch_start, candidates.figures[rows])
    fields["score"] = candidates.score[rows].tolist()
    if tree.about.algorithm == "c4.5":
        fields["threshold_penalty"] = candidates.threshold_penalty[rows].tolist()
    reasons = [reason and reason.format(score=_SCORE_NAMES[tree.about.algorithm]) for reason in _REASONS]
    verdicts = candidates.verdict[rows].tolist()
    fields["verdict"], fields["reason"] = map(_VERDICTS.__getitem__, verdicts), map(reasons.__getitem__, verdicts)
    first = candidates.branch_start[rows]
    start, listed = lay_out_runs(first, np.minimum(candidates.branch_start[rows + 1] - first, MOST_BRANCHES))
    branches = _branches(tree, candidates.branches[listed])
    fields["branches"] = map(branches.__getitem__, map(slice, start[:-1].tolist(), start[1:].tolist()))
    return _records(fields)


def _branches(tree: Tree, sums: Floats) -> list[Branch]:
    if not tree.classes:
        return cast(list[Branch], _records({"count": counts_as_list(sums[:, 0]), "mean": sums[:, 1].tolist()}))
    figures = zip(counts_as_list(sums.sum(axis=1)), counts_as_list(sums), impurities(sums, True).tolist(), strict=True)
    return [{"count": count, "class_counts": counts, "entropy": entropy} for count, counts, entropy in figures]


def _omissions(tree: Tree, page: Longs, n_candidates: Longs, rows: NDArray[Any]) -> list[Notice]:
    candidates = tree.candidates
    unlisted = (candidates.test == CATEGORIES) & (np.diff(candidates.category_start) == 0)
    omissions = (
        (
            ((tree.nodes.test[page] != LEAF) & (n_candidates == 0)).any(),
            "candidates_left_out",
            _ONLY_HEAVIEST if len(candidates.node) else _NO_CANDIDATES,
        ),
        (
            len(tree.columns) > MOST_FEATURES and (n_candidates >= MOST_FEATURES).any(),
            "features_left_out",
            f"A node keeps the candidates of its best {MOST_FEATURES} features, of {len(tree.columns):,}.",
        ),
        (
            (unlisted | (np.diff(candidates.branch_start) > MOST_BRANCHES))[rows].any(),
            "branches_left_out",
            f"Past {MOST_CATEGORIES} categories, a losing candidate lists no groups and no multiway branches, and the "
            f"one in use lists its first {MOST_BRANCHES} branches. The node's children have the rest. In an imported "
            "tree, a losing candidate lists no groups if one of its categories is rare.",
        ),
    )
    return [Notice(code, detail) for applies, code, detail in omissions if applies]
