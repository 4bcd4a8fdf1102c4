"""Which of a sheet's or a text file's first rows names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from gainwood.errors import AmbiguousTable, InvalidOption, InvalidTable
from gainwood.tables.values.categories import Markers
from gainwood.tables.values.cells import BLANKS, NO_QUANTITY, clean, listed, plain, text_of
from gainwood.tables.values.dates import read_moment
from gainwood.tables.values.numbers import read_number

ROWS_SURVEYED = 100
_ROWS_COMPARED = 20
_UNIT = re.compile(r"[(\[].*[)\]]")
_UNKNOWN = re.compile(r"[(\[]?(unknown|unk|missing|none|blank|empty|not available|tbd|error)[)\]]?", re.IGNORECASE)
_RULE = re.compile(r"[-=:+]{3,}")


class Row(NamedTuple):
    line: int  # Counted from 1.
    cells: list[Any]


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip(BLANKS))


def filled(cells: Sequence[Any]) -> list[int]:
    return [position for position, cell in enumerate(cells) if not is_blank(cell)]


@dataclass(frozen=True)
class Header:
    line: int  # 0 if there is no header.
    names: list[str]  # Empty where a column has none.
    titles: list[Row]
    units: Row | None = None
    is_unlike_data: bool = False  # So a row that repeats it is where two files were joined.

    @property
    def last_line(self) -> int:
        return self.line if self.units is None else self.units.line


def find_header(first_rows: Sequence[Row], header_row: int | None, line_word: str, markers: Markers) -> Header:
    """`first_rows` reach past `header_row`, and hold no blank row."""
    if not first_rows and not header_row:
        raise InvalidTable("The file is empty. Send a header and at least one row.")
    if header_row == 0:
        return Header(0, [""] * len(first_rows[0].cells), [])
    if header_row is None:
        at = _count_titles(first_rows)
        _refuse_data_as_header(first_rows[at], first_rows[at + 1 :], line_word)
    else:
        lines = [row.line for row in first_rows]
        if header_row not in lines:
            raise InvalidOption(
                f"`header_row` is {header_row}, but that {line_word} holds no names. The first {line_word} is 1."
            )
        at = lines.index(header_row)
    header, below = first_rows[at], first_rows[at + 1 :]
    names = [clean(cell) if isinstance(cell, str) else text_of(plain(cell)) for cell in header.cells]
    has_marker = below and any(is_word(cell) and plain(cell) in markers for cell in below[0].cells)
    units = below[0] if below and _is_units(below[0], below[1:]) and not has_marker else None
    others = [row for row in below if row.cells != header.cells]
    is_unlike_data = _has_word_over_quantities(header, others) or (
        len(names) > 1 and min(map(len, names)) > 1 and not _recurring(header, others)
    )
    return Header(header.line, names, list(first_rows[:at]) if header_row is None else [], units, is_unlike_data)


def _count_titles(rows: Sequence[Row]) -> int:
    widths = [len(filled(row.cells)) for row in rows]
    widest = max(widths)
    at = 0
    while at + 1 < len(rows):
        gap = next((end for end in range(at + 1, len(rows)) if rows[end].line > rows[end - 1].line + 1), None)
        if gap is not None and max(widths[at:gap]) < widths[gap] == widest and _could_name(rows[gap]):
            at = gap  # A narrower block, set off by an empty row.
        elif _is_title(rows[at], widths[at], widest, rows[at + 1 :]):
            at += 1
        else:
            break
    return at


def _is_title(row: Row, width: int, widest: int, below: Sequence[Row]) -> bool:
    first = row.cells[0] if isinstance(row.cells[0], str) else ""
    if first.startswith("```"):
        return True
    if first.startswith("#") and len(row.cells) != len(below[-1].cells):
        return True
    if first.startswith("#") and _names_quantities(below[0], below[1:]) and not _is_units(below[0], below[1:]):
        return True
    if _is_dated_title(row, width, widest, below):
        return True
    if width >= widest:
        return False
    if width == widest - 1 and is_blank(row.cells[0]):  # pandas leaves its index unnamed.
        return _names_quantities(below[0], below[1:]) and len(filled(below[0].cells)) == widest
    if width == 1 or first.rstrip().endswith(":"):
        return True
    full = next((at for at, other in enumerate(below[:-1]) if len(filled(other.cells)) == widest), None)
    if full is None:
        return False
    names, data = below[full], below[full + 1 :]
    if len(row.cells) != len(names.cells) and any(len(other.cells) == len(row.cells) for other in data):
        return False  # The long row is the odd one out.
    return _names_quantities(names, data) or (
        2 * width <= widest and _could_name(names) and not _recurring(names, data)
    )


def _is_dated_title(row: Row, width: int, widest: int, below: Sequence[Row]) -> bool:
    """Such as `Exported on; 31.12.2024`: it is neither names nor a row of the table that follows it."""
    quantities = [at for at, cell in enumerate(row.cells) if is_quantity(cell)]
    if not quantities or len(below) < 2:
        return False
    names, data = below[0], below[1:]
    if len(set(map(text_of, names.cells))) < widest or not _could_name(names) or _recurring(names, data):
        return False
    if width < widest:
        return len(filled(names.cells)) == widest and not _recurring(row, data)
    has_date = any(read_moment(plain(row.cells[at])) for at in quantities)
    is_full = len(filled(names.cells)) == widest
    return has_date and is_full and _names_quantities(names, data) and not _is_units(names, data)


def is_quantity(cell: Any) -> bool:
    value = plain(cell)
    return read_number(value) is not None or read_moment(value) is not None


def is_word(cell: Any) -> bool:
    value = plain(cell)
    return value is not None and value not in NO_QUANTITY and not is_quantity(cell)


def _could_name(row: Row) -> bool:
    return not any(map(is_quantity, row.cells))


def _column(rows: Sequence[Row], position: int) -> list[Any]:
    return [row.cells[position] for row in rows if position < len(row.cells)]


def _holds_quantities(rows: Sequence[Row], position: int) -> bool:
    """Whether these rows have numbers or dates there, and no word."""
    cells = _column(rows[:_ROWS_COMPARED], position)
    return not any(map(is_word, cells)) and any(map(is_quantity, cells))


def _has_word_over_quantities(row: Row, below: Sequence[Row]) -> bool:
    return any(is_word(cell) and _holds_quantities(below, at) for at, cell in enumerate(row.cells))


def _names_quantities(row: Row, below: Sequence[Row]) -> bool:
    return _could_name(row) and _has_word_over_quantities(row, below)


def _recurring(row: Row, below: Sequence[Row]) -> list[int]:
    """The positions whose cell comes again in its column, other than in a copy of the whole row."""
    others = [other for other in below if other.cells != row.cells]
    return [at for at in filled(row.cells) if row.cells[at] in _column(others, at)]


def _is_units(row: Row, below: Sequence[Row]) -> bool:
    """No cell could be data: each is in brackets, or is a word or a dash over a column of numbers."""
    texts = {at: text_of(plain(row.cells[at])) for at in filled(row.cells)}
    if all(map(_RULE.fullmatch, texts.values())):  # As Markdown and SQL shells draw under the names.
        return True
    if any(map(_UNKNOWN.fullmatch, texts.values())):
        return False
    if any(texts[at] != "-" for at in _recurring(row, below)):  # Such as the interval (0, 10], or (none).
        return False
    bare = [at for at, text in texts.items() if not _UNIT.fullmatch(text)]
    if len(row.cells) == 1 and bare:
        return False
    if not _could_name(row) or not all(
        (texts[at] == "-" or is_word(texts[at])) and _holds_quantities(below, at) for at in bare
    ):
        return False
    has_unit = any(is_word(text) and _holds_quantities(below, at) for at, text in texts.items())
    return has_unit or set(texts.values()) == {"-"}


def _refuse_data_as_header(row: Row, below: Sequence[Row], line_word: str) -> None:
    if _has_word_over_quantities(row, below):
        return
    named, recurring = filled(row.cells), _recurring(row, below)
    quantities = [at for at in named if is_quantity(row.cells[at])]
    if not quantities:
        is_data = 2 * len(recurring) > len(named) > 1
    elif set(recurring) - set(quantities):
        is_data = True
    else:
        is_data = not (
            _is_series([row.cells[at] for at in quantities]) or any(_stands_out(row, below, at) for at in named)
        )
    if is_data:
        lower = f", to {below[0].line} if those are" if below and _could_name(below[0]) and quantities else ""
        raise AmbiguousTable(
            f"The table seems to have no header: {line_word} {row.line} looks like data ({listed(row.cells)}). "
            f"Add a row of column names, set `header_row` to {row.line} if these are the names{lower}, "
            "or to 0 to number the columns.",
            line=row.line,
        )


def _stands_out(row: Row, below: Sequence[Row], position: int) -> bool:
    """A date over numbers, or a word over others that all come again and again."""
    cell, cells = row.cells[position], _column(below, position)
    if read_moment(plain(cell)):
        return any(read_number(plain(other)) for other in cells)
    return is_word(cell) and len(cells) >= _ROWS_COMPARED and min(Counter(cells).values()) >= 3


def _is_series(cells: list[Any]) -> bool:
    """Names such as 0, 1, 2, years or wavelengths."""
    numbers = [number.point for number in map(read_number, map(plain, cells)) if number]
    if len(numbers) < len(cells) or not all(low < high for low, high in pairwise(numbers)):
        return False
    years = len(numbers) > 1 and all(number in range(1900, 2100) for number in numbers)
    counted = len(numbers) > 1 + numbers[0] and numbers[0] in (0, 1) and numbers[-1] == numbers[0] + len(numbers) - 1
    return years or counted or len(numbers) >= 8
