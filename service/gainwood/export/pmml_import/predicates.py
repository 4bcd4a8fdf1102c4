"""A node's condition, and what is left of it once one column's cell is known."""

import enum
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from gainwood.export.pmml_import import expressions as ex
from gainwood.export.pmml_import.elements import MOST_NESTED, Element
from gainwood.export.pmml_import.expressions import Expression
from gainwood.export.pmml_import.fields import COMPARISONS, Fields
from gainwood.export.pmml_import.inputs import Input
from gainwood.export.pmml_import.values import InvalidCell, Value

TAGS = ("SimplePredicate", "SimpleSetPredicate", "CompoundPredicate", "True", "False")
_ITEM = re.compile(r'"((?:\\"|[^"])*+)"|(\S+)')


class Truth(enum.Enum):
    TRUE = True
    FALSE = False
    UNKNOWN = None  # For want of a value.
    REFUSED = "refused"  # The cell is invalid, or a surrogate split would decide.


class Compound(NamedTuple):
    operator: str
    parts: tuple["Predicate", ...]


Predicate: TypeAlias = Truth | Expression | Compound


def read_predicate(element: Element, fields: Fields, depth: int = 0) -> Predicate:
    if element.tag in ("True", "False"):
        return Truth(element.tag == "True")
    if element.tag == "CompoundPredicate":
        return _compound(element, fields, depth)
    field = fields.named(element)
    if element.tag == "SimpleSetPredicate":
        texts = [bare or quoted.replace('\\"', '"') for quoted, bare in _ITEM.findall(element.one("Array").text)]
        negated = element.choice("booleanOperator", ("isIn", "isNotIn")) == "isNotIn"
        test = ex.is_in(field, texts, element, fields.budget, negated=negated)
    elif (name := element.choice("operator", (*COMPARISONS, "isMissing", "isNotMissing"))) in COMPARISONS:
        test = ex.compared(field, name, element.require("value"), element, fields.budget)
    else:
        test = ex.is_missing(field, element, negated=name == "isNotMissing")
    return given(test, None, None)


def _compound(element: Element, fields: Fields, depth: int) -> Predicate:
    if depth > MOST_NESTED:
        raise element.inexact(f"predicates are nested more than {MOST_NESTED} deep")
    operator = element.choice("booleanOperator", ("and", "or", "xor", "surrogate"))
    parts: list[Predicate] = []
    for child in element.all(*TAGS):
        part = read_predicate(child, fields, depth + 1)
        if operator == "surrogate" and parts and not inputs_of(part) <= inputs_of(parts[0]):
            parts.append(Truth.REFUSED)
            break
        parts.append(part)
    if not parts:
        raise element.malformed("it has no predicates")
    return _joined(operator, parts)


def tests_of(predicate: Predicate) -> Iterator[Expression]:
    if isinstance(predicate, Compound):
        for part in predicate.parts:
            yield from tests_of(part)
    elif isinstance(predicate, Expression):
        yield predicate


def inputs_of(predicate: Predicate) -> set[Input | None]:
    return {test.input for test in tests_of(predicate)}


def given(predicate: Predicate, column: Input | None, cell: Value) -> Predicate:
    if isinstance(predicate, Compound):
        return _joined(predicate.operator, [given(part, column, cell) for part in predicate.parts])
    if isinstance(predicate, Truth) or predicate.input is not column:
        return predicate
    try:
        return Truth(predicate.evaluate(cell))
    except InvalidCell:
        return Truth.REFUSED


def unknown_as_false(predicate: Predicate) -> Predicate:
    """Simpler, and true for the same rows."""
    if isinstance(predicate, Compound) and predicate.operator in ("and", "or"):
        return _joined(predicate.operator, list(map(unknown_as_false, predicate.parts)))
    return Truth.FALSE if predicate is Truth.UNKNOWN else predicate


def _joined(operator: str, parts: Sequence[Predicate]) -> Predicate:
    """By PMML's logic of three values. The parts are tried in their order, and none after one that refuses the row."""
    if Truth.REFUSED in parts:
        parts = parts[: parts.index(Truth.REFUSED) + 1]
    left: list[Predicate]
    if operator == "surrogate":
        left = [part for part in parts if part is not Truth.UNKNOWN] or [Truth.UNKNOWN]
        return left[0] if isinstance(left[0], Truth) or len(left) == 1 else Compound(operator, tuple(left))
    if operator == "xor":
        is_odd = sum(part is Truth.TRUE for part in parts) % 2 == 1
        left = [part for part in parts if part not in (Truth.TRUE, Truth.FALSE)]
        if not left:
            return Truth(is_odd)
        left += [Truth.TRUE] * is_odd
    else:
        decisive, neutral = Truth(operator == "or"), Truth(operator == "and")
        if decisive in parts:
            return decisive
        left = [part for part in parts if part is not neutral] or [neutral]
    if len(left) == 1:
        return left[0]
    if all(isinstance(part, Truth) for part in left):
        return Truth.REFUSED if Truth.REFUSED in left else Truth.UNKNOWN
    return Compound(operator, tuple(left))
