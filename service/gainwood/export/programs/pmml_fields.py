"""PMML's expressions, and the fields that read a row's cells."""

import math
from collections.abc import Iterable, Iterator, Mapping

from gainwood.export.markup import element, escaped
from gainwood.export.programs.inputs import REPLACED, Input
from gainwood.tables.spec import MISSING, UNSEEN
from gainwood.tables.values.cells import BLANKS

# With no square brackets or spaces: PMML4S cuts a constant short at them.
_NUMBER = r"^(?:\+|-)?(?:\d+\.?\d*|\.\d+)(?:(?:e|E)(?:\+|-)?\d+)?$"
_CLOCK = r"(\d\d):(\d\d)(?::(\d\d)(?:(\.\d{1,6})\d*)?)?(?:Z|(\+|-)(\d\d):?(\d\d)?)?"
_MOMENT = rf"^(\d{{4}})-(\d\d)-(\d\d)(?:(?:T|\u00a0){_CLOCK})?$"
# So within a text these stand for a space and a line end. No text that the service has cleaned holds them.
_STAND_INS = {" ": "\u00a0", "\n": "\u2007"}
# The end of `loose_key`: final periods, then a number's trailing and leading zeros.
_LOOSENINGS = (r"(?s)^(.*?)\.++$", r"^(-?\d*+)\.0*+$", r"^(-?\d*+\.\d*?)0++$", r"^(?=\d*+\.?\d*+$)0+(.)")
_PADDED_DIGITS = r"^(-?\d)(?:\.0*+|(\.\d*?)0++)(e(?:\+|-)\d\d?)$"  # Before an exponent.


def field(name: str) -> str:
    return element("FieldRef", field=name)


def apply(function: str, *arguments: str | float) -> str:
    """An argument is an expression or a number."""
    written = (
        each if isinstance(each, str) else element("Constant", repr(each), dataType="double") for each in arguments
    )
    return element("Apply", *written, function=function)


def derived(name: str, expression: str, data_type: str = "double") -> str:
    optype = "continuous" if data_type == "double" else "categorical"
    return element("DerivedField", expression, name=name, optype=optype, dataType=data_type) + "\n"


def data_field(source: Input) -> str:
    """Text, also for numbers: in a field of doubles, pypmml takes `$9` for a missing value before the model sees it."""
    return element("DataField", name=source.column.name, optype="categorical", dataType="string") + "\n"


def cell_fields(source: Input, cell: str) -> Iterator[str]:
    """Up to the field `cell`: a number, seconds since 1970, or a category's code, MISSING or UNSEEN.

    A number or a date also has the field `<cell> unreadable`, which is 1 or 0.
    """
    sent, text, code = field(source.column.name), f"{cell} text", field(f"{cell} exact")
    yield derived(text, apply("if", apply("isMissing", sent), _string("?"), _cleaned(sent)), "string")
    # Consumers hand a NaN to a field of text as 'NaN', which is among these.
    yield derived(f"{cell} exact", _lookup(text, source.exact or dict.fromkeys(source.missing_texts, MISSING)))
    if not source.column.is_categorical:
        yield from (_number_fields if source.column.type == "numeric" else _moment_fields)(source, text, cell)
        is_known, value = apply("equal", field(f"{cell} valid"), 1), field(f"{cell} value")
        if markers := list(filter(math.isfinite, source.missing_numbers)):
            is_known = apply("and", is_known, apply("isNotIn", value, *markers))
        yield derived(cell, apply("if", is_known, value))
        is_unreadable = apply("and", apply("equal", field(f"{cell} valid"), 0), apply("equal", code, UNSEEN))
        yield derived(f"{cell} unreadable", apply("if", is_unreadable, 1, 0))
    elif source.loose:
        yield derived(f"{cell} key", _loose_key(field(text), source.folds), "string")
        yield derived(cell, apply("if", apply("equal", code, UNSEEN), _lookup(f"{cell} key", source.loose), code))
    else:
        yield derived(cell, code)


def _replaced(text: str, pattern: str, replacement: str) -> str:
    return apply("replace", text, _string(pattern), _string(replacement))


def _one_of(texts: Iterable[str]) -> str:
    return "(?:{})".format("|".join("".join(f"\\u{ord(letter):04x}" for letter in text) for text in texts))


def _cleaned(text: str) -> str:
    text = _replaced(text, rf"(?s)\A{_one_of(BLANKS)}*+(.*?){_one_of(BLANKS)}*+\z", "$1")
    for plain, stand_in in _STAND_INS.items():
        text = _replaced(text, _one_of([*(blank for blank in REPLACED if REPLACED[blank] == plain), plain]), stand_in)
    return _replaced(text, r"\A\z", "?")


def _loose_key(text: str, folds: Mapping[str, str]) -> str:
    key = lowered = apply("lowercase", text)
    for letter, plain in folds.items():
        if letter.lower() == letter and plain not in "[]":
            key = _replaced(key, _one_of(letter), plain if plain.isalnum() else f"\\{plain}")
    key = apply("if", apply("matches", text, _string(r"\P{ASCII}")), key, lowered)
    for pattern in _LOOSENINGS:
        key = _replaced(key, pattern, "$1")
    return _replaced(key, _PADDED_DIGITS, "$1$2$3")


def _lookup(text: str, codes: Mapping[str, int]) -> str:
    keys = {escaped(spelt.translate(str.maketrans(_STAND_INS))): code for spelt, code in codes.items() if spelt}
    rows = (f"\n<row><text>{key}</text><code>{code}</code></row>" for key, code in keys.items())
    return element(
        "MapValues",
        element("FieldColumnPair", field=text, column="text"),
        element("InlineTable", *rows),
        outputColumn="code",
        dataType="double",
        defaultValue=UNSEEN,
    )


def _string(text: str) -> str:
    return element("Constant", escaped(text), dataType="string")


def _number_fields(source: Input, text: str, cell: str) -> Iterator[str]:
    written, value = field(text), field(f"{cell} value")
    if source.column.decimal == ",":  # No number is passed as 1.500, so that is text, and may mean 1500.
        written = _replaced(_replaced(written, r"\.\d\d0$", "?"), ",", ".")
    is_number = apply("matches", written, _string(_NUMBER))
    yield derived(f"{cell} value", apply("if", is_number, written, _string("0")))
    is_usual = apply("lessOrEqual", apply("abs", value), source.largest)
    if markers := list(filter(math.isfinite, source.missing_numbers)):
        is_usual = apply("or", is_usual, apply("isIn", value, *markers))
    yield derived(f"{cell} valid", apply("if", apply("and", is_number, is_usual), 1, 0))


def _moment_fields(source: Input, text: str, cell: str) -> Iterator[str]:
    """By arithmetic: PMML's own date functions drop fractions of a second, and some consumers lack them."""
    time_only = source.column.time_only
    moment = apply("concat", _string("1970-01-01T"), field(text)) if time_only else field(text)
    parts = {"year": "$1", "month": "$2", "day": "$3", "hour": "0$4", "minute": "0$5", "second": "0$6"}
    parts |= {"fraction": "0$7", "zone hour": "$8\\0$9", "zone minute": "$8\\0$10"}
    for part, group in parts.items():
        is_moment = apply("matches", moment, _string(_MOMENT))
        yield derived(f"{cell} {part}", apply("if", is_moment, _replaced(moment, _MOMENT, group), _string("0")))
    year, month, day, hour, minute, second, fraction, zone_hour, zone_minute = (field(f"{cell} {p}") for p in parts)
    total = apply("+", _days_before(year, month), day)
    bounds: list[tuple[str | int, str | int]]
    bounds = [(1, month), (month, 12), (1, day), (total, _days_before(year, apply("+", month, 1)))]
    bounds += [(hour, 23), (minute, 59), (second, 59)]
    yield derived(f"{cell} valid", apply("if", apply("and", *(apply("lessOrEqual", *pair) for pair in bounds)), 1, 0))
    for factor, part in (
        (24, apply("-", hour, zone_hour)),
        (60, apply("-", minute, zone_minute)),
        (60, second),
        (10**6, _whole(apply("+", apply("*", fraction, 10**6), 0.5), 1)),
    ):
        total = apply("+", apply("*", total, factor), part)
    if time_only:
        total = apply("-", total, apply("*", _whole(total, 86_400 * 10**6), 86_400 * 10**6))
    yield derived(f"{cell} value", apply("/", total, 10**6))


def _days_before(year: str, month: str) -> str:
    """From 1970-01-01 to the last day before a month. With years that start in March, a leap day is a year's last."""
    years = apply("+", year, _whole(apply("-", month, 3), 12))
    months = apply("+", apply("*", apply("-", year, years), 12), apply("-", month, 3))
    days = apply("+", apply("-", _whole(apply("*", years, 1461), 4), _whole(years, 100)), _whole(years, 400))
    return apply("-", apply("+", days, _whole(apply("+", apply("*", months, 153), 2), 5)), 719_469)


def _whole(dividend: str, divisor: int) -> str:
    return apply("floor", apply("/", dividend, divisor))
