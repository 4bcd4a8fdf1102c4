"""Rows to predict or to score, through the columns that a tree stored."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from gainwood.errors import AbsentColumn
from gainwood.tables.encode.conform import Conformer, NumberRules, Unreadable
from gainwood.tables.encode.lookups import Lookup, lookup_of
from gainwood.tables.formats.json import overlay, read_rows
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import RawTable, find_name
from gainwood.tables.spec import Column
from gainwood.tables.table import Table
from gainwood.tables.values.categories import Markers
from gainwood.tables.values.cells import ABSENT, Cells, listed, shown
from gainwood.tables.values.labels import labelled, was_trained_on


class Encoder:
    """Gives tables of exactly these columns. Those that are not `required` may be absent, and are then missing."""

    def __init__(self, columns: Sequence[Column], required: Collection[str], limits: Limits | None = None) -> None:
        self.columns, self.required, self.limits = tuple(columns), frozenset(required), limits or Limits()

    def encode(self, raw: RawTable, options: ReadOptions, *, allow_absent: bool = False) -> Table:
        self.limits.check_shape(raw.n_rows * len(self.columns), 1)
        raw = labelled_as(self.columns, raw, options) if raw.declared else raw
        conformers = self.conformers
        if options.missing or options.decimal or options.date_format:
            conformers = [Conformer(column, options) for column in self.columns]
        positions = self.positions(raw.names)
        sent = [_cells_of(raw, column.name, positions.get(column.name, [])) for column in self.columns]
        if raw.n_rows and not allow_absent:
            self._refuse_absent(sent, raw)
        table = Table.of(self.columns, [], raw.n_rows)
        pairs = list(zip(conformers, sent, strict=True)) if raw.n_rows else []
        in_doubt = any(cells is not None and each.meets_another_mark(cells) for each, cells in pairs)
        for index, (each, cells) in enumerate(pairs):
            try:
                table.cells(index)[:] = each.missing if cells is None else each.cells(cells, in_doubt=in_doubt)
            except Unreadable as fault:
                raise raw.fault(fault.kind, each.column.name, fault.row, fault.value, fault.problem) from None
        return replace(table, absent=frozenset(each.column.name for each, cells in pairs if _is_left_out(cells)))

    def encode_rows(
        self, rows: list[Any], columns: list[str] | None, options: ReadOptions, *, allow_absent: bool = False
    ) -> Table:
        """Of decoded JSON."""
        return self.encode(read_rows(rows, columns, self.limits), options, allow_absent=allow_absent)

    @cached_property
    def conformers(self) -> list[Conformer]:
        return [Conformer(column) for column in self.columns]

    @cached_property
    def number_rules(self) -> NumberRules:
        return NumberRules([each for each in self.conformers if not each.column.is_categorical])

    @cached_property
    def lookups(self) -> list[Lookup]:
        return [lookup_of(conformer) for conformer in self.conformers]

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings = defaultdict(list)
        for column in self.columns:
            spellings[column.name.casefold()].append(column.name)
        return dict(spellings)

    def positions(self, names: Iterable[str]) -> defaultdict[str, list[int]]:
        """For each column, the names that stand for it: its own first, then those in another case."""
        positions: defaultdict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(names):
            spellings = self._spellings.get(name.casefold(), [])
            if name in spellings:
                positions[name].insert(0, position)
            elif len(spellings) == 1:
                positions[spellings[0]].append(position)
        return positions

    def _refuse_absent(self, sent: "list[Cells | None]", raw: RawTable) -> None:
        for column, cells in zip(self.columns, sent, strict=True):
            if column.name in self.required and _is_left_out(cells):
                row = cells.index(ABSENT) if isinstance(cells, list) else 0
                others = [
                    name
                    for name, other in zip(raw.names, raw.cells, strict=True)
                    if name.casefold() not in self._spellings and not (isinstance(other, list) and other[row] is ABSENT)
                ]
                unsent = {each.name for each, own in zip(self.columns, sent, strict=True) if own is None}
                also = sorted(unsent & self.required - {column.name})
                subject = f"Row {row}" if raw.reading.format.startswith("json") else "The table"
                raise AbsentColumn(
                    f"{subject} lacks the column '{column.name}', which the tree needs"
                    f"{f' (it has {listed(others)}, which the tree does not use)' if others else ''}. "
                    f"{f'It also lacks {listed(also)}. ' if also else ''}"
                    "Send it, as null or empty if it is unknown, or set `allow_absent`.",
                    column=column.name,
                    row=row,
                )


def labelled_as(columns: Iterable[Column], raw: RawTable, options: ReadOptions) -> RawTable:
    """The table with value labels where these columns were trained on labels, and with codes where they were not."""
    cells = list(raw.cells)
    for column in columns:
        name = find_name(column.name, raw.declared)
        labels = raw.declared[name].labels if name else {}
        if name and was_trained_on(labels, column):
            markers = Markers([*column.missing_markers, *(options.missing or ())])
            cells[raw.position(name)] = labelled(raw.cells[raw.position(name)], labels, markers)
    return replace(raw, cells=cells)


def _is_left_out(cells: "Cells | None") -> bool:
    return cells is None or (isinstance(cells, list) and ABSENT in cells)


def _cells_of(raw: RawTable, name: str, positions: list[int]) -> "Cells | None":
    """One column from its spellings. JSON rows may each use another; two in one row, neither exact, are no match."""
    spellings: list[Any] = [raw.cells[position] for position in positions]
    if len(spellings) < 2:
        return spellings[0] if spellings else None
    has_exact = raw.names[positions[0]] == name
    if not all(isinstance(cells, list) for cells in spellings):
        return spellings[0] if has_exact else None
    inexact = [[cell for cell in cells if cell is not ABSENT] for cells in zip(*spellings[has_exact:], strict=True)]
    single = [cells[0] if len(cells) == 1 else ABSENT for cells in inexact]
    return overlay(spellings[0], single) if has_exact else single


@lru_cache(maxsize=4)
def _conformer_of(identity: int, column: Column) -> Conformer:
    """Indexes the categories once for a run of values. Equal columns can differ, as True and 1 do: hence `identity`."""
    return Conformer(column)


def parse_cell(column: Column, value: Any) -> float:
    """A user's single value, as in a rule, to its number, or to its code, MISSING or UNSEEN."""
    try:
        return _conformer_of(id(column), column).cell(value)
    except Unreadable as fault:
        raise fault.kind(
            f"Column '{column.name}' was given {shown(value)}, {fault.problem}", column=column.name
        ) from None
