"""Parquet and Arrow, whose columns come with their types."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from gainwood.errors import InvalidTable
from gainwood.tables.cells import clean
from gainwood.tables.grid import named_columns
from gainwood.tables.options import Limits
from gainwood.tables.raw import Format, RawTable, Reading

ARROW_FILE_MAGIC = b"ARROW1"
_SMALL_TABLE_CELLS = 100_000


def read_parquet(source: bytes | Path, limits: Limits) -> RawTable:
    import pyarrow.parquet as parquet  # Slow to import.

    with _opened(source, "Parquet") as stream:
        about = parquet.read_metadata(stream)
        limits.check_shape(about.num_rows, about.num_columns)
        groups = [about.row_group(index) for index in range(about.num_row_groups)]
        parts = [group.column(index) for group in groups for index in range(group.num_columns)]
        limits.check_shape(sum(part.num_values for part in parts), 1)
        limits.check_bytes(sum(part.total_uncompressed_size for part in parts), "max_file_bytes")
        # As a dictionary, a long text that many rows share is not copied for each.
        texts = {
            part.path_in_schema for part in parts if part.physical_type == "BYTE_ARRAY" and part.has_dictionary_page
        }
        file = parquet.ParquetFile(stream, metadata=about, read_dictionary=list(texts))
        return _table(file.read(use_threads=about.num_rows * about.num_columns > _SMALL_TABLE_CELLS), "parquet")


def read_arrow(source: bytes | Path, limits: Limits) -> RawTable:
    with _opened(source, "Arrow") as stream:
        is_file = stream.read(len(ARROW_FILE_MAGIC)) == ARROW_FILE_MAGIC
        stream.seek(0)
        reader = pa.ipc.open_file(stream) if is_file else pa.ipc.open_stream(stream)
        batches, n_rows, n_bytes = [], 0, 0
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
            batch.validate()
            n_rows, n_bytes = n_rows + batch.num_rows, n_bytes + batch.get_total_buffer_size()
            limits.check_shape(n_rows, max(batch.num_columns, 1))
            limits.check_bytes(n_bytes, "max_file_bytes")
            batches.append(batch)
        return _table(pa.Table.from_batches(batches, reader.schema), "arrow")


@contextmanager
def _opened(source: bytes | Path, format_name: str) -> Iterator[Any]:
    with pa.OSFile(str(source)) if isinstance(source, Path) else pa.BufferReader(source) as stream:
        try:
            yield stream
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InvalidTable(f"The {format_name} file is damaged or cut short ({error}). Send it again.") from error


def _table(table: Any, format: Format) -> RawTable:
    table.validate(full=True)  # Arrow trusts offsets and dictionary indices.
    columns = [
        cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells for cells in table.columns
    ]
    names, cells, skipped = named_columns([clean(name) for name in table.column_names], columns)
    return RawTable(names, cells, table.num_rows, Reading(format, skipped_columns=skipped))
