"""From the rows that a recording alias answers to its decisions."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from gainwood.api.runtime.loaded import AnyPredictions, LoadedTree
from gainwood.api.runtime.offload import NeedsChild
from gainwood.errors import AbsentColumn, AmbiguousTable, InvalidValue, TooLarge
from gainwood.jobs.children import TaskContext
from gainwood.store import decisions, trees
from gainwood.store.decisions import DAY, Decision, Recording
from gainwood.tables.encode.conform import Conformer, Unreadable
from gainwood.tables.encode.restate import SentRow, SentTable, restated
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable, find_name
from gainwood.tables.table import Table
from gainwood.tables.values.categories import Markers
from gainwood.tables.values.cells import LARGEST_EXACT_INTEGER, clean, plain, shown, text_of

LONGEST_KEY = 200
MOST_ROW_BYTES = 2**20

_MOST_INLINE_CELLS = 5_000  # They take a few milliseconds.
_CELLS_IN_A_COMMIT = 40_000  # Other writers wait for it.
_CELLS_PER_DECISION = 10  # What it costs besides its cells.
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]*)\.0+")
_NULLS = frozenset({"None", "nan", "NaN", "<NA>"})  # What clients make of a missing value in a column of text.

_encode = msgspec.json.Encoder(enc_hook=str).encode


def key_of(value: Any) -> str:
    """7, 7.0 and "7" are one key, and "007" is another. Raises ValueError, with the problem and the way out."""
    value = plain(value)
    if value is None or (isinstance(value, str) and value in _NULLS):
        raise ValueError("a key may not be missing. Send one")
    if isinstance(value, list | dict):
        raise ValueError("a key is one value. Send a text or a number")
    if isinstance(value, float) and abs(value) > LARGEST_EXACT_INTEGER:
        raise ValueError("a float of that size has lost digits. Send the key as text or as an integer")
    text = text_of(value)
    if len(text) > LONGEST_KEY or "\0" in text:
        raise ValueError(f"a key has at most {LONGEST_KEY} characters, and no NUL. Send another")
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


@dataclass(slots=True)
class Answered:
    """One request's rows as the tree read them, and its answers."""

    recording: Recording
    loaded: LoadedTree
    options: ReadOptions
    rows: Table
    predictions: AnyPredictions

    def is_quick(self, n_columns: int) -> bool:
        return self.rows.n_rows * self._cells_per_row(n_columns) <= _MOST_INLINE_CELLS

    def record(self, context: TaskContext, table: RawTable | Table) -> list[Decision]:
        """Returns what is left to commit before the reply leaves: in a child, nothing."""
        if isinstance(table, Table):
            _require_keys_as_written(self.recording, table)
        sent, decided_at = SentTable(table, self.loaded.tree.columns, self.options), decisions.now()
        if context.is_inline:
            if not self.is_quick(len(sent.names)):
                raise NeedsChild
            return self.decisions(sent.rows(0, sent.n_rows), decided_at)
        step, database = _CELLS_IN_A_COMMIT // self._cells_per_row(len(sent.names)) + 1, context.database
        for start in range(0, sent.n_rows, step):  # A request that is refused leaves no record.
            self._keys(sent.rows(start, start + step, only=self.recording.key), start)
        trees.get(database, self.loaded.id)  # It may have been deleted while the request waited.
        for start in range(0, sent.n_rows, step):
            part = self.decisions(sent.rows(start, start + step), decided_at, start)
            if database.files:
                database.files.require_room(2 * sum(len(each.cells) + len(each.answer) for each in part))
            decisions.add(database, part)
        return []

    def decisions(self, sent: Sequence[SentRow], decided_at: int, start: int = 0) -> list[Decision]:
        """`sent` has the rows from `start` on."""
        stop, (alias, _, days), loaded = start + len(sent), self.recording, self.loaded
        rows = self.rows if len(sent) == self.rows.n_rows else self.rows.take(np.arange(start, stop))
        cells = list(map(_encode, restated(loaded.encoder, sent, rows, self.options)))
        if len(longest := max(cells, key=len, default=b"")) > MOST_ROW_BYTES:
            raise TooLarge(
                f"The alias '{alias}' records rows of up to {MOST_ROW_BYTES:,} bytes. Leave out the longest columns.",
                row=start + cells.index(longest),
            )
        return [
            Decision(alias, key, decided_at, decided_at + days * DAY, loaded.id, row.decode(), answer)
            for key, row, answer in zip(self._keys(sent, start), cells, self._answers(start, stop), strict=True)
        ]

    def _cells_per_row(self, n_columns: int) -> int:
        return n_columns + 2 * len(self.loaded.tree.classes) + _CELLS_PER_DECISION

    def _keys(self, sent: Sequence[SentRow], start: int) -> list[str]:
        (alias, column, _), markers, keys = self.recording, self.options.missing and Markers(self.options.missing), []
        for number, row in enumerate(sent, start):
            name = column if column in row else _name_among(column, tuple(row))
            if name is None:
                raise AbsentColumn(
                    f"Row {number} lacks the column '{column}', under which the alias '{alias}' records each "
                    "decision. Send it with every row.",
                    column=column,
                    row=number,
                )
            try:
                keys.append(key_of(row[name]))
                if markers and keys[-1] in markers:
                    key_of(None)
            except ValueError as problem:
                raise InvalidValue(
                    f"In column '{column}', under which the alias '{alias}' records each decision, row {number} has "
                    f"{shown(row[name]) or 'no value'}, but {problem}.",
                    column=column,
                    row=number,
                ) from None
        return keys

    def _answers(self, start: int, stop: int) -> list[str]:
        """Each names the classes, so that it can be read without its tree."""
        part, classes = self.predictions.part(start, stop), self.loaded.tree.classes or None
        nothing = [None] * part.n_rows
        probabilities = part.answers.tolist() if classes else nothing
        nodes = nothing if part.node_ids is None else part.node_ids.tolist()
        return [
            _encode({"prediction": label, "classes": classes, "probabilities": answer, "node_id": node}).decode()
            for label, answer, node in zip(part.labels(), probabilities, nodes, strict=True)
        ]


def _require_keys_as_written(recording: Recording, dataset: Table) -> None:
    """A dataset that took +4915 for a number has lost the sign, so nobody could find or erase that key."""
    columns = {column.name: column for column in dataset.columns}
    if (name := find_name(recording.key, columns)) is None:
        return
    column, reader = columns[name], Conformer(columns[name])
    for text in (dataset.spellings or {}).get(name, ()):
        with suppress(Unreadable, ValueError):  # A key that is missing is refused with its row.
            if not math.isnan(cell := reader.cell(text)) and key_of(text) != (stored := key_of(column.label(cell))):
                raise AmbiguousTable(
                    f"In column '{name}', under which the alias '{recording.alias}' records each decision, the "
                    f"dataset has {stored} where its file had {shown(text)}. Send the file itself, or store it again "
                    "with that column as `categorical`.",
                    column=name,
                )


@lru_cache(32)
def _name_among(column: str, sent_names: tuple[str, ...]) -> str | None:
    sent_as = {clean(name): name for name in sent_names}
    return sent_as.get(find_name(column, sent_as) or "")
