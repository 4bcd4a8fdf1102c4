"""CSV and its kin. Python's reader finds the header, and reads whatever `regular` leaves, line by line."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from gainwood.errors import InvalidTable
from gainwood.tables.formats.charset import Text, blocks, size_of
from gainwood.tables.formats.csv_arrow import RegularBody
from gainwood.tables.formats.dialect import (
    declared_delimiter,
    find_delimiter,
    quotes_all_text,
    with_plain_spaces,
    without_bare_na,
    without_quoted,
)
from gainwood.tables.layout.grid import Body, survey
from gainwood.tables.layout.header import Row, is_blank, is_quantity
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import RawTable, Reading

SMALL_FILE_BYTES = 16_384  # Up to here, starting Arrow takes longer than reading.
_SAMPLE_BYTES = 131_072

csv.field_size_limit(2**31 - 1)  # The limit on the file bounds a cell.


def read_delimited(text: Text, options: ReadOptions, limits: Limits, *, keep_places: bool) -> RawTable:
    sample = text.head(_SAMPLE_BYTES).decode(errors="ignore")
    declared = declared_delimiter(sample)
    delimiter = options.delimiter or declared or find_delimiter(sample, options.header_row)
    reading = Reading("csv", encoding=text.encoding, delimiter=delimiter)
    size = size_of(text.source)
    if 2 * size * (sample.count(delimiter) + sample.count("\n")) > limits.max_cells * len(sample):
        _count_cells(text, delimiter, limits)
    double_spaced = "\r\r\n" in sample  # As Python's csv module ends lines on Windows, unless told otherwise.
    bare_na = quotes_all_text(sample, delimiter)
    with text.open() as file:
        rows = _rows(file, delimiter, limits, bare_na=bare_na)
        if double_spaced:
            rows = (row for row in rows if row.cells)
        if declared:
            next(rows)
        header, first_rows, rows = survey(_with_aligned_names(rows, sample, delimiter), options, reading)
        body = Body(header, reading, limits, keep_places=keep_places)
        if size > SMALL_FILE_BYTES and delimiter != " " and first_rows and (len(header.names) > 1 or not double_spaced):
            first = next(rows)
            rows = chain([first], rows)
            regular = RegularBody(text, delimiter, header, first.line, first_rows, options.decimal, bare_na=bare_na)
            if found := regular.read():
                bulk, next_line = found
                rest = _rows(io.StringIO(regular.ending, newline=""), delimiter, limits, next_line, bare_na=bare_na)
                return body.read(rest, bulk)
        return body.read(rows)


def _with_aligned_names(rows: Iterator[Row], sample: str, delimiter: str) -> Iterator[Row]:
    """R's `write.table` has no name above its row names, and numpy's `savetxt` puts a # before its names."""
    first = list(islice(rows, 2))
    if len(first) == 2 and first[1].cells:
        (line, names), cells = first[0], first[1].cells
        is_numbered = sample.startswith('"') and all(f'\n"{row}"{delimiter}' in sample for row in (1, 2))
        if is_numbered and cells[0] == "1" and len(cells) == len(names) + 1 and not is_blank(cells[-1]):
            first[0] = Row(line, ["", *names])
        elif delimiter == " " and names[:1] == ["#"] and len(cells) == len(names) - 1 and all(map(is_quantity, cells)):
            first[0] = Row(line, names[1:])
    return chain(first, rows)


def _count_cells(text: Text, delimiter: str, limits: Limits) -> None:
    """Refuse a file that has too many cells without keeping any."""
    n_cells, in_quotes = -limits.max_columns, False  # The header is not counted.
    for block in blocks(text.source):
        parts = block.split(b'"')
        unquoted = b"".join(parts[in_quotes::2])
        n_cells += (
            len(unquoted.split()) if delimiter == " " else unquoted.count(delimiter.encode()) + unquoted.count(b"\n")
        )
        in_quotes ^= len(parts) % 2 == 0
        limits.check_shape(n_cells, 1)


def _rows(file: Iterable[str], delimiter: str, limits: Limits, line: int = 1, *, bare_na: bool) -> Iterator[Row]:
    record: list[str] = []

    def lines() -> Iterator[str]:
        for line in file:
            if len(line) > _SAMPLE_BYTES:
                bare = without_quoted(line)
                limits.check_shape(
                    0, len(bare.split(None, limits.max_columns)) if delimiter == " " else bare.count(delimiter)
                )
            if delimiter == " " and not record and line.count('"') % 2 == 0:
                line = with_plain_spaces(line)
            record.append(line)
            yield line
        record.append("")  # Within a record, only a quote that is still open asks for more.

    for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
        if len(record) > 1:
            _check_quotes("".join(record), delimiter, line)
        elif cells == [""] and '"' not in record[0]:
            cells = []
        if bare_na and "NA" in cells:
            known = io.StringIO(without_bare_na("".join(record), delimiter), newline="")
            cells = next(csv.reader(known, delimiter=delimiter, skipinitialspace=True))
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
