"""Short ways to make files and to look at tables."""

import io
import zipfile
from unittest import mock

import openpyxl
import pyarrow as pa
import pyarrow.parquet

from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.formats import csv as csv_format
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.read import read_file, read_rows
from gainwood.tables.spec import MISSING, UNSEEN


def raw(source, limits=None, *, keep_places=True, **options):
    """`source` is a file's text or bytes, its path, or rows of JSON."""
    if isinstance(source, list):
        return read_rows(source, None, limits or Limits())
    data = source.encode() if isinstance(source, str) else source
    return read_file(data, ReadOptions(**options), limits or Limits(), keep_places=keep_places)


def typed(source, target=None, *, keep_places=False, **options):
    """As training reads it or, with `keep_places`, as a dataset is stored."""
    return infer_table(raw(source, keep_places=keep_places, **options), ReadOptions(**options), target=target)


def contents(table):
    """Each column's values as users read them."""

    def label(column, cell):
        if column.is_categorical and cell < 0:
            return {MISSING: None, UNSEEN: "<unseen>"}[cell]
        return None if cell != cell else column.label(cell)

    return {column.name: [label(column, cell) for cell in table.cells(at)] for at, column in enumerate(table.columns)}


def read(source, **options):
    return contents(typed(source, **options).table)


def as_trained(training, source, **options):
    """The values of rows to predict, through the columns of a training table."""
    columns = typed(training, **options).table.columns
    return contents(Encoder(columns, []).encode(raw(source), ReadOptions()))


def by_arrow():
    """Within it, a small CSV file is read as a large one is."""
    return mock.patch.object(csv_format, "SMALL_FILE_BYTES", 0)


def column_of(*cells, delimiter=",", **options):
    """The values of a CSV column `x` that holds these cells."""
    return read(f"x{delimiter}y\n" + "".join(f'"{cell}"{delimiter}a\n' for cell in cells), **options)["x"]


def rows_of(**columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def warning_codes(result):
    return [warning.code for warning in result.warnings]


def parquet(columns, **options):
    sink = io.BytesIO()
    pa.parquet.write_table(pa.table(columns), sink, **options)
    return sink.getvalue()


def arrow(columns, writer=pa.ipc.new_stream):
    table, sink = pa.table(columns), io.BytesIO()
    with writer(sink, table.schema) as stream:
        stream.write_table(table, max_chunksize=2)
    return sink.getvalue()


def zipped(members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return sink.getvalue()


def xlsx(prepare=None, **sheets):
    workbook, sink = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if prepare:
        prepare(workbook)
    workbook.save(sink)
    return sink.getvalue()
