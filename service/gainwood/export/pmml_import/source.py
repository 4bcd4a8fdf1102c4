"""The tree as the file has it, and PMML's way through it: to the first child whose predicate holds."""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from gainwood.export.pmml_import.elements import Element, is_number
from gainwood.export.pmml_import.fields import Fields
from gainwood.export.pmml_import.inputs import Input
from gainwood.export.pmml_import.predicates import (
    TAGS,
    Predicate,
    Truth,
    given,
    inputs_of,
    read_predicate,
    unknown_as_false,
)
from gainwood.export.pmml_import.target import Answer, Target
from gainwood.export.pmml_import.values import Value

_BLENDING = ("weightedConfidence", "aggregateNodes")
_STRATEGIES = ("none", "lastPrediction", "nullPrediction", "defaultChild", *_BLENDING)


@dataclass(eq=False, slots=True)
class SourceNode:
    place: Element
    answer: Answer | None
    predicate: Predicate = Truth.TRUE
    parent: "SourceNode | None" = None
    count: float | None = None
    variance: float = 0.0
    children: list["SourceNode"] = field(default_factory=list)
    default_child: "SourceNode | None" = None
    inputs: set[Input | None] = field(default_factory=set)  # Those of its predicate.


class Choosing(NamedTuple):
    """The row is at a node, and its children before `child` did not take it. This is left of that child's predicate."""

    node: SourceNode
    child: int
    predicate: Predicate


class Ending(enum.Enum):
    REFUSED = enum.auto()
    BLENDED = enum.auto()


Outcome: TypeAlias = Choosing | SourceNode | Ending  # A node stands for its answer.


class Source:
    def __init__(self, model: Element, fields: Fields, target: Target) -> None:
        self.strategy = model.choice("missingValueStrategy", _STRATEGIES, "none")
        no_true_child = ("returnNullPrediction", "returnLastPrediction")
        self._falls_back = model.choice("noTrueChildStrategy", no_true_child, no_true_child[0]) == no_true_child[1]
        self._is_rpart = fields.is_rpart
        self._may_blend = self.strategy in _BLENDING and not target.is_regression
        self._null: Outcome = SourceNode(model, default, count=0.0) if (default := target.default()) else Ending.REFUSED
        self.top, self.n_nodes = SourceNode(model, None), 0  # The root is its only child, and has a predicate too.
        pending = [(self.top, model.one("Node"))]
        while pending:
            parent, element = pending.pop()
            node = _read_node(element, parent, fields, target)
            parent.children.append(node)
            if element.get("id") is not None and element.get("id") == parent.place.get("defaultChild"):
                parent.default_child = node
            pending += [(node, child) for child in reversed(element.all("Node"))]
            self.n_nodes += 1

    def enter(self, node: SourceNode) -> Outcome:
        if node.children:
            return Choosing(node, 0, node.children[0].predicate)
        return node if node.answer else Ending.REFUSED

    def step(self, state: Choosing, column: Input | None, cell: Value) -> tuple[Outcome, int]:
        """How far this cell alone takes the row, and the number of children that were tried."""
        node, predicate = state.node, state.predicate
        for at in range(state.child, len(node.children)):
            child, n_tried = node.children[at], at - state.child + 1
            if at > state.child:
                predicate = child.predicate
                if not child.inputs <= {column}:
                    return Choosing(node, at, predicate), n_tried
            truth = given(predicate, column, cell)
            truth = unknown_as_false(truth) if self.strategy == "none" else truth
            if not isinstance(truth, Truth):
                return Choosing(node, at, truth), n_tried
            if truth is Truth.TRUE:
                return self.enter(child), n_tried
            if truth is Truth.REFUSED:
                return Ending.REFUSED, n_tried
            if truth is Truth.UNKNOWN:
                return self._if_unknown(node, column, cell), n_tried
        return self._if_no_child(node), len(node.children)

    def _if_no_child(self, node: SourceNode) -> Outcome:
        # Whatever the file says, rpart asks its surrogates about a category that neither child lists.
        if self._is_rpart and node.children[0].place.all("CompoundPredicate"):
            return Ending.REFUSED
        return node if self._falls_back and node.answer else self._null

    def _if_unknown(self, node: SourceNode, column: Input | None, cell: Value) -> Outcome:
        if self.strategy == "nullPrediction" or node is self.top:
            return self._null
        if self.strategy == "lastPrediction" and node.answer:
            return node
        if self.strategy == "defaultChild" and node.default_child:
            return self.enter(node.default_child)
        is_open = (given(child.predicate, column, cell) is Truth.UNKNOWN for child in node.children)
        return Ending.BLENDED if self._may_blend and cell is None and all(is_open) else Ending.REFUSED


def _read_node(element: Element, parent: SourceNode, fields: Fields, target: Target) -> SourceNode:
    for embedded in element.all("Regression", "DecisionTree"):
        raise embedded.inexact("a node has a model of its own, where Gainwood's give one answer each")
    answer, predicate = target.answer_of(element), read_predicate(element.one(*TAGS), fields)
    # KNIME has a regression node's figures in extensions.
    extras = {
        each.get("name"): float(text) for each in element.all("Extension") if is_number(text := each.get("value") or "")
    }
    count = element.number("recordCount")
    if count is None:
        count = sum(answer.counts.values()) if answer and answer.counts else extras.get("totalSum")
    if count is not None and not 0 <= count <= 1e15:
        raise element.malformed("its count of records is out of range")
    variance = max(extras.get("sumSquaredDeviation", 0.0), 0.0) / count if count else 0.0
    return SourceNode(element, answer, predicate, parent, count, variance, inputs=inputs_of(predicate))
