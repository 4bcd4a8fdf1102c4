"""Rows as JSON objects that say, without any reading options, what their sender's cells said with them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache

from gainwood.tables.encode.conform import Conformer, Unreadable
from gainwood.tables.encode.encoder import Encoder, labelled_as
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable, find_name
from gainwood.tables.spec import EPOCH, MISSING, UNSEEN, Column
from gainwood.tables.table import Table, slots_of
from gainwood.tables.values.categories import Markers
from gainwood.tables.values.cells import ABSENT, ParsedText, as_sent, clean, plain, python_values, text_of
from gainwood.tables.values.dates import read_formatted
from gainwood.tables.values.numbers import read_number

SentRow = dict[str, Any]
_Feature = tuple[Conformer | None, Any, int]  # With its lookup unless it is numeric, and its slot in a table.

_NUMBERS = frozenset({int, float})
_JSON_TYPES = frozenset({str, int, bool, list, dict, type(None)})
_MOST_LAYOUTS_CACHED = 8  # For each encoder.


class SentTable:
    """A table's rows as dicts, a part at a time."""

    def __init__(self, table: RawTable | Table, columns: Sequence[Column], options: ReadOptions) -> None:
        self.n_rows, self._cells = table.n_rows, list[Any]()
        if isinstance(table, Table):
            self.names = [column.name for column in table.columns]
            self._cells = [(column, table.cells(index)) for index, column in enumerate(table.columns)]
            return
        self.names, numeric = table.names, {column.name for column in columns if column.type == "numeric"}
        for name, cells in zip(table.names, labelled_as(columns, table, options).cells, strict=True):
            self._cells.append(cells.numbers if isinstance(cells, ParsedText) and name in numeric else as_sent(cells))

    def rows(self, start: int, stop: int, only: str | None = None) -> list[SentRow]:
        """With `only`, just the columns that have this name in some case."""
        names = [(at, name) for at, name in enumerate(self.names) if not only or name.casefold() == only.casefold()]
        rows: list[SentRow] = [{} for _ in range(start, min(stop, self.n_rows))]
        for at, name in names:
            for row, value in zip(rows, _values(self._cells[at], start, stop), strict=True):
                if value is not ABSENT:
                    row[name] = value
        return rows


def _values(cells: Any, start: int, stop: int) -> list[Any]:
    if not isinstance(cells, tuple):
        return cells[start:stop] if isinstance(cells, list) else python_values(cells[start:stop])
    column, stored = cells
    is_missing = MISSING.__eq__ if column.is_categorical else math.isnan
    return [None if is_missing(cell) else column.label(cell) for cell in stored[start:stop].tolist()]


class _Layout(NamedTuple):
    """What the names of a row are to a tree."""

    cells: list[tuple[str, str, _Feature]]  # Each name as sent and as written, and its feature.
    lacking: dict[str, None]  # Required columns, which only `allow_absent` lets a row leave out.


_layouts = WeakKeyDictionary[Encoder, LRUCache[tuple[str, ...], _Layout]]()


def restated(encoder: Encoder, sent: Sequence[SentRow], rows: Table, options: ReadOptions) -> Iterator[SentRow]:
    """`rows` is `sent` as the encoder read it under these options. It reads each row of the result the same."""
    markers = Markers(options.missing) if options.missing else None
    has_options = markers or options.decimal or options.date_format
    if (layouts := _layouts.get(encoder)) is None:
        layouts = _layouts[encoder] = LRUCache(_MOST_LAYOUTS_CACHED)
    for row, numbers, codes in zip(sent, rows.numbers.T.tolist(), rows.codes.T.tolist(), strict=True):
        if (layout := layouts.get(names := tuple(row))) is None:
            layout = layouts[names] = _layout(encoder, names)
        written = {}
        for sent_name, name, (conformer, lookup, slot) in layout.cells:
            value = row[sent_name]
            if type(value) in _NUMBERS and conformer and not lookup and value == numbers[slot]:
                written[name] = value if abs(value) <= conformer.largest else _quantity(conformer, value, value)
                continue
            value = value if _is_json(value) else _as_json(value)
            if conformer is None:
                written[name] = _other(value, options, markers) if has_options else value
            elif not conformer.column.is_categorical:
                written[name] = _quantity(conformer, value, numbers[slot])
            else:
                written[name] = value if lookup(value) == codes[slot] else _category(conformer, value, codes[slot])
        yield written | layout.lacking


def _layout(encoder: Encoder, sent_names: tuple[str, ...]) -> _Layout:
    """A feature is written under the tree's name for it, so that all of its cells make one column."""
    names = [clean(name) for name in sent_names]
    positions, features, lacking = encoder.positions(names), dict[int, _Feature](), dict[str, None]()
    lookups = (
        None if each.type == "numeric" else own for each, own in zip(encoder.columns, encoder.lookups, strict=True)
    )
    for feature in zip(encoder.conformers, lookups, slots_of(encoder.columns).tolist(), strict=True):
        column = feature[0].column
        if find_name(column.name, [names[at] for at in positions[column.name]]) is not None:
            names[positions[column.name][0]] = column.name
            features |= {} if column.is_void else {positions[column.name][0]: feature}
        elif column.name in encoder.required:
            lacking[column.name] = None
    return _Layout(
        [(sent, names[at], features.get(at, (None, None, 0))) for at, sent in enumerate(sent_names)], lacking
    )


def _is_json(value: Any) -> bool:
    return type(value) in _JSON_TYPES or (type(value) is float and math.isfinite(value))


def _as_json(value: Any) -> Any:
    value = plain(value)
    return value if _is_json(value) else text_of(value)


def _category(conformer: Conformer, value: Any, code: int) -> Any:
    """For a value that by itself would be another category, as one of the request's markers would."""
    return None if code == MISSING else f"{value} (unseen)" if code == UNSEEN else conformer.column.label(code)


def _quantity(conformer: Conformer, value: Any, cell: float) -> Any:
    column = conformer.column
    if cell != cell:  # One of training's markers may be a value to another tree.
        return value if value is not None and plain(value) in conformer.markers else None
    if column.type == "numeric":
        if abs(cell) <= conformer.largest:
            return column.label(cell)
        return f"{Decimal(repr(cell)).scaleb(2).normalize():f}%".replace(".", column.decimal)
    written = column.label(cell)
    with suppress(Unreadable):
        if not column.date_format or conformer.cell(written) == cell:
            return written
    # The column's own format, such as %Y-%d-%m, reads ISO 8601 otherwise. None has this many decimals.
    stamp = np.datetime_as_string(np.datetime64(EPOCH) + np.timedelta64(round(cell * 1e6), "us"), "us")
    return f"{stamp.partition('T')[2] if column.time_only else stamp}000"


def _other(value: Any, options: ReadOptions, markers: Markers | None) -> Any:
    """A cell that the tree does not read. What the options settle about it would be lost with them."""
    if markers and plain(value) in markers:
        return None
    if not isinstance(value, str) or (text := clean(value)).isdigit():  # It may be a code.
        return value
    if options.date_format and (moment := read_formatted(text, options.date_format)):
        return Column("", "datetime", time_only=moment.time_only).label(moment.day_first)
    if options.decimal and (number := read_number(text)) and not number.unit and number.point != number.comma:
        return plain(settled) if math.isfinite(settled := number.under(options.decimal)) else value
    return value
