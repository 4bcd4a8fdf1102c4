"""A stored table, as a tree's columns would have read its file.

The table was typed by its own look, and its text is gone. So it keeps a few `spellings` of each column of numbers or
dates, and is refused by a tree that would have read one of them otherwise.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gainwood.errors import AbsentColumn, AmbiguousTable, did_you_mean
from gainwood.tables.encode.conform import Conformer, Unreadable
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable
from gainwood.tables.spec import MISSING, Column
from gainwood.tables.table import Table
from gainwood.tables.values.cells import Distinct, ParsedText, is_text, plain, shown
from gainwood.tables.values.labels import labelled, was_trained_on

_MOST_SPELLINGS_OF_A_KIND = 20
# Words such as NA; numbers like 1.500; dates like 01/02/2024. RE2's syntax.
_KINDS_OF_SPELLING = (
    r"^\D+$",
    r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$",
    r"^\D*(0?\d|1[0-2])[-/.] ?(0?\d|1[0-2])[-/.]",
)


def with_spellings(table: Table, raw: RawTable, options: ReadOptions) -> Table:
    """The table to store. What its sender has settled with an option is no longer in doubt."""
    spellings: dict[str, list[str]] = {}
    for column, cells in zip(table.columns, raw.cells, strict=True):
        is_settled = options.decimal if column.type == "numeric" else options.date_format
        if column.is_categorical or is_settled:
            spellings[column.name] = []
        elif not isinstance(cells, ParsedText):
            spellings[column.name] = _spellings(cells)
    labels = {
        name: [(code, label) for code, label in declared.labels.items() if code is not None]
        for name, declared in raw.declared.items()
        if declared.labels
    }
    return replace(table, spellings=spellings, labels=labels)


def _spellings(cells: Any) -> list[str]:
    if isinstance(cells, list):
        cells = pa.chunked_array([[cell for cell in cells if isinstance(cell, str)]], pa.large_string())
    if not is_text(cells):
        return []
    texts = cells.unique().dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    suspects = texts.filter(pc.invert(pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))))  # Integers are of no kind.
    kinds = [texts[:1000], *(suspects.filter(pc.match_substring_regex(suspects, kind)) for kind in _KINDS_OF_SPELLING)]
    return sorted({text for kind in kinds for text in kind.unique()[:_MOST_SPELLINGS_OF_A_KIND].to_pylist() if text})


def recode(table: Table, columns: Sequence[Column], required: Collection[str], allow_absent: bool = False) -> Table:
    names, encoder = [column.name for column in table.columns], Encoder(columns, required)
    positions, recoded = encoder.positions(names), Table.of(columns, [], table.n_rows)
    for index, conformer in enumerate(encoder.conformers):
        name, found = conformer.column.name, positions[conformer.column.name]
        if len(found) == 1 or name in names:
            recoded.cells(index)[:] = _recoded(table, found[0], conformer)
        elif allow_absent or name not in required:
            recoded.cells(index)[:] = conformer.missing
        else:
            raise AbsentColumn(
                f"The dataset lacks the column '{name}', which the tree needs.{did_you_mean(name, names)} "
                "Send allow_absent to treat it as unknown.",
                column=name,
            )
    return replace(recoded, absent=frozenset(column.name for column in columns if not positions[column.name]))


def _recoded(table: Table, index: int, conformer: Conformer) -> NDArray[Any]:
    stored, name = table.columns[index], conformer.column.name
    try:
        if labels := dict((table.labels or {}).get(stored.name, ())):
            return conformer.values(_codes_or_labels(stored, table.cells(index), labels, conformer))
        cells = _conformed(stored, table.cells(index), conformer)
    except Unreadable as fault:
        detail = f"In column '{name}', row {fault.row} of the dataset has {shown(fault.value)}, {fault.problem}"
        raise fault.kind(detail, column=name, row=fault.row) from None
    if not (stored.is_categorical or conformer.is_void) and (doubt := _doubt(table, index, conformer)):
        option = "decimal" if stored.type == "numeric" else "date_format"
        raise AmbiguousTable(
            f"Column '{name}' was read otherwise when the dataset was stored than the tree reads it: {doubt}. Send the "
            f"file itself, or store it again with `{'categorical' if conformer.column.is_categorical else option}`.",
            column=name,
        )
    return cells


def _codes_or_labels(stored: Column, cells: NDArray[Any], labels: dict[Any, str], conformer: Conformer) -> Distinct:
    """A column that had value labels, as whichever the tree was trained on."""
    values, code_of = _values(stored, cells), {plain(label): code for code, label in labels.items()}
    codes = [code_of.get(value, value) for value in values.values]
    if was_trained_on(labels, conformer.column):
        return Distinct(list(map(plain, labelled(codes, labels, conformer.markers))), values.index)
    return Distinct(codes, values.index)


def _conformed(stored: Column, cells: NDArray[Any], conformer: Conformer) -> NDArray[Any]:
    wanted = conformer.column
    if stored.is_categorical:
        if stored.categories == wanted.categories and not wanted.missing_markers:
            return cells
    elif (stored.type, stored.time_only) == (wanted.type, wanted.time_only):
        with suppress(Unreadable):  # Value by value, the row is found.
            return conformer.numbers(cells, stored.unit)
    return conformer.values(_values(stored, cells))


def _values(stored: Column, cells: NDArray[Any]) -> Distinct:
    if stored.is_categorical:
        codes = np.flatnonzero(np.bincount(cells - MISSING)) + MISSING  # Only these can be at fault.
        categories = [None if code == MISSING else stored.categories[code] for code in codes.tolist()]
        return Distinct(categories, codes.searchsorted(cells))
    numbers, index = np.unique(cells, return_inverse=True)
    return Distinct([_as_sent(stored, number) for number in numbers.tolist()], index)


def _as_sent(stored: Column, cell: float) -> Any:
    if cell != cell:
        return None
    if stored.type == "datetime":
        return (time if stored.time_only else datetime).fromisoformat(str(stored.label(cell)))
    if not stored.unit:
        return plain(cell)
    digits = f"{Decimal(repr(cell)).scaleb(2 if stored.unit == '%' else 0).normalize():f}"
    return f"{digits}%" if stored.unit == "%" else f"{stored.unit}{digits}"


def _doubt(table: Table, index: int, conformer: Conformer) -> str | None:
    """Why the tree may have read the text of a stored column of numbers or dates otherwise."""
    stored, wanted = table.columns[index], conformer.column
    spellings = (table.spellings or {}).get(stored.name)
    if spellings is None:  # Only the column's spec is left to go by.
        may_have_a_mark = not stored.whole or max(stored.maximum or 0, -(stored.minimum or 0)) >= 1000
        if stored.type == wanted.type == "numeric" and stored.decimal != wanted.decimal and may_have_a_mark:
            return f"its decimal mark is '{stored.decimal}', and the tree's is '{wanted.decimal}'"
        if not stored.date_format and stored.day_first not in (None, wanted.day_first):
            return f"its dates put the {'day' if stored.day_first else 'month'} first"
    reader = Conformer(stored)
    # A category such as 1.10 or 007 may be what the file had for a stored 1.1 or 7.
    for text in [*(spellings or ()), *_categories_among(table.cells(index), reader, wanted)]:
        cell, is_alike = np.nan, plain(text) in reader.markers
        with suppress(Unreadable):
            cell = reader.cell(text)
            as_stored = _conformed(stored, np.array([cell]), conformer)[0]
            is_alike = is_alike or np.array_equal(as_stored, conformer.cell(text), equal_nan=True)
        if not is_alike:
            return f"{shown(text)} is {'missing' if cell != cell else stored.label(cell)} in the dataset"
    return None


def _categories_among(cells: NDArray[Any], reader: Conformer, wanted: Column) -> list[Any]:
    """The tree's categories that the dataset would have stored as one of these cells."""
    readings = []
    for label in wanted.categories:
        with suppress(Unreadable):
            readings.append((label, reader.cell(label)))
    present = np.isin([cell for _, cell in readings], cells) if readings else ()
    return [label for (label, _), is_present in zip(readings, present, strict=True) if is_present]
