"""Derived fields and comparisons, as functions of one column's cell.

The tree has to test the column itself. So only those expressions are taken for which it is known exactly where a
comparison changes: between its `breaks` an expression of a number is monotonic, or constant.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gainwood.export.pmml_import.elements import Budget, Element
from gainwood.export.pmml_import.inputs import Input
from gainwood.export.pmml_import.values import MOMENTS, NUMBERS, UNLISTED, InvalidCell, Value, read_value, to_float32
from gainwood.tables.values.cells import shown

ORDERINGS = {
    "lessThan": operator.lt,
    "lessOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterOrEqual": operator.ge,
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
WITHOUT_IT = "Compute it before the rows are sent, and train the tree on the result."
_MOST_OPERATIONS = 200  # In one expression, with those of the fields that it names.


@dataclass(frozen=True, eq=False)
class Expression:
    input: Input | None  # None for a constant.
    data_type: str
    evaluate: Callable[[Value], Value]
    breaks: frozenset[float] = frozenset()
    varies: bool = False  # Between two breaks, or among the categories that the file does not name.
    size: int = 1
    members: tuple[Callable[[Value], Value], set[Value]] | None = None  # If it asks whether a value is in a set.


def of_input(source: Input) -> Expression:
    return Expression(source, source.data_type, source.prepare, frozenset(source.breaks), varies=True)


def constant(value: Value, data_type: str) -> Expression:
    return Expression(None, data_type, lambda _: value)


def combined(
    parts: Sequence[Expression], data_type: str, evaluate: Callable[[Value], Value], place: Element, *, varies: bool
) -> Expression:
    inputs = list(dict.fromkeys(part.input for part in parts if part.input))
    if len(inputs) > 1:
        raise place.inexact(f"it combines the columns {shown(inputs[0].name)} and {shown(inputs[1].name)}", WITHOUT_IT)
    size = 1 + sum(part.size for part in parts)
    if size > _MOST_OPERATIONS:
        raise place.inexact(f"it takes more than {_MOST_OPERATIONS} operations", WITHOUT_IT)
    breaks = frozenset[float]().union(*(part.breaks for part in parts))
    return Expression(inputs[0] if inputs else None, data_type, evaluate, breaks, varies, size)


def mapped(
    part: Expression, function: Callable[[Value], Value], data_type: str, place: Element, *, varies: bool = False
) -> Expression:
    """A missing value stays missing."""
    inner = part.evaluate

    def evaluate(cell: Value) -> Value:
        value = inner(cell)
        return None if value is None else function(value)

    return combined([part], data_type, evaluate, place, varies=varies)


def filled(part: Expression, replacement: Value, place: Element) -> Expression:
    """With a value in place of a missing one."""
    inner = part.evaluate

    def evaluate(cell: Value) -> Value:
        value = inner(cell)
        return replacement if value is None else value

    return part if replacement is None else combined([part], part.data_type, evaluate, place, varies=part.varies)


def required(part: Expression, place: Element) -> Expression:
    """A row for which it is missing is refused, where evaluators disagree on what follows."""

    def evaluate(cell: Value) -> Value:
        if (value := part.evaluate(cell)) is None:
            raise InvalidCell
        return value

    return combined([part], part.data_type, evaluate, place, varies=part.varies)


def is_missing(part: Expression, place: Element, *, negated: bool = False) -> Expression:
    return combined([part], "boolean", lambda cell: (part.evaluate(cell) is None) != negated, place, varies=False)


def cut_at(part: Expression, numbers: Iterable[Value], place: Element, budget: Budget) -> Expression:
    """With a break wherever it passes one of the numbers."""
    source, breaks = part.input, set(part.breaks)
    if source is None or source.is_categorical or not part.varies:
        return part
    for number in numbers:
        budget.spend(20 * part.size * (len(part.breaks) + 1), place)
        breaks |= source.cuts(part.evaluate, part.breaks, number)
    return replace(part, breaks=frozenset(breaks))


def matched(part: Expression, texts: Sequence[str], place: Element, budget: Budget) -> tuple[Expression, list[Value]]:
    """The expression, made ready to be looked up among these values, and the values in its type."""
    values = [read_value(text, part.data_type, place) for text in texts]
    for text in texts if part.input and part.varies else ():
        part.input.mention(text, place)  # type: ignore[union-attr]
    return cut_at(part, values, place, budget), values


def is_in(part: Expression, texts: Sequence[str], place: Element, budget: Budget, *, negated: bool) -> Expression:
    part, values = matched(part, texts, place, budget)
    members = set(values)
    test = mapped(part, lambda value: (value in members) != negated, "boolean", place)
    return test if negated else replace(test, members=(part.evaluate, members))


def compared(part: Expression, name: str, text: str, place: Element, budget: Budget) -> Expression:
    if name not in ORDERINGS:
        return is_in(part, [text], place, budget, negated=name == "notEqual")
    bound = read_value(text, "double" if part.data_type == "boolean" else part.data_type, place)
    levels, holds = part.input.levels if part.input and part.varies else {}, ORDERINGS[name]

    def function(value: Value) -> Any:
        if part.input and part.input.is_categorical and value in levels and bound in levels:
            return holds(levels[value], levels[bound])
        return holds(number_of(value, place), number_of(bound, place))

    return mapped(cut_at(part, [bound], place, budget), function, "boolean", place)


def number_of(value: Value, place: Element) -> Value:
    if value is UNLISTED or isinstance(value, str):
        raise place.inexact(
            "it takes text, or a category that the file does not list, for a number or a level",
            'List the values in its DataField, and set invalidValueTreatment="returnInvalid".',
        )
    return value


def cast(part: Expression, data_type: str, place: Element) -> Expression:
    if data_type == part.data_type:
        return part
    is_listed = not part.varies or bool(part.input and part.input.is_categorical)
    is_widened = data_type in ("float", "double") and part.data_type in NUMBERS
    if not (is_listed or is_widened) or data_type in MOMENTS or part.data_type in MOMENTS:
        raise place.inexact(f"it turns a value of the type {part.data_type} into one of {data_type}", WITHOUT_IT)

    def function(value: Value) -> Value:
        if value is UNLISTED:
            number_of(value, place)
        if isinstance(value, str):
            return read_value(value, data_type, place)
        if data_type == "string":
            return str(value).lower()
        if data_type in ("integer", "boolean") and value not in ((0, 1) if data_type == "boolean" else (value // 1,)):
            raise InvalidCell
        return {"float": to_float32, "double": float, "integer": int, "boolean": bool}[data_type](value)

    return mapped(part, function, data_type, place, varies=part.varies)


def calculated(name: str, left: Expression, right: Expression, place: Element) -> Expression:
    if not {left.data_type, right.data_type} <= {"boolean", *NUMBERS}:
        raise place.inexact(f"`{name}` is applied to what is no number", WITHOUT_IT)
    data_type = max(
        (kind for kind in (left.data_type, right.data_type) if kind in NUMBERS), key=NUMBERS.index, default="integer"
    )
    rounded = to_float32 if data_type == "float" else float

    def evaluate(cell: Value) -> Value:
        one, other = left.evaluate(cell), right.evaluate(cell)
        if one is None or other is None:
            return None
        if name == "/" and other == 0:
            raise InvalidCell
        return rounded(ARITHMETIC[name](rounded(number_of(one, place)), rounded(number_of(other, place))))

    result = combined([left, right], data_type, evaluate, place, varies=left.varies or right.varies)
    if (right.varies and (left.varies or name == "/")) or (name == "/" and data_type == "integer"):
        raise place.inexact(f"`{name}` does more than to shift or to scale a column", WITHOUT_IT)
    return result


def chosen(condition: Expression, if_true: Expression, if_false: Expression, place: Element) -> Expression:
    types = {if_true.data_type, if_false.data_type}
    if condition.data_type != "boolean" or (len(types) > 1 and not types <= set(NUMBERS)):
        raise place.inexact("`if` needs a boolean, and two results of one type")

    def evaluate(cell: Value) -> Value:
        holds = condition.evaluate(cell)
        return None if holds is None else (if_true if holds else if_false).evaluate(cell)

    data_type = max(types, key=NUMBERS.index) if len(types) > 1 else if_true.data_type
    return combined(
        [condition, if_true, if_false], data_type, evaluate, place, varies=if_true.varies or if_false.varies
    )
