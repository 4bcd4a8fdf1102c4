"""A `json` export back to a model. The document is untrusted, and no array is larger than its share of the text."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import accumulate, chain
from typing import Any, TypeVar

import msgspec
import numpy as np

from gainwood.errors import InvalidTree, NewerFormat
from gainwood.export.checksum import checksum_of
from gainwood.export.document import FORMAT, VERSION, Candidate, Node, Question, Split
from gainwood.export.json import FIGURES, ROUTES, TESTS, VERDICTS
from gainwood.kernels import Floats, Ints
from gainwood.packing import Buffer
from gainwood.tables.spec import EPOCH, Column, Label, label_order
from gainwood.tables.values.cells import clean, plain
from gainwood.tree.candidates import Candidates
from gainwood.tree.figures import split_figures
from gainwood.tree.forest.model import Forest, SingleLeaf, validated_forest
from gainwood.tree.model import About, Tree, importance_of, removed_by_feature
from gainwood.tree.nodes import BLEND, CATEGORIES, LEAF, STOP, THRESHOLD, Nodes
from gainwood.tree.refusals.rows import with_refusal_warning
from gainwood.tree.unverified import as_unverified
from gainwood.tree.validate import require, validate

Part = TypeVar("Part")

_BRANCHES: dict[Any, int] = {name: branch for branch, name in ROUTES.items()}
_EARLIEST, _LATEST = (
    (moment - EPOCH).total_seconds() for moment in (datetime.min, datetime.max.replace(microsecond=999_000))
)
_MOST_PARAMETER_LEVELS = 4  # As in parameters → first_split → groups → a group → a category. Edits have as many.


class _Envelope(msgspec.Struct):
    """What every version starts with."""

    format: str
    version: int


class _Member(msgspec.Struct):
    nodes: list[Node]


class _Body(msgspec.Struct):
    """A tree has `nodes`, and a forest `members`, `importance` and `single_leaf`."""

    nodes: list[Node] = []
    members: list[_Member] = []
    importance: dict[str, float] = {}
    single_leaf: SingleLeaf | None = None
    fingerprint: str | None = None
    checksum: str | None = None  # Version 1 has none.


def from_json(
    data: Buffer, *, max_nodes: int, max_columns: int, max_classes: int, max_members: float = math.inf
) -> Tree | Forest:
    envelope = _decode(data, _Envelope)
    require(envelope.format == FORMAT and envelope.version > 0, f"its `format` is not '{FORMAT}' with a `version`")
    if envelope.version > VERSION:
        raise NewerFormat(
            f"The export has format version {envelope.version}, and this Gainwood reads up to {VERSION}. "
            "Upgrade Gainwood."
        )
    about, body = _decode(data, About), _decode(data, _Body)
    for count, limit, what in (
        (len(body.nodes) + sum(len(member.nodes) for member in body.members), max_nodes, "nodes"),
        (len(about.columns), max_columns, "columns"),
        (len(about.target.categories), max_classes, "classes"),
    ):
        if count > limit:
            raise InvalidTree(
                f"The tree has {count:,} {what}, and the limit is {limit:,}. Raise the setting max_{what}.", limit=limit
            )
    require(len(body.members) <= max_members, f"it has more than {max_members:,} members")
    _check_about(about)
    columns, is_forest = _Columns(about.columns), about.algorithm == "forest"
    require(not (body.nodes if is_forest else body.members), "only a forest has `members`, in place of `nodes`")
    trees = [_tree(member.nodes, columns, about) for member in (body.members if is_forest else [_Member(body.nodes)])]
    members = [each.nodes for each in trees]
    tree = validated_forest(about, members, body.importance, body.single_leaf) if is_forest else trees[0]
    if body.fingerprint not in (None, tree.fingerprint):
        raise InvalidTree(
            "The tree does not match its `fingerprint`, so it was changed after it was exported. "
            "Export it again or, if the change is meant, leave out `fingerprint`."
        )
    is_unchanged = (
        (body.fingerprint is not None and not is_forest)
        if body.checksum is None
        else body.checksum == checksum_of(tree)
    )
    if is_unchanged:
        return tree
    if isinstance(tree, Forest):
        return replace(tree, about=as_unverified(about), importance=_importance(tree), single_leaf=None)
    return with_refusal_warning(Tree(as_unverified(about), tree.nodes, _candidates([], columns, about)))


def _tree(entries: list[Node], columns: "_Columns", about: About) -> Tree:
    require(len(entries), "it has no nodes")
    require([entry.id for entry in entries] == list(range(len(entries))), "the nodes' ids do not count up from 0")
    tree = validate(Tree(about, _nodes(entries, columns, about), _candidates(entries, columns, about)))
    _check_values(tree)
    return tree


def _importance(forest: Forest) -> dict[str, float]:
    nodes = forest.nodes
    removed = removed_by_feature(nodes, split_figures(nodes), len(forest.columns), nodes.weight[0])
    return importance_of(forest.columns, forest.used_features, removed)


def _decode(data: Buffer, shape: type[Part]) -> Part:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidTree(f"This is not a valid tree: {str(error)[:300]}. Send the `json` export as it is.") from None


class _Columns:
    """Turns the names in tests into the indices that the arrays hold."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._index = {column.name: index for index, column in enumerate(columns)}
        self._codes = [{label_order(label): code for code, label in enumerate(c.categories)} for c in columns]

    def arrays(self, questions: Sequence[Question | None]) -> dict[str, Any]:
        """Those that nodes and candidates have alike. A name that is not known becomes -1, which is not valid."""
        features = [self._index.get(question.feature, -1) if question else -1 for question in questions]
        listed = [self._listed(question, feature) for question, feature in zip(questions, features, strict=True)]
        pairs = _ints(list(chain.from_iterable(listed))).reshape(-1, 2)
        has_threshold = all(q.threshold is not None for q in questions if q and q.test == "threshold")
        require(has_threshold, "a test lacks its threshold")
        return {
            "test": np.array([TESTS.index(q.test) if q else LEAF for q in questions], np.uint8),
            "feature": _ints(features),
            "threshold": np.array([q.threshold if q and q.threshold is not None else 0.0 for q in questions]),
            "missing_branch": _ints([_BRANCHES.get(q.missing, q.missing) if q else STOP for q in questions]),
            "category_start": _starts(listed),
            "category_code": pairs[:, 0].copy(),
            "category_branch": pairs[:, 1].copy(),
        }

    def _listed(self, question: Question | None, feature: int) -> Sequence[tuple[int, int]]:
        if question is None or not question.groups or feature < 0:
            return ()
        codes, groups = self._codes[feature], enumerate(question.groups)
        return sorted((codes.get(label_order(label), -1), branch) for branch, group in groups for label in group)


def _nodes(entries: list[Node], columns: _Columns, about: About) -> Nodes:
    n_classes = len(about.target.categories)
    splits: list[Split | None] = [entry.split for entry in entries]
    children = [split.children if split else () for split in splits]
    if n_classes:
        class_counts = _matrix([entry.class_counts for entry in entries], n_classes, "class_counts")
        answer = _matrix([entry.probabilities for entry in entries], n_classes, "probabilities")
        mean = variance = np.empty(0)
    else:
        figures = _matrix([[entry.mean, entry.variance, entry.value] for entry in entries], 3, "mean")
        mean, variance, answer = figures[:, 0].copy(), figures[:, 1].copy(), figures[:, 2:].copy()
        class_counts = np.empty((len(entries), 0))
    blended = {node: split.blended_counts for node, split in enumerate(splits) if split and split.blended_counts}
    blended_counts = np.zeros((len(entries) if blended else 0, n_classes))
    blended_counts[list(blended)] = _matrix(list(blended.values()), n_classes, "blended_counts")
    return Nodes(
        **columns.arrays(splits),
        unseen_branch=_ints([_BRANCHES.get(split.unseen, split.unseen) if split else STOP for split in splits]),
        empty_branches=_ints([split.empty_branches if split else 0 for split in splits]),
        child_start=_starts(children),
        children=_ints(list(chain.from_iterable(children))),
        weight=np.array([entry.count for entry in entries]),
        class_counts=class_counts,
        blended_counts=blended_counts,
        mean=mean,
        variance=variance,
        answer=answer,
    )


def _candidates(entries: list[Node], columns: _Columns, about: About) -> Candidates:
    rows: list[Candidate] = [candidate for entry in entries for candidate in entry.candidates]
    branches = [row.branches for row in rows]
    return Candidates(
        **columns.arrays(rows),
        node=_ints([entry.id for entry in entries for _ in entry.candidates]),
        verdict=np.array([VERDICTS.index(row.verdict) for row in rows], np.uint8),
        score=np.array([row.score for row in rows]),
        threshold_penalty=np.array([row.threshold_penalty for row in rows]),
        figures=_matrix([[getattr(row, name) for name in FIGURES] for row in rows], len(FIGURES), "figures"),
        branch_start=_starts(branches),
        branches=_matrix(list(chain.from_iterable(branches)), len(about.target.categories) or 2, "branches"),
    )


def _ints(values: Sequence[Any]) -> Ints:
    return np.array(values, np.int32)


def _starts(runs: Sequence[Sequence[Any]]) -> Ints:
    return _ints(list(accumulate(map(len, runs), initial=0)))


def _matrix(rows: Sequence[Sequence[float | None] | None], width: int, name: str) -> Floats:
    require(all(row is not None and len(row) == width for row in rows), f"some `{name}` are not {width} numbers")
    return np.array(rows, np.float64).reshape(len(rows), width)


def _check_about(about: About) -> None:
    """That the columns are as reading a table leaves them, which everything else relies on."""
    for column in (about.target, *about.columns):
        require(column.name, "a column has no name")
        require(column.name == clean(column.name), f"no table can have a column named {column.name[:100]!r}")
        require(all(map(_is_label, column.categories)), f"'{column.name}' has a category that no cell can hold")
        counts = (column.missing_count, column.distinct_count or 0)
        require(all(0 <= count < 2**63 for count in counts), f"'{column.name}' has a count out of range")
        if column.type == "datetime":
            accepted = about.accepted.get(column.name, column)
            bounds = column.minimum, column.maximum, accepted.minimum, accepted.maximum
            _check_dates([bound for bound in bounds if bound is not None])
    require(all(0 <= count < 2**63 for own in about.category_counts.values() for count in own), "a count is wrong")
    named, m = about.parameters.get("positive_class"), about.parameters.get("shrinkage", 0)
    require(named is None or named in about.target.categories, "its `positive_class` is none of its classes")
    require(isinstance(m, int | float) and 0 <= m <= 1e18, "its `shrinkage` is not a count")
    level = [value for part in (about.parameters, *about.edits) for value in part.values()]
    for _ in range(_MOST_PARAMETER_LEVELS):
        inner = (
            value.values() if isinstance(value, dict) else value for value in level if isinstance(value, dict | list)
        )
        level = list(chain.from_iterable(inner))
    require(not level, "its parameters are nested too deeply")


def _is_label(label: Label) -> bool:
    read = plain(label)
    return type(read) is type(label) and read == label and (isinstance(label, str) or -(2**63) <= label < 2**63)


def _check_dates(seconds: Any) -> None:
    seconds = np.asarray(seconds)
    require((seconds >= _EARLIEST) & (seconds <= _LATEST), "a date is not within the years 1 to 9999")


def _check_values(tree: Tree) -> None:
    """What passes the kernels' checks, and yet no training gives."""
    nodes, candidates = tree.nodes, tree.candidates
    is_date = np.array([column.type == "datetime" for column in tree.columns] + [False])
    for splits in (nodes, candidates):
        _check_dates(splits.threshold[is_date[splits.feature]])
    require((nodes.test == THRESHOLD) | (nodes.threshold == 0), "a test has a threshold that it does not use")
    require((nodes.test != CATEGORIES) | (np.diff(nodes.category_start) > 0), "a test lists no category")
    require(bool(tree.classes) or nodes.missing_branch != BLEND, "a regression tree blends")
    counts = candidates.branches if tree.classes else candidates.branches[:, 0]
    require((counts >= 0) & (counts <= 2 * nodes.weight[0]), "a candidate's counts are out of range")
    with np.errstate(all="ignore"):
        finite = np.isfinite(tree.split_figures).all() and all(map(math.isfinite, tree.importance.values()))
        if not tree.classes:
            gaps = (nodes.answer[:, 0] - nodes.mean) ** 2 + (nodes.mean - nodes.mean[np.maximum(tree.parents, 0)]) ** 2
            finite &= np.isfinite(nodes.weight * (nodes.variance + gaps)).all()
    require(finite, "its figures overflow")
