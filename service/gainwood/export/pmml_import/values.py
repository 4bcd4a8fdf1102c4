"""PMML's types of value, and the place among the 64-bit floats at which a comparison changes."""

import enum
import math
import operator
import struct
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time
from typing import Any

from gainwood.export.pmml_import.elements import Element, is_number
from gainwood.tables.spec import EPOCH, Label
from gainwood.tables.values.cells import plain, shown

NUMBERS = ("integer", "float", "double")  # A sum has the later type of its terms.
MOMENTS = ("date", "dateTime", "time")  # Held as seconds, as a datetime column's cells are.
TYPES = ("string", "boolean", *NUMBERS, *MOMENTS)
LARGEST = sys.float_info.max

_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


class Unlisted(enum.Enum):
    CATEGORY = enum.auto()


UNLISTED = Unlisted.CATEGORY  # Stands for every category that the file does not name.
Value = Any  # Text, a boolean, a number or UNLISTED; None if it is missing.


class InvalidCell(Exception):
    """The source gives no prediction for a row with this value."""


def read_value(text: str, data_type: str, place: Element) -> Value:
    try:
        return parsed(text, data_type)
    except ValueError:
        raise place.malformed(f"{shown(text)} is no value of the type {data_type}") from None


def optional_value(place: Element, attribute: str, data_type: str) -> Value:
    text = place.get(attribute)
    return None if text is None else read_value(text, data_type, place)


def parsed(text: str, data_type: str) -> Value:
    """A field of integers may be compared with a fraction, so those are read too."""
    if data_type == "string":
        return text
    text = text.strip()
    if data_type in MOMENTS:
        return _seconds(text, data_type)
    if data_type == "boolean":
        truth = _TRUTHS.get(text.lower().removesuffix(".0"))
        if truth is None:
            raise ValueError(text)
        return truth
    if not is_number(text):
        raise ValueError(text)
    if data_type == "integer" and text.lstrip("+-").isdecimal() and len(text) < 20:
        return int(text)
    return to_float32(float(text)) if data_type == "float" else float(text)


def label_of(text: str, data_type: str, place: Element) -> Label | None:
    """The value as a table's cell reads, which for text such as `?` is as missing."""
    label: Label | None = plain(read_value(text, "double" if data_type == "float" else data_type, place))
    return label


def _seconds(text: str, data_type: str) -> float:
    is_time = data_type == "time"
    moment = datetime.combine(date(1970, 1, 1), time.fromisoformat(text)) if is_time else datetime.fromisoformat(text)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH.replace(tzinfo=UTC)).total_seconds()


def to_float32(number: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def crossings(function: Callable[[float], Value], low: float, high: float, constant: float) -> Iterator[float]:
    """Where a function that is monotonic in `low < x <= high` reaches and passes a constant: the last x before each."""
    first = math.nextafter(low, math.inf)
    try:
        if first >= high or function(high) is None:
            return
    except InvalidCell:
        return
    # Most functions are the identity, or a cast to 32 bits, which changes halfway between two such floats.
    half = math.ulp(constant) * 2**28
    near = (constant, constant + half, constant - half, constant - half / 2)
    guesses = [x for each in near for x in (each, math.nextafter(each, -math.inf)) if first <= x < high]
    for compare in (operator.lt, operator.le):

        def holds(x: float, compare: Callable[[Value, float], bool] = compare) -> bool:
            return compare(function(x), constant)

        if holds(first) != holds(high):
            yield _last_before_change(holds, first, high, guesses)


def _last_before_change(holds: Callable[[float], bool], first: float, last: float, guesses: list[float]) -> float:
    for guess in guesses:
        if holds(guess) != holds(math.nextafter(guess, math.inf)):
            return guess
    at_first, low, high = holds(first), _rank(first), _rank(last)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(_of_rank(middle)) == at_first else (low, middle)
    return _of_rank(low)


def _rank(number: float) -> int:
    """Neighbouring floats have neighbouring ranks."""
    return int.from_bytes(struct.pack(">d", abs(number))) * (-1 if number < 0 else 1)


def _of_rank(rank: int) -> float:
    return math.copysign(struct.unpack(">d", abs(rank).to_bytes(8))[0], rank)
