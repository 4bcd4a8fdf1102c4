"""Any file to a `RawTable`. Its content says what it is; its name and its declared type are never asked."""

import gzip
import zlib
from dataclasses import replace
from pathlib import Path

from gainwood.errors import InvalidTable, Notice
from gainwood.tables.formats.arrow import ARROW_FILE_MAGIC, read_arrow, read_parquet
from gainwood.tables.formats.charset import Source, all_bytes, as_text, open_bytes, size_of, undecodable
from gainwood.tables.formats.csv import read_delimited
from gainwood.tables.formats.json import JSON_START, read_json, read_rows
from gainwood.tables.formats.xlsx import read_workbook
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import RawTable, Reading

__all__ = ["RawTable", "Reading", "read_file", "read_rows"]

_HEAD_BYTES = 4096
_UNMEASURED_BYTES = 64 * 2**20
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an xls workbook, or one with a password",
    b"%PDF-": "a PDF document",
    b"SQLite format 3": "a SQLite database",
    b"BZh9": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"<?xml": "XML",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
}


def read_file(source: bytes | Path, options: ReadOptions, limits: Limits) -> RawTable:
    """A `Path` must stay in place while the table is in use: a large file's text is read again when needed."""
    limits.check_bytes(size_of(source), "max_file_bytes")
    with open_bytes(source) as file:
        start = file.read(_HEAD_BYTES)
    if not start.startswith(b"\x1f\x8b"):
        return _read_unpacked(source, start, options, limits)
    data = _unpack(source, limits)
    table = _read_unpacked(data, data[:_HEAD_BYTES], options, limits)
    return replace(table, reading=replace(table.reading, gzipped=True))


def _unpack(source: Source, limits: Limits) -> bytes:
    try:
        with open_bytes(source) as packed, gzip.GzipFile(fileobj=packed) as file:
            data = file.read(min(_UNMEASURED_BYTES, limits.max_file_bytes + 1))
            size = len(data)
            limits.check_bytes(size, "max_file_bytes")
            while piece := file.read(2**20):  # Measured before it is kept, so that a refusal takes little memory.
                size += len(piece)
                limits.check_bytes(size, "max_json_bytes" if JSON_START.match(data) else "max_file_bytes")
            if size > len(data):
                file.seek(0)
                data = file.read(size)
            return data
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidTable(f"The gzip file is damaged or cut short ({error}). Send it again.") from error


def _read_unpacked(source: Source, start: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    if start.startswith(b"PAR1") and not start[4:5].decode("latin-1").isprintable():
        return read_parquet(source, limits)
    if start.startswith((ARROW_FILE_MAGIC + b"\0", b"\xff\xff\xff\xff")):
        return read_arrow(source, limits)
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(all_bytes(source), options, limits)
    for magic, name in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise InvalidTable(f"The file is {name}. Send CSV, JSON, Parquet, Arrow or xlsx, plain or gzipped.")
    return _read_text(source, options, limits)


def _read_text(source: Source, options: ReadOptions, limits: Limits) -> RawTable:
    text = as_text(source, options.encoding)
    try:
        if JSON_START.match(text.head(_HEAD_BYTES)):
            table = read_json(text, limits)
        else:
            table = read_delimited(text, options, limits)
    except UnicodeDecodeError:
        raise undecodable(text.source, "utf-8") from None
    if options.encoding is None and not text.encoding.startswith("utf"):
        detail = f"The file is not Unicode, and was read as {text.encoding}. If its text looks wrong, set `encoding`."
        table.warnings.append(Notice("guessed_encoding", detail))
    return table
