"""Any file to a `RawTable`. Its content says what it is; its name and its declared type are never asked."""

import codecs
import gzip
import io
import zlib
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from gainwood.errors import InvalidTable, Notice
from gainwood.tables.columnar import ARROW_FILE_MAGIC, read_arrow, read_parquet
from gainwood.tables.delimited import DelimitedText
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import RawTable, Reading
from gainwood.tables.records import JSON_START, read_json, read_rows
from gainwood.tables.workbook import read_workbook

__all__ = ["RawTable", "Reading", "read_file", "read_rows"]

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030", "big5hkscs")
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
    size = source.stat().st_size if isinstance(source, Path) else len(source)
    limits.check_bytes(size, "max_file_bytes")
    with _open(source) as file:
        start = file.read(_HEAD_BYTES)
    if not start.startswith(b"\x1f\x8b"):
        return _read_unpacked(source, start, size, options, limits)
    data = _unpack(source, limits)
    table = _read_unpacked(data, data[:_HEAD_BYTES], len(data), options, limits)
    return replace(table, reading=replace(table.reading, gzipped=True))


def _open(source: bytes | Path) -> BinaryIO:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)


def _whole(source: bytes | Path) -> bytes:
    return source.read_bytes() if isinstance(source, Path) else source


def _unpack(source: bytes | Path, limits: Limits) -> bytes:
    try:
        with _open(source) as packed, gzip.GzipFile(fileobj=packed) as file:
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


def _read_unpacked(source: bytes | Path, start: bytes, size: int, options: ReadOptions, limits: Limits) -> RawTable:
    if start.startswith(b"PAR1") and not start[4:5].decode("latin-1").isprintable():
        return read_parquet(source, limits)
    if start.startswith((ARROW_FILE_MAGIC + b"\0", b"\xff\xff\xff\xff")):
        return read_arrow(source, limits)
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(_whole(source), options, limits)
    for magic, name in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise InvalidTable(f"The file is {name}. Send CSV, JSON, Parquet, Arrow or xlsx, plain or gzipped.")
    if JSON_START.match(start):
        limits.check_bytes(size, "max_json_bytes")
    text, encoding = _as_utf8(_whole(source), options.encoding)
    reading = Reading("csv", encoding=encoding)
    if json_start := JSON_START.match(text):
        table = read_json(text, json_start.end(), reading, limits)
    else:
        path = source if isinstance(source, Path) and encoding == "utf-8" and len(text) == size else None
        delimited = DelimitedText(text, path, options, reading, limits)
        del text  # Or a large file would be in memory beside its columns.
        table = delimited.read()
    if options.encoding is None and not encoding.startswith("utf"):
        detail = f"The file is not Unicode, and was read as {encoding}. If its text looks wrong, set `encoding`."
        table.warnings.append(Notice("guessed_encoding", detail))
    return table


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    is_ascii = data.isascii()
    if encoding is None:
        import chardet  # Slow to import.

        evidence = _HEAD_BYTES if is_ascii else len(data)
        encoding = chardet.detect(data, max_bytes=evidence, include_encodings=_ENCODINGS, compat_names=False)[
            "encoding"
        ]
    if encoding is None:
        raise InvalidTable(
            "The file is no text that is known here. Send CSV, JSON, Parquet, Arrow or xlsx, or set `encoding`."
        )
    if is_ascii and encoding in ("utf-8", "cp1252", "gb18030", "big5hkscs"):
        return data, "utf-8"
    try:
        text = data.decode(encoding)
        return (data if encoding == "utf-8" else text.encode()).removeprefix(codecs.BOM_UTF8), encoding
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InvalidTable(
            f"Line {line} is not {encoding} text. Save the file as UTF-8, or set `encoding`.", line=line
        ) from None
