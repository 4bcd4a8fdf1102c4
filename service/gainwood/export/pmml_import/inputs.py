"""A column of the rows, and what its DataField and MiningField do to a cell before the tree sees it."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from gainwood.export.pmml_import.elements import Budget, Element
from gainwood.export.pmml_import.values import (
    LARGEST,
    MOMENTS,
    NUMBERS,
    TYPES,
    UNLISTED,
    InvalidCell,
    Value,
    crossings,
    label_of,
    optional_value,
    read_value,
    to_float32,
)
from gainwood.tables.spec import Column, Label, label_order
from gainwood.tables.values.cells import LARGEST_EXACT_INTEGER, clean, plain
from gainwood.tree.refusals.types import Accepted

_INVALID_TREATMENTS = ("returnInvalid", "asIs", "asMissing", "asValue")
_CLOSURES = ("openClosed", "openOpen", "closedOpen", "closedClosed")
_DAY, _MICROSECONDS = 86_400.0, 10**6


class Interval(NamedTuple):
    low: float
    high: float
    closure: str

    @classmethod
    def of(cls, element: Element) -> "Interval":
        low, high = (optional_value(element, f"{side}Margin", "double") for side in ("left", "right"))
        closure = element.choice("closure", _CLOSURES)
        return cls(-math.inf if low is None else low, math.inf if high is None else high, closure)

    def holds(self, number: float) -> bool:
        return (self.low < number or (self.low == number and self.closure.startswith("closed"))) and (
            number < self.high or (number == self.high and self.closure.endswith("Closed"))
        )


class Input:
    """A column of categories if `is_categorical`, and otherwise of numbers or dates."""

    def __init__(
        self,
        field: Element,
        usage: Element,
        budget: Budget,
        *,
        needs_order: bool = False,
        takes_any_number: bool = False,
    ) -> None:
        """With `takes_any_number`, the intervals are only training's range, and the source answers outside them."""
        self.place, self.name = field, clean(field.require("name"))
        has_numbers = field.all("Interval") or field.get("optype") == "continuous"  # Early versions need no type.
        self.data_type = kind = field.choice("dataType", TYPES, "double" if has_numbers else "string")
        self._read_treatments(usage)
        values: dict[str, list[str]] = {"valid": [], "invalid": [], "missing": []}
        for value in field.all("Value"):
            values[value.choice("property", values, "valid")].append(value.require("value"))
        if kind == "boolean" and not values["valid"]:
            values["valid"] = ["false", "true"]
        self._markers = tuple(sorted({clean(text) for text in values["missing"]} - {""}))
        self._valid, self._invalid = (
            {read_value(text, kind, field): text for text in values[name]} for name in ("valid", "invalid")
        )
        self._intervals = [Interval.of(each) for each in field.all("Interval") if kind in NUMBERS]
        if takes_any_number and self._intervals and self._treatment == "returnInvalid" and not self._invalid:
            self._treatment: str = "asIs"
        optype = usage.get("optype") or field.get("optype")
        self.levels = {value: rank for rank, value in enumerate(self._valid)} if optype == "ordinal" else {}
        self._is_closed = bool(self._valid) and self._treatment != "asIs" and not self._intervals
        is_named = optype in ("categorical", "ordinal") and not needs_order and not self._intervals
        self.is_categorical = kind in ("string", "boolean") or (kind in NUMBERS and (self._is_closed or is_named))
        is_whole = kind == "date" or (kind == "integer" and self._treatment != "asIs")
        self._unit = 0.0 if self.is_categorical or not is_whole else _DAY if kind == "date" else 1.0
        # For each category, and for a missing cell, the values of the source that read as it.
        self._meanings: dict[Label | None, dict[Value, None]] = {None: {None: None}}
        for text in [*values["valid"], *(() if self._is_closed else values["invalid"])] if self.is_categorical else ():
            self._add_category(text, field)
        self.breaks = () if self.is_categorical else self._breaks(budget)

    def _read_treatments(self, usage: Element) -> None:
        self._treatment = usage.choice("invalidValueTreatment", _INVALID_TREATMENTS, "returnInvalid")
        self._if_invalid = optional_value(usage, "invalidValueReplacement", self.data_type)
        if self._treatment == "asIs" and self._if_invalid is not None:
            self._treatment = "asValue"
        self._if_missing = optional_value(usage, "missingValueReplacement", self.data_type)
        self._needs_value = usage.get("missingValueTreatment") == "returnInvalid"
        self._outliers = usage.choice("outliers", ("asIs", "asMissingValues", "asExtremeValues"), "asIs")
        self._low, self._high = -math.inf, math.inf
        if self._outliers != "asIs":
            if self.data_type not in NUMBERS:
                raise usage.malformed("only a number can be an outlier")
            low, high = (optional_value(usage, name, self.data_type) for name in ("lowValue", "highValue"))
            self._low, self._high = self._low if low is None else low, self._high if high is None else high

    def prepare(self, cell: Value) -> Value:
        """What the model sees in place of the cell."""
        value = self._typed(cell)
        if value is not None and not self._is_valid(value):
            if self._treatment == "returnInvalid":
                raise InvalidCell
            value = {"asIs": value, "asValue": self._if_invalid, "asMissing": None}[self._treatment]
        elif self._outliers != "asIs" and value is not None:
            if value is UNLISTED:
                raise self.place.inexact("a field of categories has outliers")
            bounded = min(max(value, self._low), self._high)
            value = bounded if bounded == value or self._outliers == "asExtremeValues" else None
        if cell is None and self._needs_value:
            raise InvalidCell
        return self._if_missing if value is None else value

    def mention(self, text: str, place: Element) -> None:
        """The model compares the cell with this category, so it needs a code of its own."""
        if self.is_categorical and not self._is_closed:
            self._add_category(text, place)

    def meanings(self, cell: Value) -> Iterable[Value]:
        """More than one if the source tells apart what a table does not, such as `?` and no value."""
        return self._meanings.get(cell, (cell,)) if self.is_categorical else (cell,)

    def categories(self) -> list[Label]:
        return sorted((label for label in self._meanings if label is not None), key=label_order)

    def cuts(self, function: Callable[[float], Value], breaks: Iterable[float], constant: float) -> set[float]:
        """Where a function of the cell passes a constant, if it is monotonic between the `breaks`."""
        ends = [-math.inf, *sorted(breaks), LARGEST]
        return {cut for low, high in pairwise(ends) for cut in crossings(function, low, high, constant)}

    def accepted(self) -> Accepted:
        """Other cells get no answer from any test of the column."""
        missing, refuses = not self._needs_value, self._treatment == "returnInvalid"
        if self.is_categorical:
            return Accepted(missing=missing, unseen=not (refuses and self._is_closed))
        ends = [-math.inf, *self.breaks, LARGEST]
        valid = [at for at in range(1, len(ends)) if not refuses or self._is_valid(self._typed(ends[at]))]
        if not valid:
            raise self.place.malformed("no value is valid")
        low, high = self.on_grid(ends[valid[0] - 1]), self.on_grid(ends[valid[-1]])
        least = max(low + self._unit, math.nextafter(low, math.inf))
        return Accepted(None if low == -math.inf else least, None if high == LARGEST else high, self._unit, missing)

    def column(self) -> Column:
        common: dict[str, Any] = {"name": self.name, "missing_markers": self._markers}
        if self.is_categorical:
            return Column(type="categorical", categories=tuple(self.categories()), **common)
        if self.data_type in MOMENTS:
            return Column(type="datetime", whole=bool(self._unit), time_only=self.data_type == "time", **common)
        ends = [end for interval in self._intervals for end in interval[:2]]
        if ends and all(map(math.isfinite, ends)):
            common |= {"minimum": min(ends), "maximum": max(ends)}
        return Column(type="numeric", whole=self.data_type == "integer", booleans=True, **common)

    def _add_category(self, text: str, place: Element) -> None:
        label = label_of(text, self.data_type, place)
        if label is None or clean(text) not in self._markers:
            meaning = None if clean(text) in self._markers else read_value(text, self.data_type, place)
            self._meanings.setdefault(plain(label), {})[meaning] = None

    def _typed(self, cell: Value) -> Value:
        return to_float32(cell) if self.data_type == "float" and isinstance(cell, float) else cell

    def _is_valid(self, value: Value) -> bool:
        if value in self._invalid:
            return False
        if value in self._valid or not (self._valid or self._intervals):
            return True
        return any(interval.holds(value) for interval in self._intervals)

    def _breaks(self, budget: Budget) -> tuple[float, ...]:
        """Between two of these, `prepare` is monotonic."""
        bounds = {self._low, self._high}
        if self._treatment != "asIs" or self._outliers != "asIs":
            bounds |= {*self._valid, *self._invalid, *(end for interval in self._intervals for end in interval[:2])}
        budget.spend(len(bounds) * (len(self._intervals) + 100), self.place)
        return tuple(
            sorted({cut for bound in filter(math.isfinite, bounds) for cut in self.cuts(self._typed, (), bound)})
        )

    def on_grid(self, cut: float) -> float:
        """The greatest possible cell up to it, which reads better: `age < 30` is `age <= 29`."""
        if abs(cut) >= LARGEST_EXACT_INTEGER:
            return cut
        if self._unit:
            return cut // self._unit * self._unit
        if self.data_type not in MOMENTS:
            return cut
        ticks = round(cut * _MICROSECONDS)
        return (ticks - (ticks / _MICROSECONDS > cut)) / _MICROSECONDS
