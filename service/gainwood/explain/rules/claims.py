"""A rule in one tree's terms: the region that it speaks of, and what it claims there."""

import math
from dataclasses import dataclass
from typing import Any

from gainwood.errors import InvalidOption, InvalidValue
from gainwood.explain.names import class_named, code_named, feature_named
from gainwood.explain.rules.types import Rule, RuleCondition
from gainwood.tables.encode.encoder import parse_cell
from gainwood.tables.spec import UNSEEN, Column, Label
from gainwood.tree.branches import KNOWN, ONLY_MISSING, Values, bits_of
from gainwood.tree.conditions import describe_label, describe_name
from gainwood.tree.model import Tree
from gainwood.tree.regions import Region, narrowed

PROBABILITY_TOLERANCE = 1e-12  # For the rounding in a blend's sum.


@dataclass(frozen=True)
class Classes:
    """The prediction is one of these."""

    allowed: frozenset[int]


@dataclass(frozen=True)
class Bounds:
    output: int  # A column of the answers.
    low: float
    high: float


@dataclass(frozen=True)
class Monotone:
    output: int
    feature: int
    sign: int  # 1 if the output may only rise with the feature.


Claim = Classes | Bounds | Monotone


def tolerance_of(tree: Tree) -> float:
    return PROBABILITY_TOLERANCE if tree.classes else 0.0


def region_of(tree: Tree, rule: Rule) -> Region:
    region: Region = dict.fromkeys(tree.used_features.tolist(), KNOWN) if rule.complete_rows else {}
    for condition in rule.when:
        feature = feature_named(tree, condition.column, "when")
        values = _values_of(tree.columns[feature], condition)
        narrower = narrowed(region, feature, values._replace(missing=True) if condition.or_missing else values)
        if narrower is None:
            detail = f"No value of '{condition.column}' meets all of `when`, so the rule says nothing. Correct it."
            raise InvalidOption(detail, column=condition.column, option="when")
        region = narrower
    return region


def _values_of(column: Column, condition: RuleCondition) -> Values:
    op = condition.op
    if op in ("known", "missing"):
        return KNOWN if op == "known" else ONLY_MISSING
    if op != "=" and column.is_categorical == (op[0] in "<>"):
        ops = "=, !=, in, not in or unseen" if column.is_categorical else "<, <=, >, >= or ="
        detail = f"Column '{column.name}' is {column.type}, so '{op}' does not apply. Use {ops}."
        raise InvalidOption(detail, column=column.name, option="when")
    if op == "unseen":
        return Values(bits=-1 << len(column.categories), missing=False)
    if column.is_categorical:
        labels = named = _listed(condition.value)
        if len(column.categories) < (column.distinct_count or 0):  # An export left some out, which go as unseen ones.
            labels = [label for label in named if parse_cell(column, label) != UNSEEN]
        bits = bits_of([code_named(column, label, "when") for label in labels])
        unseen = -1 << len(column.categories) if len(labels) < len(named) else 0
        return Values(bits=bits | unseen if op in ("=", "in") else ~bits, missing=False)
    if math.isnan(number := parse_cell(column, condition.value)):
        detail = f"The tree reads {condition.value!r} in '{column.name}' as missing. Use the operator 'missing'."
        raise InvalidValue(detail, column=column.name)
    below = math.nextafter(number, -math.inf)
    low = {">": number, ">=": below, "=": below}.get(op, -math.inf)
    return Values(low, {"<": below, "<=": number, "=": number}.get(op, math.inf), missing=False)


def _listed(labels: Any) -> list[Label]:
    return labels if isinstance(labels, list) else [labels]


def claims_of(tree: Tree, rule: Rule) -> list[Claim]:
    if rule.always is not None:
        return [Classes(frozenset(class_named(tree, label, "always") for label in _listed(rule.always)))]
    if rule.never is not None:
        forbidden = {class_named(tree, label, "never") for label in _listed(rule.never)}
        return [Classes(frozenset(range(len(tree.classes))) - forbidden)]
    output = _output_of(tree, rule)
    if rule.monotonic is None:
        low = -math.inf if rule.at_least is None else rule.at_least - tolerance_of(tree)
        return [Bounds(output, low, math.inf if rule.at_most is None else rule.at_most + tolerance_of(tree))]
    claims: list[Claim] = []
    for name, direction in rule.monotonic.items():
        column = tree.columns[feature := feature_named(tree, name, "monotonic")]
        if column.is_categorical and not column.levels:
            detail = f"`monotonic` names '{name}', whose categories have no order. Train with it in `ordered`."
            raise InvalidOption(detail, column=name, option="monotonic")
        claims.append(Monotone(output, feature, 1 if direction == "increasing" else -1))
    return claims


def _output_of(tree: Tree, rule: Rule) -> int:
    if rule.for_class is not None:
        return class_named(tree, rule.for_class, "for_class")
    if len(tree.classes) > 2:
        detail = f"The tree has {len(tree.classes)} classes. Name the one that the rule is about as `for_class`."
        raise InvalidOption(detail, option="for_class")
    return default_output(tree)


def default_output(tree: Tree) -> int:
    """What a rule without `for_class` speaks of: the positive class if training named it, or else the second."""
    if tree.positive_class is not None and tree.about.parameters.get("positive_class") is not None:
        return tree.positive_class
    return max(len(tree.classes) - 1, 0)


def statement_of(tree: Tree, rule: Rule) -> str:
    subject = describe_name(tree.about.target)
    if rule.never is not None or rule.always is not None:
        word, labels = ("always", rule.always) if rule.never is None else ("never", rule.never)
        claim = f"{subject} is {word} {' or '.join(map(describe_label, _listed(labels)))}"
    else:
        if tree.classes:
            subject = f"the probability of {subject} = {describe_label(tree.classes[_output_of(tree, rule)])}"
        verbs = {"increasing": "lowers", "decreasing": "raises"}
        parts = [f"a higher {name} never {verbs[way]} {subject}" for name, way in (rule.monotonic or {}).items()]
        bounds = {"at least": rule.at_least, "at most": rule.at_most}
        limits = " and ".join(f"{words} {bound!r}" for words, bound in bounds.items() if bound is not None)
        claim = ", and ".join(parts) or f"{subject} is {limits}"
    scope = [_in_words(condition) for condition in rule.when]
    scope += ["no value is missing"] * rule.complete_rows + ["whole columns hold whole numbers"] * rule.whole_numbers
    return f"When {' and '.join(scope)}, {claim}." if scope else f"For every row, {claim}."


def _in_words(condition: RuleCondition) -> str:
    test = f"is {condition.op}"
    if condition.value is not None:
        labels = ", ".join(map(describe_label, _listed(condition.value)))
        test = f"{condition.op} {{{labels}}}" if isinstance(condition.value, list) else f"{condition.op} {labels}"
    return f"({condition.column} {test} or missing)" if condition.or_missing else f"{condition.column} {test}"
