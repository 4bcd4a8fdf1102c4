"""Counts and answers for the drafted nodes. The counts must add up, which those in a file need not."""

import math
from collections import Counter
from typing import Any

import numpy as np

from gainwood.export.document import Node
from gainwood.export.pmml_import.source import SourceNode
from gainwood.export.pmml_import.splits import Draft
from gainwood.export.pmml_import.target import Answer, Target
from gainwood.kernels import Floats
from gainwood.tables.spec import Label
from gainwood.tree.model import decide
from gainwood.tree.refusals.types import Refused

_NO_ROWS = 1e-12  # The count of a leaf that no training row reached, since every node needs one above 0.
_MOST_FIGURES = 50_000_000  # Nodes times classes.


class Figures:
    def __init__(self, root: Draft, target: Target, strategy: str) -> None:
        if not (root.children or root.ends["known"]):
            raise root.source.place.malformed("no row gets a prediction")
        drafts, pending = [], [root]
        while pending:
            drafts.append(draft := pending.pop())
            pending += reversed(draft.children)
        if len(drafts) * len(target.classes) > _MOST_FIGURES:
            raise root.source.place.inexact(f"its nodes have more than {_MOST_FIGURES:,} probabilities")
        self._target, self._sums_counts = target, strategy == "aggregateNodes"
        self._nodes = {draft: Node(id=at, count=0.0, split=draft.split) for at, draft in enumerate(drafts)}
        self._n_leaves = Counter(draft.source for draft in drafts if not draft.children and draft.ends["known"])
        self._nested = {child for draft in drafts for child in draft.children if child.source is draft.source}
        self._can_blend: set[Draft] = set()  # The subtrees whose blend is the same here as in PMML.
        self._fixed: dict[int, Label] = {}
        self._refusing: dict[int, Refused] = {}
        for draft in reversed(drafts):
            self._add_figures(draft, self._nodes[draft])
            self._settle_blend(draft, self._nodes[draft])
            self._note_refusal(draft, self._nodes[draft])

    def as_document(self) -> dict[str, Any]:
        return {"nodes": list(self._nodes.values()), "fixed_predictions": self._fixed, "refusing_nodes": self._refusing}

    def _add_figures(self, draft: Draft, node: Node) -> None:
        source, children = draft.source, [self._nodes[child] for child in draft.children]
        is_answering = any(draft.ends.values())
        if node.split:
            node.split.children, node.count = [child.id for child in children], sum(child.count for child in children)
        else:
            node.count = max(_own_count(source) / self._n_leaves[source] if is_answering else 0.0, _NO_ROWS)
        # The source's answer is not that of a part of its rows, nor that of them all if it is for its other rows.
        is_whole = not children or (draft not in self._nested and source not in self._n_leaves)
        answer = source.answer if is_answering or is_whole else None
        if self._target.is_regression:
            _add_value(node, answer, source.variance if not source.children else 0.0, children)
            return
        _add_probabilities(node, answer, children, len(self._target.classes))
        if answer and is_answering and decide(np.array([node.probabilities]), None)[0] != answer.prediction:
            self._fixed[node.id] = self._target.classes[int(answer.prediction)]

    def _settle_blend(self, draft: Draft, node: Node) -> None:
        """A row that PMML would blend otherwise is refused."""
        are_plain = all(child in self._can_blend and self._has_its_count(child, draft) for child in draft.children)
        if node.split and node.split.missing == "blend":
            # A sum of the leaves' counts is a blend only if no other test lies between.
            is_deep = self._sums_counts and any(child.children for child in draft.source.children)
            if is_deep or not are_plain:
                node.split.missing, draft.ends["missing"] = "stop", False
        answer = draft.source.answer
        is_plain = all(draft.ends.values()) and node.id not in self._fixed and answer and answer.is_confidence
        if are_plain and (is_plain or not draft.ends):
            self._can_blend.add(draft)

    def _has_its_count(self, draft: Draft, parent: Draft) -> bool:
        source = draft.source
        if source is parent.source:
            return bool(draft.children)
        count = math.nan if source.count is None else source.count
        return source.parent is parent.source and math.isclose(self._nodes[draft].count, count, abs_tol=1e-9)

    def _note_refusal(self, draft: Draft, node: Node) -> None:
        of_missing, of_known = (draft.ends.get(kind) is False for kind in ("missing", "known"))
        if of_known:
            self._refusing[node.id] = "all" if of_missing or not draft.children else "unlisted"
        elif of_missing:
            self._refusing[node.id] = "missing"


def _own_count(source: SourceNode) -> float:
    """The rows that a node answers itself. A file without counts gives 1 to each leaf."""
    return 1.0 if source.count is None else source.count - sum(child.count or 0.0 for child in source.children)


def _add_value(node: Node, answer: Answer | None, variance: float, children: list[Node]) -> None:
    node.mean, node.variance = answer.prediction if answer else 0.0, variance
    if children:
        shares, means, variances = np.array([(c.count / node.count, c.mean, c.variance) for c in children]).T
        with np.errstate(all="ignore"):  # What overflows is refused when the document is read.
            node.mean = float(shares @ means)
            node.variance = float(shares @ (variances + (means - node.mean) ** 2))
    node.value = answer.prediction if answer else node.mean


def _add_probabilities(node: Node, answer: Answer | None, children: list[Node], n_classes: int) -> None:
    probabilities = _spread(answer.probabilities, n_classes) if answer else np.full(n_classes, 1 / n_classes)
    if children:
        counts = np.array([child.class_counts for child in children]).sum(axis=0)
    else:
        counts = _spread(answer.counts, n_classes) if answer and any(answer.counts.values()) else probabilities
        counts = counts * (node.count / counts.sum())
    node.class_counts, node.probabilities = counts.tolist(), (probabilities if answer else counts / node.count).tolist()


def _spread(figures: dict[int, float], n_classes: int) -> Floats:
    spread = np.zeros(n_classes)
    spread[list(figures)] = list(figures.values())
    return spread
