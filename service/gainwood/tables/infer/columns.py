"""Give each column of a training table its type."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gainwood.errors import InvalidOption, InvalidTable, InvalidValue, Notice
from gainwood.tables.infer.numbers_and_dates import ROWS_CONSULTED, Conventions, Ordered, Survey
from gainwood.tables.infer.one_column import unsplit_lines
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import MOST_ROWS_NAMED, Declared, RawTable, Reading, find_name
from gainwood.tables.spec import Column, DecimalMark, Label
from gainwood.tables.summary import ColumnSummary, ValueCount, summarize
from gainwood.tables.table import Table, profiled
from gainwood.tables.values.categories import Markers, categories_of, similar_spellings
from gainwood.tables.values.cells import (
    ERRORS_AMONG_WORDS,
    LARGEST_EXACT_INTEGER,
    NESTED,
    NO_QUANTITY,
    SPREADSHEET_ERRORS,
    Cells,
    Distinct,
    ParsedText,
    distinct,
    head,
    in_arrow_if_text,
    is_text,
    listed,
    may_contain,
    plain,
    varied_text,
)
from gainwood.tables.values.codes import Codes
from gainwood.tables.values.dates import plain_moments
from gainwood.tables.values.labels import labelled
from gainwood.tables.values.numbers import (
    has_leading_zeros,
    marked_numbers,
    plain_numbers,
    proven_marks,
    without_marked,
)

__all__ = ["ColumnSummary", "TypedTable", "ValueCount", "infer_table", "summarize"]

MOST_WARNINGS = 100
_ROWS_WORTH_THREADS = 50_000
_MOST_QUOTED_CLASSES = 20


@dataclass(frozen=True)
class TypedTable:
    table: Table
    reading: Reading
    warnings: list[Notice]


def infer_table(raw: RawTable, options: ReadOptions, *, target: str | None = None) -> TypedTable:
    if not raw.n_rows or not raw.names:
        raise InvalidTable(
            f"The table has no {'columns' if raw.n_rows else 'rows'}. Send a header and at least one row."
        )
    typist = Typist(raw, options, target)
    # Either block has room for every column. Pages that are never written take no memory.
    numbers, codes = (np.empty((len(raw.names), raw.n_rows), dtype) for dtype in (np.float64, np.int32))
    columns: list[Column] = []
    n_categorical = 0
    warnings = list(raw.warnings)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow and numpy release the GIL.
        for column, values, notices in (pool.map if raw.n_rows > _ROWS_WORTH_THREADS else map)(
            typist.typed, raw.names, raw.cells
        ):
            if column.is_categorical:
                codes[n_categorical] = values
                n_categorical += 1
            else:
                np.add(values, 0.0, out=numbers[len(columns) - n_categorical])  # -0.0 becomes 0.0.
            columns.append(column)
            warnings += notices
    if len(columns) == 1 and not raw.has_types and not raw.declared and not options.delimiter:
        warnings += unsplit_lines(columns[0])
    columns, notices = typist.with_one_mark(columns)
    table = Table(tuple(columns), numbers[: len(columns) - n_categorical], codes[:n_categorical])
    return TypedTable(table, raw.reading, [*warnings, *notices][:MOST_WARNINGS])


class Typist:
    def __init__(self, raw: RawTable, options: ReadOptions, target: str | None = None) -> None:
        self.raw, self.options, self.conventions = raw, options, Conventions(raw, options)
        self.target = None if target is None else find_name(target, raw.names)
        self.markers = Markers(options.missing or ())
        self.categorical = {raw.names[raw.position(name)] for name in options.categorical or ()}
        self.numeric = {raw.names[raw.position(name)] for name in options.numeric or ()}
        if both := self.categorical & self.numeric:
            raise InvalidOption(
                f"Column '{min(both)}' is in `categorical` and in `numeric`. Leave it out of one.", column=min(both)
            )
        self.categorical |= {name for name, each in raw.declared.items() if each.is_categorical} - self.numeric

    def typed(self, name: str, cells: Cells) -> tuple[Column, NDArray[Any], list[Notice]]:
        column, warnings = Column(name, "numeric", missing_markers=self.markers.texts), list[Notice]()
        declared = self.raw.declared.get(name) if name in self.categorical else None
        cells = in_arrow_if_text(
            labelled(cells, declared.labels, self.markers) if declared and declared.labels else cells
        )
        ordered = None if name in self.categorical else self._at_once(column, cells)
        column, values = ordered or self._by_value(column, self.markers.blank(distinct(cells)), warnings)
        if declared and declared.levels:
            column = replace(column, levels=_levels(declared, column.categories))
        return profiled(column, values), values, warnings

    def plain_spec(self, name: str, cells: Cells) -> Column | None:
        """For a column that is read in parts: its spec without figures, if these cells are Arrow numbers or dates."""
        column = Column(name, "numeric", missing_markers=self.markers.texts)
        ordered = None if name in self.categorical or is_text(cells) else self._at_once(column, cells)
        return ordered[0] if ordered else None

    def typed_by_value(
        self, name: str, values: Distinct, levels: Sequence[Any]
    ) -> tuple[Column, NDArray[Any], list[Notice]]:
        """The spec of any other such column, from its distinct values, and the number or code of each."""
        column, warnings = Column(name, "numeric", missing_markers=self.markers.texts), list[Notice]()
        column, cells = self._by_value(column, self.markers.blank(values), warnings)
        if levels and name in self.categorical:
            column = replace(column, levels=_levels(Declared(levels=levels), column.categories))
        return column, cells, warnings

    def with_one_mark(self, columns: list[Column]) -> tuple[list[Column], list[Notice]]:
        """A table's decimal comma also holds where only integers were met, unless other columns have points."""
        if not (with_comma := [column.name for column in columns if column.decimal == ","]):
            return columns, []
        if self.options.decimal or "." not in self.conventions.marks:
            return [replace(column, decimal=",") for column in columns], []
        detail = (
            f"Commas were read as decimal marks in {listed(with_comma)}, though other columns have points. "
            "If a cell like 1,2 is a list, name its column in `categorical`."
        )
        return columns, [Notice("mixed_decimal_marks", detail, with_comma[0])]

    def _at_once(self, column: Column, cells: Cells) -> Ordered | None:
        """The shortcut for a column that is plain throughout. It gives what `_by_value` would, or None."""
        is_target = column.name == self.target
        if is_text(cells):
            cells = None if _starts_with_a_word(cells) else varied_text(cells)
            if cells is None or (is_target and self.raw.has_types) or _may_hold_errors(cells):
                return None
        if self.options.date_format is not None and not isinstance(cells, ParsedText):
            return None
        if ordered := self._numbers_at_once(column, cells):
            return ordered
        seconds = None if is_target or self.markers.texts or column.name in self.numeric else plain_moments(cells)
        return None if seconds is None else (replace(column, type="datetime"), seconds)

    def _numbers_at_once(self, column: Column, cells: Cells) -> Ordered | None:
        mark = self._evident_mark(cells)
        numbers = None if mark is None else plain_numbers(cells, mark)
        if mark is None or numbers is None:
            return None
        numbers = without_marked(numbers, marked_numbers(column.missing_markers, mark))
        largest = max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers))
        were_floats = isinstance(cells, pa.ChunkedArray) and pa.types.is_floating(cells.type)
        if largest >= LARGEST_EXACT_INTEGER and not were_floats:
            return None
        if is_text(cells) and (
            np.isnan(largest) or (not (numbers[:ROWS_CONSULTED] % 1 > 0).any() and has_leading_zeros(cells))
        ):
            return None
        return replace(column, decimal=mark, quoted=is_text(cells) and self.raw.has_types), numbers

    def _evident_mark(self, cells: Cells) -> DecimalMark | None:
        if isinstance(cells, ParsedText):
            return cells.decimal
        marks = proven_marks(head(cells, ROWS_CONSULTED)) if is_text(cells) else set()
        if marks is None or len(marks) > 1:
            return None
        if marks or self.options.decimal:
            return self.options.decimal or marks.pop()
        has_points = is_text(cells) and may_contain(cells, b".")
        return "." if not has_points or self.conventions.mark_for(".") == "." else None

    def _by_value(self, column: Column, values: Distinct, warnings: list[Notice]) -> tuple[Column, NDArray[Any]]:
        name = column.name
        if nested := [at for at, value in enumerate(values.values) if type(value) in (list, dict)]:
            row = values.rows_of(nested)[0]
            raise self.raw.fault(InvalidValue, name, row, values.at(row), NESTED)
        if name not in self.categorical and (
            ordered := self._ordered(Survey(column, values, self.conventions, warnings))
        ):
            return ordered
        column, values = _without_errors(column, values, warnings)
        categories, codes = categories_of(values, has_types=self.raw.has_types, is_target=name == self.target)
        warnings += similar_spellings(name, categories)
        return replace(column, type="categorical", categories=categories), codes

    def _ordered(self, survey: Survey) -> Ordered | None:
        column, values = survey.column, survey.cells
        forced, is_target = column.name in self.numeric, column.name == self.target
        date_format = self.options.date_format
        if date_format and not forced and not is_target and survey.fits_date_format(date_format):
            return survey.moments()
        if not forced and survey.is_plainly_words():
            return None
        ordered = survey.numbers(forced=forced)
        if ordered is None:
            return None if is_target else survey.moments()
        if not self.raw.has_types or forced:
            return ordered
        known = [value for value in values.values if value is not None and value not in NO_QUANTITY]
        texts = [value for value in known if isinstance(value, str)]
        if is_target and texts and _are_classes(ordered[1]):
            return None
        return replace(ordered[0], quoted=bool(texts) and len(texts) == len(known)), ordered[1]


def _levels(declared: Declared, categories: tuple[Label, ...]) -> tuple[Label, ...]:
    values = (plain(declared.labels.get(level, level)) for level in declared.levels)
    find = Codes(categories).find
    codes = [code for code in dict.fromkeys(find(value) for value in values if value is not None) if code >= 0]
    return tuple(categories[code] for code in codes) if len(codes) == len(categories) else ()


def _without_errors(column: Column, values: Distinct, warnings: list[Notice]) -> tuple[Column, Distinct]:
    """A spreadsheet's error is no category. It becomes a marker, so that it is missing in rows to predict too."""
    errors = sorted(ERRORS_AMONG_WORDS.intersection(values.values))
    if not errors:
        return column, values
    positions = [at for at, value in enumerate(values.values) if value in errors]
    rows, n_rows = values.rows_of(positions), sum(values.counts[at] for at in positions)
    detail = f"Column '{column.name}' has {listed(errors)}, which is read as missing."
    warnings.append(Notice("spreadsheet_errors", detail, column.name, rows[:MOST_ROWS_NAMED], n_rows))
    markers = Markers([*column.missing_markers, *errors])
    return replace(column, missing_markers=markers.texts), markers.blank(values)


def _starts_with_a_word(text: Any) -> bool:
    return any(value[0].isalpha() and value not in NO_QUANTITY for value in head(text, 1))


def _may_hold_errors(text: Any) -> bool:
    """Such cells call for a warning."""
    return may_contain(text, b"#") and may_contain(text, *map(str.encode, SPREADSHEET_ERRORS))


def _are_classes(numbers: NDArray[np.float64]) -> bool:
    known = np.unique(numbers[~np.isnan(numbers)])
    return len(known) <= _MOST_QUOTED_CLASSES and not (known % 1).any()
