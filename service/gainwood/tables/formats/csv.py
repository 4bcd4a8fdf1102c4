"""CSV and its kin. Python's reader finds the header, and reads whatever `regular` leaves, line by line."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from gainwood.errors import InvalidTable
from gainwood.tables.formats.charset import Text, blocks, size_of
from gainwood.tables.formats.csv_arrow import RegularBody
from gainwood.tables.formats.dialect import declared_delimiter, find_delimiter, without_quoted
from gainwood.tables.layout.grid import Body, survey
from gainwood.tables.layout.header import Row
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import RawTable, Reading

SMALL_FILE_BYTES = 16_384  # Up to here, starting Arrow takes longer than reading.
_SAMPLE_BYTES = 131_072

csv.field_size_limit(2**31 - 1)  # The limit on the file bounds a cell.


def read_delimited(text: Text, options: ReadOptions, limits: Limits) -> RawTable:
    sample = text.head(_SAMPLE_BYTES).decode(errors="ignore")
    declared = declared_delimiter(sample)
    delimiter = options.delimiter or declared or find_delimiter(sample, options.header_row)
    reading = Reading("csv", encoding=text.encoding, delimiter=delimiter)
    size = size_of(text.source)
    if 2 * size * (sample.count(delimiter) + sample.count("\n")) > limits.max_cells * len(sample):
        _count_cells(text, delimiter, limits)
    with text.open() as file:
        rows = _rows(file, delimiter, limits)
        if declared:
            next(rows)
        header, first_rows, rows = survey(rows, options.header_row, reading)
        if size > SMALL_FILE_BYTES and delimiter != " " and first_rows:
            first = next(rows)
            rows = chain([first], rows)
            regular = RegularBody(text, delimiter, header, first.line, first_rows, options.decimal)
            if found := regular.read():
                bulk, next_line = found
                rest = _rows(io.StringIO(regular.ending, newline=""), delimiter, limits, next_line)
                return Body(header, reading, limits).read(rest, bulk)
        return Body(header, reading, limits).read(rows)


def _count_cells(text: Text, delimiter: str, limits: Limits) -> None:
    """Refuse a file that has too many cells without keeping any."""
    n_cells, in_quotes = -limits.max_columns, False  # The header is not counted.
    for block in blocks(text.source):
        parts = block.split(b'"')
        unquoted = b"".join(parts[in_quotes::2])
        n_cells += unquoted.count(delimiter.encode()) + unquoted.count(b"\n")
        in_quotes ^= len(parts) % 2 == 0
        limits.check_shape(n_cells, 1)


def _rows(file: Iterable[str], delimiter: str, limits: Limits, line: int = 1) -> Iterator[Row]:
    record: list[str] = []

    def lines() -> Iterator[str]:
        for line in file:
            if len(line) > _SAMPLE_BYTES:
                limits.check_shape(0, without_quoted(line).count(delimiter))
            record.append(line)
            yield line
        record.append("")  # Within a record, only a quote that is still open asks for more.

    for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
        if len(record) > 1:
            _check_quotes("".join(record), delimiter, line)
        elif cells == [""] and '"' not in record[0]:
            cells = []
        yield Row(line, cells)
        line += len(record)
        record.clear()


def _check_quotes(record: str, delimiter: str, line: int) -> None:
    """A stray quote would swallow the rows after it."""
    record = re.sub(rf'" +(?=[{re.escape(delimiter)}\r\n]|$)', '"', record)
    try:
        list(csv.reader(io.StringIO(record, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise InvalidTable(
            f"A quote on line {line} opens a cell, and nothing closes it. "
            "Close it, or quote the cell and double the quote that is part of its text.",
            line=line,
        ) from None
