"""Some rows of a source, as they are in the files and as a table's columns encode them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gainwood.errors import InvalidTable
from gainwood.tables.encode.conform import Conformer, Unreadable
from gainwood.tables.keys import column_keys, label_keys
from gainwood.tables.shards import is_unlisted
from gainwood.tables.sources.files import Piece, changed, read_piece
from gainwood.tables.sources.root import Root
from gainwood.tables.sources.schema import as_type, constant, plain_columns
from gainwood.tables.spec import UNSEEN, Column
from gainwood.tables.table import Table
from gainwood.tables.values.categories import TRUTH_SPELLINGS, TRUTH_WORDS, Markers, label_of
from gainwood.tables.values.cells import ERRORS_AMONG_WORDS, distinct

_ROWS_AS_OBJECTS = 16_384  # At a time.


@dataclass(frozen=True)
class ParquetShard:
    root: Root
    pieces: tuple[Piece, ...]
    fields: dict[str, Any]  # By a column's name, its Arrow field: its name in the files, and the type of them all.

    @property
    def n_rows(self) -> int:
        return sum(piece.n_rows for piece in self.pieces)

    def read(self, columns: Sequence[Column]) -> Table:
        table = self._encoded(columns)
        pa.default_memory_pool().release_unused()  # NumPy, which does the work from here on, cannot use Arrow's.
        return table

    def keys(self, column: Column) -> NDArray[np.float64]:
        if not is_unlisted(column):
            return column_keys(self.read([column]), 0)
        markers, keys = Markers([*column.missing_markers, *ERRORS_AMONG_WORDS]), []
        for chunk in self.cells([column.name])[column.name].chunks:
            for start in range(0, len(chunk), _ROWS_AS_OBJECTS):
                cells = chunk.slice(start, _ROWS_AS_OBJECTS)  # It still has the whole chunk's dictionary.
                cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
                values = markers.blank(distinct(pa.chunked_array([cells])))
                labels = [None if value is None else label_of(value) for value in values.values]
                keys.append(label_keys(labels)[values.index])
        return np.concatenate(keys)

    def _encoded(self, columns: Sequence[Column]) -> Table:
        found, table = self.cells([column.name for column in columns]), Table.of(columns, [], self.n_rows)
        for index, column in enumerate(columns):
            try:
                values = conformed(column, found[column.name])
            except Unreadable as fault:
                raise changed(self.file_at(fault.row)) from None
            if not column.is_categorical:
                np.add(values, 0.0, out=table.cells(index))  # -0.0 becomes 0.0.
            elif values.min() == UNSEEN:
                raise changed(self.file_at(int(values.argmin())))
            else:
                table.cells(index)[:] = values
        return table

    def cells(self, names: Collection[str]) -> dict[str, Any]:
        """These columns as Arrow arrays."""
        fields = {name: self.fields[name] for name in names}
        chunks: dict[str, list[Any]] = {name: [] for name in names}
        for piece in self.pieces if fields else ():
            table = read_piece(self.root, piece, {field.name for field in fields.values()})
            try:
                table.validate(full=True)  # Arrow trusts offsets and dictionary indices.
                own = plain_columns(table)
                for name, field in fields.items():
                    if field.name in own:
                        chunks[name] += as_type(own[field.name], field.type).chunks
                    else:
                        chunks[name] += constant(piece.file.partition.get(field.name), field.type, piece.n_rows).chunks
                if table.num_rows != piece.n_rows:
                    raise pa.ArrowInvalid("it has other rows than its footer says")
            except pa.ArrowInvalid as error:
                raise InvalidTable(f"The file '{piece.file.name}' cannot be read ({error}). Write it again.") from error
        return {name: pa.chunked_array(chunks[name], field.type) for name, field in fields.items()}

    def file_at(self, row: int) -> str:
        for piece in self.pieces:
            if (row := row - piece.n_rows) < 0:
                break
        return piece.file.name


def conformed(column: Column, cells: Any) -> NDArray[Any]:
    conformer = Conformer(column)
    if column.is_categorical:  # Typing has made one category of yes, Yes and YES, whichever others there are.
        exact = conformer.codes.exact
        for word in TRUTH_WORDS:
            spellings = [each for each, meant in TRUTH_SPELLINGS.items() if meant == word]
            if codes := [exact[each] for each in spellings if exact.get(each, UNSEEN) >= 0]:
                exact |= {each: codes[0] for each in spellings if each not in exact}
    return conformer.cells(cells, in_doubt=False)
