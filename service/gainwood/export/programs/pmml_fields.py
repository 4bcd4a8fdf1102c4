"""PMML's expressions, and the fields that read a row's cells."""

from collections.abc import Iterator, Mapping

from gainwood.export.markup import element, escaped
from gainwood.export.programs.inputs import Input
from gainwood.tables.spec import MISSING, UNSEEN
from gainwood.tables.values.cells import text_of

# With no brackets or spaces: PMML4S cuts a constant short at them.
_CLOCK = r"(\d\d):(\d\d)(?::(\d\d)(?:(\.\d{1,6})\d*)?)?(?:Z|(\+|-)(\d\d):?(\d\d)?)?"
_MOMENT = rf"^(\d{{4}})-(\d\d)-(\d\d)(?:(?:T|\s){_CLOCK})?$"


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
    if source.column.type != "numeric":
        return element("DataField", name=source.column.name, optype="categorical", dataType="string") + "\n"
    markers = [*source.missing_texts, *source.missing_numbers]
    values = (element("Value", value=marker, property="missing") for marker in markers)
    return element("DataField", *values, name=source.column.name, optype="continuous", dataType="double") + "\n"


def cell_fields(source: Input, cell: str) -> Iterator[str]:
    """Up to the field `cell`: seconds since 1970, or a category's code, MISSING or UNSEEN.

    A date also has the field `<cell> unreadable`, which is 1 or 0.
    """
    text = f"{cell} text"
    yield derived(text, apply("trimBlanks", field(source.column.name)), "string")
    # Consumers hand a NaN to a text field as 'NaN'.
    nan = [] if "NaN" in map(text_of, source.column.categories) else ["NaN"]
    spellings = source.respellings() | dict.fromkeys([*source.missing_texts, *nan], MISSING)
    known = apply("if", apply("lessThan", apply("stringLength", field(text)), 1), MISSING, _lookup(text, spellings))
    yield derived(f"{cell} exact", apply("if", apply("isMissing", field(text)), MISSING, known))
    code = field(f"{cell} exact")
    if source.column.is_categorical:
        if source.lowered:
            yield derived(f"{cell} lowered", apply("lowercase", field(text)), "string")
            code = apply("if", apply("equal", code, UNSEEN), _lookup(f"{cell} lowered", source.lowered), code)
        yield derived(cell, code)
    else:
        yield from _moment_fields(text, cell, source.column.time_only)
        is_unreadable = apply("and", apply("isMissing", field(cell)), apply("equal", code, UNSEEN))
        yield derived(f"{cell} unreadable", apply("if", is_unreadable, 1, 0))


def _lookup(text: str, codes: Mapping[str, int]) -> str:
    rows = (f"\n<row><text>{escaped(spelt)}</text><code>{code}</code></row>" for spelt, code in codes.items() if spelt)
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


def _moment_fields(text: str, cell: str, time_only: bool) -> Iterator[str]:
    """By arithmetic: PMML's own date functions drop fractions of a second, and some consumers lack them."""
    moment = apply("concat", _string("1970-01-01T"), field(text)) if time_only else field(text)
    parts = {"year": "$1", "month": "$2", "day": "$3", "hour": "0$4", "minute": "0$5", "second": "0$6"}
    parts |= {"fraction": "0$7", "zone hour": "$8\\0$9", "zone minute": "$8\\0$10"}
    for part, group in parts.items():
        picked = apply("replace", moment, _string(_MOMENT), _string(group))
        yield derived(f"{cell} {part}", apply("if", apply("matches", moment, _string(_MOMENT)), picked))
    year, month, day, hour, minute, second, fraction, zone_hour, zone_minute = (field(f"{cell} {p}") for p in parts)
    # With years that start in March, a leap day is a year's last.
    years = apply("+", year, _whole(apply("-", month, 3), 12))
    months = apply("+", apply("*", apply("-", year, years), 12), apply("-", month, 3))
    days = apply("+", apply("-", _whole(apply("*", years, 1461), 4), _whole(years, 100)), _whole(years, 400))
    total = apply("+", apply("+", days, _whole(apply("+", apply("*", months, 153), 2), 5)), apply("-", day, 719_469))
    for factor, part in (
        (24, apply("-", hour, zone_hour)),
        (60, apply("-", minute, zone_minute)),
        (60, second),
        (10**6, _whole(apply("+", apply("*", fraction, 10**6), 0.5), 1)),
    ):
        total = apply("+", apply("*", total, factor), part)
    if time_only:
        total = apply("-", total, apply("*", _whole(total, 86_400 * 10**6), 86_400 * 10**6))
    yield derived(cell, apply("/", total, 10**6))


def _whole(dividend: str, divisor: int) -> str:
    return apply("floor", apply("/", dividend, divisor))
