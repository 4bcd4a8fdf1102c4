"""Parquet and Arrow, whose columns come with their types."""

import struct
from collections.abc import Container, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import pyarrow as pa

from gainwood.errors import InvalidTable
from gainwood.tables.formats.arrow_size import unpacked_sizes
from gainwood.tables.formats.arrow_types import (
    categoricals_of_parquet,
    categoricals_of_schema,
    declared_categories,
    in_plain_type,
)
from gainwood.tables.formats.charset import Source, open_for_arrow
from gainwood.tables.layout.columns import named_columns
from gainwood.tables.options import Limits
from gainwood.tables.raw import Format, RawTable, Reading
from gainwood.tables.values.cells import clean

ARROW_FILE_MAGIC = b"ARROW1"
_SMALL_TABLE_CELLS = 100_000
_ROWS_MEASURED_AT_ONCE = 64


def read_parquet(source: Source, limits: Limits) -> RawTable:
    import pyarrow.parquet as parquet  # Slow to import.

    with _opened(source, "Parquet") as stream:
        about = parquet.read_metadata(stream)
        # Ask no group for its `column()`: that ends the process if the footer is damaged there.
        groups = [about.row_group(at) for at in range(about.num_row_groups)]
        limits.check_shape(sum(group.num_rows for group in groups), about.num_columns)
        limits.check_bytes(sum(group.total_byte_size for group in groups), "max_file_bytes")
        file = parquet_file(stream, about)
        if lists := [column.path for column in about.schema if column.max_repetition_level]:
            _measure_lists(parquet.ParquetFile(stream, metadata=about), lists, limits)
        table = file.read(use_threads=about.num_rows * about.num_columns > _SMALL_TABLE_CELLS)
        return _table(table, "parquet", categoricals_of_parquet(about.metadata or {}))


def parquet_file(stream: Any, about: Any = None, varied: Container[str] = (), **options: Any) -> Any:
    """`about` is the file's metadata, if that has been read. Texts come as dictionaries, but for the `varied`."""
    import pyarrow.parquet as parquet

    about = about or parquet.read_metadata(stream)
    # As a dictionary, a long text that many rows share is not copied for each.
    texts = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
    return parquet.ParquetFile(
        stream,
        metadata=about,
        read_dictionary=[path for path in texts if path not in varied],
        page_checksum_verification=True,
        coerce_int96_timestamp_unit="us",  # Nanoseconds would overflow after the year 2262.
        **options,
    )


def _measure_lists(file: Any, paths: list[str], limits: Limits) -> None:
    """A few bytes can stand for a list of any length, so these are unpacked bit by bit, and not kept."""
    batches = file.iter_batches(_ROWS_MEASURED_AT_ONCE, columns=paths, use_threads=False)
    for n_bytes in accumulate(batch.nbytes for batch in batches):
        limits.check_bytes(n_bytes, "max_file_bytes")


def read_arrow(source: Source, limits: Limits) -> RawTable:
    with _opened(source, "Arrow") as stream:
        is_file = stream.read(len(ARROW_FILE_MAGIC)) == ARROW_FILE_MAGIC
        stream.seek(0)
        for n_bytes in accumulate(unpacked_sizes(stream, is_file=is_file)):
            limits.check_bytes(n_bytes, "max_file_bytes")
        stream.seek(0)
        reader = pa.ipc.open_file(stream) if is_file else pa.ipc.open_stream(stream)
        batches, n_rows = [], 0
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
            batch.validate()
            n_rows += batch.num_rows
            limits.check_shape(n_rows, max(batch.num_columns, 1))
            batches.append(batch)
        return _table(pa.Table.from_batches(batches, reader.schema), "arrow", categoricals_of_schema(reader.schema))


def read_frame(table: Any) -> RawTable:
    """An Arrow table that this process made, and that so needs no checks."""
    return raw_table(table, "arrow", categoricals_of_schema(table.schema))


@contextmanager
def _opened(source: Source, format_name: str) -> Iterator[Any]:
    with open_for_arrow(source) as stream:
        try:
            yield stream
        except (pa.ArrowException, OSError, EOFError, UnicodeError, struct.error) as error:
            raise InvalidTable(f"The {format_name} file is damaged or cut short ({error}). Send it again.") from error


def _table(table: Any, format: Format, categoricals: dict[str, bool]) -> RawTable:
    table.validate(full=True)  # Arrow trusts offsets and dictionary indices.
    return raw_table(table, format, categoricals)


def raw_table(table: Any, format: Format, categoricals: dict[str, bool]) -> RawTable:
    """Of an Arrow table that is known to be sound."""
    columns = list(map(in_plain_type, table.schema, table.columns))
    declared = {
        clean(name): found
        for name, cells in zip(table.column_names, columns, strict=True)
        if name in categoricals and (found := declared_categories(cells, ordered=categoricals[name]))
    }
    names, cells, skipped = named_columns([clean(name) for name in table.column_names], columns)
    return RawTable(names, cells, table.num_rows, Reading(format, skipped_columns=skipped), declared=declared)
