"""PMML 4.4: a TreeModel.

PMML's own blending, `weightedConfidence`, knows neither costs nor our rule for ties, and consumers differ on it. So
for a tree that blends, derived fields work out each node's share of the row, and the TreeModel only names the class.
"""

from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import count

import numpy as np

from gainwood.export.limits import check_answers_all, check_program, inexact
from gainwood.export.markup import NOT_XML, element, opening
from gainwood.export.programs.branch_conditions import Condition, conditions_of, nested_choices
from gainwood.export.programs.inputs import check_reads_iso_dates, inputs_of, label_type
from gainwood.export.programs.pmml_fields import apply, cell_fields, data_field, derived, field
from gainwood.kernels import Floats
from gainwood.tables.spec import MISSING
from gainwood.tables.values.cells import text_of
from gainwood.tree.model import DECISION_TOLERANCE, Tree, scaled_costs
from gainwood.tree.nodes import LEAF

MOST_NODES = 250_000
MOST_NESTED_NODES = 100  # XML parsers limit nesting, and consumers recurse. Deeper trees are flattened.

_HEADER = """\
<?xml version="1.0" encoding="UTF-8"?>
<!--
A decision tree, exported by Gainwood. Outer spaces in a value do not count.
  missing     no value, NaN, "", "?", "null" and the markers given in training
  numbers     numbers, or text with no thousands separator or unit; 25% is 0.25; other text gives no prediction
  dates       ISO 8601 text, UTC if it has no zone; other text gives no prediction
  categories  text; one that training never saw goes where the service sends it
-->
"""
_OPERATORS = {"<=": "lessOrEqual", ">": "greaterThan", "in": "isIn", "not in": "isNotIn"}


def to_pmml(tree: Tree) -> bytes:
    check_program("pmml", tree, MOST_NODES, NOT_XML)
    check_reads_iso_dates("pmml", tree)
    check_answers_all("pmml", tree)
    return "".join(_Writer(tree).document()).encode()


class _Writer:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.nodes, self.inputs = tree, tree.nodes, inputs_of(tree)
        self.classes = [text_of(label) for label in tree.classes]
        self.target_type = label_type(tree.classes)
        self.names = [tree.about.target.name, *tree.required_columns]
        # Inputs, derived fields and outputs share one set of names.
        prefixes = ("gainwood" + "_" * length for length in count(1))
        self.prefix = next(prefix for prefix in prefixes if not any(name.startswith(prefix) for name in self.names))
        self.cells = {feature: f"{self.prefix}{feature} {each.column.name}" for feature, each in self.inputs.items()}

    def document(self) -> Iterator[str]:
        tree, target, blending = self.tree, self.tree.about.target.name, self.tree.blends
        yield _HEADER + opening("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4") + "\n"
        application = element("Application", name="Gainwood", version=version("gainwood"))
        yield element("Header", application, modelVersion=tree.fingerprint) + "\n<DataDictionary>\n"
        yield from map(data_field, self.inputs.values())
        values = (element("Value", value=label) for label in self.classes)
        optype = "categorical" if self.classes else "continuous"
        yield element("DataField", *values, name=target, optype=optype, dataType=self.target_type)
        yield "\n</DataDictionary>\n<TransformationDictionary>\n"
        for feature, source in self.inputs.items():
            yield from cell_fields(source, self.cells[feature])
        if blending:
            yield from self._blending_fields()
        yield "</TransformationDictionary>\n"
        yield opening(
            "TreeModel",
            functionName=tree.task,
            algorithmName=tree.about.algorithm,
            missingValueStrategy="none",
            noTrueChildStrategy="returnLastPrediction",
        )
        yield "\n<MiningSchema>\n" + element("MiningField", name=target, usageType="target") + "\n"
        for name in tree.required_columns:
            yield element("MiningField", name=name) + "\n"
        yield "</MiningSchema>\n" + element("Output", *self._outputs(blending)) + "\n"
        yield from self._guarded(self._node_for_each_class() if blending else self._nodes())
        yield "</TreeModel>\n</PMML>\n"

    def _outputs(self, blending: bool) -> Iterator[str]:
        yield self._output(f"predicted_{self.names[0]}", feature="predictedValue", dataType=self.target_type)
        for index, label in enumerate(self.classes):
            name = f"probability_{label}"
            if blending:
                probability = field(f"{self.prefix}probability {index}")
                yield self._output(name, probability, feature="transformedValue", dataType="double")
            else:
                yield self._output(name, feature="probability", value=label, dataType="double")
        if not blending:
            yield self._output("node_id", feature="entityId", dataType="string")

    def _output(self, name: str, *content: str, **attributes: str) -> str:
        if name in self.names:
            raise inexact("pmml", f"the column '{name}' has the name of an output")
        return "\n" + element("OutputField", *content, name=name, **attributes)

    def _guarded(self, nodes: Iterator[str]) -> Iterable[str]:
        """A row with an unreadable number or date ends at a node without a score, above the tree."""
        cells = (self.cells[feature] for feature, source in self.inputs.items() if not source.column.is_categorical)
        tests = [element("SimplePredicate", field=f"{cell} unreadable", operator="equal", value=0) for cell in cells]
        if not tests:
            return nodes
        is_readable = element("CompoundPredicate", "<True/>", *tests, booleanOperator="and")
        return [f'<Node id="any row"><True/><Node id="readable row">{is_readable}\n', *nodes, "</Node></Node>\n"]

    def _nodes(self) -> Iterator[str]:
        """When flattened, a node's own answer is a choice like any other, and only answers have plain ids.

        Every node has an id, since JPMML numbers those that have none, and the numbers would collide.
        """
        flatten, n_open = self.tree.depth > MOST_NESTED_NODES, 1
        yield self._node(0, "<True/>", is_answer=not flatten)
        for level, when, target, opens in nested_choices(self.nodes, flatten=flatten):
            if flatten or (when and when.target != when.node):
                yield "</Node>" * (n_open - level - 1) + "\n"
                yield self._node(
                    target, self._predicate(when) if when else "<True/>", is_answer=not (flatten and opens)
                )
                n_open = level + 2
        yield "</Node>" * n_open + "\n"

    def _node(self, node: int, predicate: str, *, is_answer: bool) -> str:
        nodes = self.nodes
        score, weight = text_of(self.tree.prediction_at(node)), float(nodes.weight[node])
        figures = zip(self.classes, nodes.class_counts[node].tolist(), nodes.answer[node].tolist(), strict=False)
        shares = (element("ScoreDistribution", value=label, recordCount=n, probability=p) for label, n, p in figures)
        return (
            opening("Node", id=node if is_answer else f"below {node}", score=score, recordCount=weight)
            + predicate
            + "".join(shares)
        )

    def _predicate(self, condition: Condition) -> str:
        feature = int(self.nodes.feature[condition.node])
        cell = self.cells[feature]
        if self.tree.columns[feature].is_categorical:
            inside = condition.known in ("in", "none")
            codes = [MISSING] * (condition.missing == inside) + condition.codes  # MISSING is a code here.
            if not codes:
                return "<False/>" if inside else "<True/>"
            array = element("Array", " ".join(map(str, codes)), type="real")
            return element("SimpleSetPredicate", array, field=cell, booleanOperator="isIn" if inside else "isNotIn")
        parts = [element("SimplePredicate", field=cell, operator="isMissing")] * int(condition.missing)
        if condition.known == "all":
            parts.append(element("SimplePredicate", field=cell, operator="isNotMissing"))
        elif condition.known != "none":
            threshold = float(self.nodes.threshold[condition.node])
            parts.append(element("SimplePredicate", field=cell, operator=_OPERATORS[condition.known], value=threshold))
        return parts[0] if len(parts) == 1 else element("CompoundPredicate", *parts, booleanOperator="or")

    def _blending_fields(self) -> Iterator[str]:
        nodes, prefix = self.nodes, self.prefix
        ends = {node: field(f"{prefix}share {node}") for node in np.flatnonzero(nodes.test == LEAF).tolist()}
        for node in np.flatnonzero(nodes.test != LEAF).tolist():
            for condition in conditions_of(nodes, node):
                name = f"{prefix}{'stop' if condition.target == node else 'share'} {condition.target}"
                part = self._part(condition)
                yield derived(name, apply("*", field(f"{prefix}share {node}"), part) if node else part)
                if condition.target == node:
                    ends[node] = field(name)
        yield from self._sums("probability", nodes.answer, ends)
        if self.tree.about.fixed_predictions:
            yield from self._sums("vote", self.tree.votes, ends)
        yield from self._shortfalls("vote" if self.tree.about.fixed_predictions else "probability")

    def _sums(self, name: str, by_node: Floats, ends: dict[int, str]) -> Iterator[str]:
        order = sorted(ends)  # A consumer that works fields out on demand then finds a parent's share ready.
        for index, answers in enumerate(by_node[order].T.tolist()):
            terms = (apply("*", ends[node], answer) for node, answer in zip(order, answers, strict=True) if answer)
            yield derived(f"{self.prefix}{name} {index}", apply("sum", 0.0, *terms))

    def _shortfalls(self, deciding: str) -> Iterator[str]:
        """For each class, how far it is from being predicted."""
        prefix = self.prefix
        merits = probabilities = [field(f"{prefix}{deciding} {index}") for index in range(len(self.classes))]
        if cutoff := self.tree.cutoff:
            is_reached = apply("greaterOrEqual", probabilities[cutoff.positive], cutoff.least)
            yield derived(f"{prefix}shortfall {cutoff.positive}", apply("if", is_reached, 0.0, 1.0))
            yield derived(f"{prefix}shortfall {1 - cutoff.positive}", apply("if", is_reached, 1.0, 0.0))
            return
        if self.tree.cost_matrix is not None:
            merits = [
                apply("sum", *(apply("*", p, -cost) for p, cost in zip(probabilities, costs, strict=True)))
                for costs in scaled_costs(self.tree.cost_matrix).T.tolist()
            ]
        yield derived(f"{prefix}best", apply("max", *merits))
        for index, merit in enumerate(merits):
            yield derived(f"{prefix}shortfall {index}", apply("-", field(f"{prefix}best"), merit))

    def _part(self, condition: Condition) -> str:
        """How much of what reaches the node meets this condition."""
        nodes, feature = self.nodes, int(self.nodes.feature[condition.node])
        cell = field(self.cells[feature])
        if_known: str | float = float(condition.known == "all")
        if condition.known in _OPERATORS:
            operands: list[float] = [*condition.codes] or [float(nodes.threshold[condition.node])]
            if_known = apply("if", apply(_OPERATORS[condition.known], cell, *operands), 1.0, 0.0)
        is_categorical = self.tree.columns[feature].is_categorical
        is_missing = apply("equal", cell, MISSING) if is_categorical else apply("isMissing", cell)
        return apply("if", is_missing, condition.missing, if_known)

    def _node_for_each_class(self) -> Iterator[str]:
        yield '<Node id="classes"><True/>\n'
        for index, label in enumerate(self.classes):
            shortfall = f"{self.prefix}shortfall {index}"
            is_best = element("SimplePredicate", field=shortfall, operator="lessOrEqual", value=DECISION_TOLERANCE)
            yield element("Node", is_best, id=f"class {index}", score=label) + "\n"
        yield "</Node>\n"
