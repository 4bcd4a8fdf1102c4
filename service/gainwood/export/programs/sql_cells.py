"""Literals, and the reading of cells, in the SQL that SQLite and Postgres share."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from gainwood.export.limits import inexact
from gainwood.export.programs.inputs import REPLACED, Input, decomposed
from gainwood.tables.values.cells import BLANKS, text_of

_BLANKS = "".join(blank for blank in BLANKS if blank >= " " or blank in "\t\r\n")  # No other control characters.
_DIGITS = "0123456789"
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


def cell_tables(inputs: Sequence[Input]) -> list[str]:
    """Up to `gainwood_cells`: the readable rows, with a float or a category's own text for each tested cell."""
    texts, cells, checks = ["gainwood_row"], ["gainwood_row"], []
    for index, source in enumerate(inputs):
        # Without the table's name, SQLite would take an unknown column for a string.
        sent, text, raw = f"i.{name(source.column.name)}", f"text{index}", f"sent{index}"
        trimmed = f"TRIM(CAST({sent} AS TEXT), k.blanks)"
        is_moment = source.column.type == "datetime"
        known = _padded_moment(trimmed, source.column.time_only) if is_moment else _tidied(source, trimmed)
        texts.append(f"CASE WHEN {trimmed} NOT IN {listed(source.missing_texts)}\n      THEN {known} END AS {text}")
        if source.column.type == "categorical":
            cell = _category(source, text)
        elif source.column.type == "numeric":
            texts.append(f"{sent} AS {raw}")
            cell = _number(source, text, raw)
            checks.append(f"({text} IS NULL OR {_is_number(text)})")
        else:
            cell = _seconds(text)
            checks.append(f"({text} IS NULL OR {_is_moment(text)})")
        cells.append(f"{cell} AS {name(source.column.name)}")
    # In groups, since SQLite limits the depth of an expression, and each AND is a level.
    groups = ["\n    AND ".join(checks[start : start + 100]) for start in range(0, len(checks), 100)]
    # Within a CASE, or Postgres expects next to no rows to pass, and joins them by nested loops.
    readable = "\n  WHERE CASE WHEN (" + ")\n    AND (".join(groups) + ") THEN TRUE END" if groups else ""
    comma = ",\n    "
    return [
        f"gainwood_texts AS MATERIALIZED (\n  SELECT {comma.join(texts)}\n"
        f"  FROM gainwood_input AS i, (SELECT {string(_BLANKS)} AS blanks) AS k\n)",
        f"gainwood_cells AS MATERIALIZED (\n  SELECT {comma.join(cells)}\n  FROM gainwood_texts AS t{readable}\n)",
    ]


def _tidied(source: Input, text: str) -> str:
    """With only the replacements that can lead to one of the column's categories."""
    for blank, plain in REPLACED.items():
        if any(plain in spelt for spelt in source.spellings):
            text = f"REPLACE({text}, {string(blank)}, {string(plain)})"
    return text


def _category(source: Input, text: str) -> str:
    categories = source.column.categories
    for code in source.spellings.values():
        label = categories[code]
        if isinstance(label, float) and ("e" in repr(label) or f"{label:.{_MOST_DIGITS}g}" != repr(label)):
            reason = f"the databases would round or respell the category {label!r} of '{source.column.name}'"
            raise inexact("sql", reason)
    own = {code: text_of(categories[code]) for code in source.spellings.values()}
    others = [(string(spelt), code) for spelt, code in source.spellings.items() if spelt != own[code]]
    others += [(f"LOWER({string(form)})", code) for code in own if (form := decomposed(own[code])) != own[code]]
    # SQLite lowers only ASCII, so both sides go through the database's own LOWER.
    others += [(f"LOWER({string(own[code])})", code) for code in source.lowered.values() if code in own]
    bits = {str(int(label)): code for code in own if isinstance(label := categories[code], bool)}  # As in SQLite.
    others += [(string(bit), code) for bit, code in bits.items() if bit not in map(text_of, categories)]
    if not others:
        return text
    choices = ", ".join(f"({spelt}, {string(own[code])})" for spelt, code in others)
    return (
        f"CASE WHEN {text} IN {listed(own.values())} THEN {text}\n"
        f"      ELSE COALESCE((SELECT MIN(column2) FROM (VALUES {choices}) AS v\n"
        f"        WHERE column1 = LOWER({text})), {text}) END"
    )


def _number(source: Input, text: str, raw: str) -> str:
    """From the value as it was sent, unless that has spaces to trim: a float's text can lack digits."""
    number = (
        f"CASE WHEN {text} = CAST({raw} AS TEXT) THEN CAST({raw} AS DOUBLE PRECISION) "
        f"ELSE CAST({text} AS DOUBLE PRECISION) END"
    )
    if not source.missing_numbers:
        return number
    markers = ", ".join(map(exact, source.missing_numbers))
    return f"CASE WHEN {number} NOT IN ({markers})\n      THEN {number} END"


def _is_number(text: str) -> str:
    """SQLite reads as much of a text as is a number, and any other text as 0."""
    exponent = f"LTRIM(LTRIM(LTRIM(LTRIM({text}, '+-'), '{_DIGITS}'), '.'), '{_DIGITS}')"
    has_digit = f"LTRIM({text}, '+-.eE') <> ''"
    return f"{has_digit} AND LOWER(RTRIM({exponent}, '{_DIGITS}')) IN ('', 'e', 'e+', 'e-')"


def _padded_moment(trimmed: str, time_only: bool) -> str:
    """As 2024-01-31 00:00:00.000000, so that each part has its place."""
    moment = f"'1970-01-01 ' || {trimmed}" if time_only else trimmed
    for old, new in (("T", " "), ("Z", ""), ("+00:00", ""), ("+00", "")):
        moment = f"REPLACE({moment}, '{old}', '{new}')"
    return f"{moment}\n        || SUBSTR('????-??-01 00:00:00.000000', LENGTH({moment}) + 1)"


def _is_moment(text: str) -> str:
    digits = f"REPLACE(REPLACE(REPLACE({text}, '-', ''), ':', ''), ' ', '')"
    return (
        f"{text} LIKE '____-__-__ __:__:__.______%' AND LENGTH({digits}) = LENGTH({text}) - 5\n"
        f"      AND TRIM({digits}, '{_DIGITS}') = '.' AND SUBSTR({text}, 6, 2) BETWEEN '01' AND '12'"
    )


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
