"""Literals, and the reading of cells, in the SQL that SQLite and Postgres share."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from string import ascii_letters

from gainwood.export.limits import inexact
from gainwood.export.programs.inputs import REPLACED, Input
from gainwood.tables.spec import MISSING
from gainwood.tables.values.cells import BLANKS, text_of
from gainwood.tables.values.codes import DECIMAL

_BLANKS = BLANKS.replace("\0", "")
_IN_SQLITE = "CAST(TRUE AS TEXT) = '1'"
_DIGITS = "0123456789"
_PLAIN_LETTERS = f"{ascii_letters}{_DIGITS} .-_"
_MOST_DIGITS = 15  # SQLite turns a float into text with no more, and reads no more without fail.
_LARGEST_SHIFT = 62  # Both databases have 64-bit integers.


def name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def listed(texts: Iterable[str]) -> str:
    return f"({', '.join(map(string, texts))})"


def exact(number: float) -> str:
    """SQLite can read a long decimal as a neighbouring float. Those are written as an integer times a power of 2."""
    _, digits, exponent = Decimal(repr(number)).as_tuple()
    if len(digits) <= _MOST_DIGITS and abs(int(exponent)) <= _MOST_DIGITS and _is_far_from_rounding(number):
        return repr(number)
    numerator, denominator = number.as_integer_ratio()
    zeros = (numerator & -numerator).bit_length() - 1
    operator, shift = ("*", zeros) if denominator == 1 else ("/", denominator.bit_length() - 1)
    steps = [_LARGEST_SHIFT] * (shift // _LARGEST_SHIFT) + [shift % _LARGEST_SHIFT]
    factors = "".join(f" {operator} {2**step}" for step in steps if step)
    return f"/* {number!r} */ CAST({numerator >> zeros} AS DOUBLE PRECISION){factors}"


def _is_far_from_rounding(number: float) -> bool:
    """Whether a reader that rounds twice, first to 64 bits, still arrives at this float."""
    written = Decimal(repr(number))
    return all(float(written * (1 + Decimal(error))) == number for error in (-(2.0**-61), 2.0**-61))


def cell_tables(inputs: Sequence[Input], *, of_one_row: bool) -> list[str]:
    """Up to `gainwood_cells`: the readable rows, with a float or a category's own text for each tested cell.

    They are those of `gainwood_input`, or `of_one_row` the row `i` of an outer query.
    """
    first = "1" if of_one_row else "gainwood_row"
    texts, cells, checks, limits = [first], [first], [], []
    for index, source in enumerate(inputs):
        # Without the table's name, SQLite would take an unknown column for a string.
        cell, text, raw = name(source.column.name), f"text{index}", f"sent{index}"
        trimmed = f"TRIM(CAST(i.{cell} AS TEXT), k.blanks)"
        if source.column.is_categorical:
            texts.append(f"{_tidied(source, trimmed)} AS {text}")
            cells.append(f"{_category(source, text)} AS {cell}")
            continue
        if source.column.type == "numeric":
            known = _with_point(f"i.{cell}", trimmed) if source.column.decimal == "," else trimmed
            texts.append(f"i.{cell} AS {raw}")
            number, check = _number(text, raw), _is_number(text)
            is_usual = f"ABS(v.{cell}) <= {exact(source.largest)}" if source.column.unit == "%" else f"v.{cell} * 0 = 0"
            limits.append(f"(v.{cell} IS NULL OR {is_usual})")
        else:
            known, number, check = _padded_moment(trimmed, source.column.time_only), _seconds(text), _is_moment(text)
        texts.append(f"CASE WHEN {trimmed} NOT IN {listed(source.missing_texts)}\n      THEN {known} END AS {text}")
        if markers := ", ".join(map(exact, filter(math.isfinite, source.missing_numbers))):
            number = f"CASE WHEN {number} NOT IN ({markers})\n      THEN {number} END"
        cells.append(f"{number} AS {cell}")
        checks.append(f"({text} IS NULL OR {check})")
    comma, rows = ",\n    ", "" if of_one_row else "gainwood_input AS i, "
    queries = {
        "texts": f"SELECT {comma.join(texts)}\n  FROM {rows}(SELECT {string(_BLANKS)} AS blanks) AS k",
        "values": f"SELECT {comma.join(cells)}\n  FROM gainwood_texts AS t{_where(checks)}",
        "cells": f"SELECT * FROM gainwood_values AS v{_where(limits)}",
    }
    # Either way the database works a table out once, and does not copy its expressions into each use.
    form = "gainwood_{} AS (\n  {}\n  LIMIT 1 OFFSET 0\n)" if of_one_row else "gainwood_{} AS MATERIALIZED (\n  {}\n)"
    return [form.format(*query) for query in queries.items()]


def _where(checks: list[str]) -> str:
    # In groups, since SQLite limits the depth of an expression, and each AND is a level.
    groups = ["\n    AND ".join(checks[start : start + 100]) for start in range(0, len(checks), 100)]
    # Within a CASE, or Postgres expects next to no rows to pass, and joins them by nested loops.
    return "\n  WHERE CASE WHEN (" + ")\n    AND (".join(groups) + ") THEN TRUE END" if groups else ""


def _tidied(source: Input, text: str) -> str:
    """With only the replacements that can lead to one of the column's categories."""
    for blank, plain in REPLACED.items():
        if any(plain in spelt for spelt in source.exact):
            text = f"REPLACE({text}, {string(blank)}, {string(plain)})"
    return text


def _category(source: Input, text: str) -> str:
    """As `Codes.find`. On the way, '' stands for a missing value."""
    labels = {code: source.column.categories[code] for code in source.exact.values() if code != MISSING}
    for label in labels.values():
        if isinstance(label, float) and ("e" in repr(label) or f"{label:.{_MOST_DIGITS}g}" != repr(label)):
            reason = f"the databases would round or respell the category {label!r} of '{source.column.name}'"
            raise inexact("sql", reason)
    own = {code: text_of(label) for code, label in labels.items()} | {MISSING: ""}

    def lookup(codes: dict[str, int], key: str, tables: str = "") -> str:
        pairs = ", ".join(f"({string(spelt)}, {string(own[code])})" for spelt, code in codes.items())
        return f"(SELECT MIN(column2) FROM (VALUES {pairs}) AS v{tables}\n        WHERE column1 = {key})"

    others = [lookup({spelt: code for spelt, code in source.exact.items() if spelt != own[code]}, text)]
    if source.loose:
        has_numbers = any(map(DECIMAL.fullmatch, source.loose))
        lowered = f",\n        (SELECT RTRIM({_lowered(text, source.folds)}, '.') AS word LIMIT 1 OFFSET 0) AS k"
        others.append(lookup(source.loose, _without_zeros("word") if has_numbers else "word", lowered))
    found = ",\n      ".join([*others, text])
    return f"NULLIF(CASE WHEN {text} IN {listed(own.values())} THEN {text}\n      ELSE COALESCE({found}) END, '')"


def _lowered(text: str, folds: dict[str, str]) -> str:
    """SQLite lowers only ASCII, and has no TRANSLATE. So other letters are replaced one after another."""
    old, new = string("".join(folds)), string("".join(folds.values()))
    return (
        f"CASE WHEN LTRIM({text}, {string(_PLAIN_LETTERS)}) = '' THEN LOWER({text}) ELSE (\n"
        f"          WITH RECURSIVE f (n, word) AS (SELECT 1, {text} UNION ALL\n"
        f"            SELECT n + 1, REPLACE(word, SUBSTR({old}, n, 1), SUBSTR({new}, n, 1)) FROM f\n"
        f"            WHERE n <= {len(folds)})\n"
        f"          SELECT LOWER(word) FROM f WHERE n > {len(folds)}) END"
    )


def _without_zeros(word: str) -> str:
    """The end of `loose_key`."""
    short = f"CASE WHEN {word} LIKE '%.%' THEN RTRIM(RTRIM({word}, '0'), '.') ELSE {word} END"
    digits = f"RTRIM(RTRIM({word}, '{_DIGITS}'), 'e+-')"  # Those before an exponent.
    exponent = f"SUBSTR({word}, LENGTH({digits}) + 1)"
    return (
        f"CASE WHEN LTRIM({word}, '-') LIKE '_.%' AND TRIM(LTRIM({digits}, '-'), '{_DIGITS}') = '.'\n"
        f"            AND RTRIM({exponent}, '{_DIGITS}') IN ('e+', 'e-')\n"
        f"          THEN RTRIM(RTRIM({digits}, '0'), '.') || {exponent}\n"
        f"          WHEN TRIM(LTRIM({word}, '-'), '{_DIGITS}') NOT IN ('', '.') THEN {word}\n"
        f"          ELSE COALESCE(NULLIF(LTRIM({short}, '0'), ''), SUBSTR({word}, 1, 1)) END"
    )


def _with_point(sent: str, trimmed: str) -> str:
    """Where training had decimal commas, the text 1.500 is unreadable, but the number 1.500 is not.

    The databases share no way to ask for a type. Postgres gives '+0' the type of the column, and SQLite sorts any
    number before any text.
    """
    in_postgres = f"CAST(COALESCE(NULLIF({sent}, {sent}), '+0') AS TEXT) <> '+0'"
    in_sqlite = f"COALESCE({sent}, NULL) < '+0' AND CAST({sent} AS TEXT) >= '+0'"
    return (
        f"CASE WHEN {in_postgres}\n        OR {in_sqlite} THEN {trimmed}\n"
        f"        WHEN {trimmed} LIKE '%.___' THEN '?' ELSE REPLACE({trimmed}, ',', '.') END"
    )


def _number(text: str, raw: str) -> str:
    """SQLite's text of a float can lack digits. Postgres prints the shortest that is exact, also for a `real`."""
    return (
        f"CASE WHEN {_IN_SQLITE} AND {text} = CAST({raw} AS TEXT) THEN CAST({raw} AS DOUBLE PRECISION)\n"
        f"      ELSE CAST({text} AS DOUBLE PRECISION) END"
    )


def _is_number(text: str) -> str:
    """SQLite reads as much of a text as is a number, and any other text as 0."""
    unsigned = f"LTRIM({text}, '+-')"
    exponent = f"LTRIM(LTRIM(LTRIM({unsigned}, '{_DIGITS}'), '.'), '{_DIGITS}')"
    return (
        f"LENGTH({unsigned}) >= LENGTH({text}) - 1 AND {text} NOT LIKE '%..%'\n"
        f"      AND SUBSTR(LTRIM({text}, '+-.'), 1, 1) BETWEEN '0' AND '9' AND RTRIM({text}, '+-eE') = {text}\n"
        f"      AND LOWER(RTRIM({exponent}, '{_DIGITS}')) IN ('', 'e', 'e+', 'e-')"
    )


def _padded_moment(trimmed: str, time_only: bool) -> str:
    """As 2024-01-31 00:00:00.000000, so that each part has its place."""
    moment = f"'1970-01-01 ' || {trimmed}" if time_only else trimmed
    for old, new in (("T", " "), ("Z", ""), ("+00:00", ""), ("+00", "")):
        moment = f"REPLACE({moment}, '{old}', '{new}')"
    return f"{moment}\n        || SUBSTR('????-??-01 00:00:00.000000', LENGTH({moment}) + 1)"


def _is_moment(text: str) -> str:
    digits, year = (
        f"REPLACE(REPLACE(REPLACE({text}, '-', ''), ':', ''), ' ', '')",
        f"CAST(SUBSTR({text}, 1, 4) AS BIGINT)",
    )
    ranges = ((6, "01", "12"), (9, "01", "31"), (12, "00", "23"), (15, "00", "59"), (18, "00", "59"))
    checks = [
        f"{text} LIKE '____-__-__ __:__:__.______%' AND LENGTH({digits}) = LENGTH({text}) - 5",
        f"TRIM({digits}, '{_DIGITS}') = '.'",
        *(f"SUBSTR({text}, {start}, 2) BETWEEN '{low}' AND '{high}'" for start, low, high in ranges),
        f"SUBSTR({text}, 6, 5) NOT IN ('02-30', '02-31', '04-31', '06-31', '09-31', '11-31')",
        f"(SUBSTR({text}, 6, 5) <> '02-29' OR {year} % CASE SUBSTR({text}, 3, 2) WHEN '00' THEN 400 ELSE 4 END = 0)",
    ]
    return "\n      AND ".join(checks)


def _seconds(text: str) -> str:
    """The databases share no date function. With years that start in March, a leap day is a year's last."""
    year, month, day, hour, minute, second, micro = (
        f"CAST(SUBSTR({text}, {start}, {length}) AS BIGINT)"
        for start, length in ((1, 4), (6, 2), (9, 2), (12, 2), (15, 2), (18, 2), (21, 6))
    )
    years = f"(({year} * 12 + {month} - 3) / 12)"
    return (
        f"CAST((({years} * 1461 / 4\n"
        f"        - {years} / 100\n"
        f"        + {years} / 400\n"
        f"        + (({month} + 9) % 12 * 153 + 2) / 5 + {day} - 719469) * 86400\n"
        f"        + {hour} * 3600 + {minute} * 60\n"
        f"        + {second}) * 1000000 + {micro} AS DOUBLE PRECISION) / 1000000"
    )
