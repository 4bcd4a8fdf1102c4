"""Any file to a `RawTable`. Its content says what it is; its name and its declared type are never asked."""

from dataclasses import dataclass, replace
from pathlib import Path

from gainwood.errors import InvalidTable, Notice
from gainwood.tables.formats.archive import GZIP_MAGIC, ZIP_MAGIC, gunzip, only_table, opened_zip, sas_catalog
from gainwood.tables.formats.arff import ARFF_START, read_arff
from gainwood.tables.formats.arrow import ARROW_FILE_MAGIC, read_arrow, read_frame, read_parquet
from gainwood.tables.formats.charset import Source, all_bytes, as_text, open_bytes, size_of, undecodable
from gainwood.tables.formats.csv import read_delimited
from gainwood.tables.formats.json import JSON_START, read_json, read_rows
from gainwood.tables.formats.sheets.workbook import XLS_MAGIC, read_workbook, workbook_format
from gainwood.tables.formats.statistical import read_statistical, statistical_dialect
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import FORMAT_NAMES, RawTable, Reading

__all__ = ["RawTable", "Reading", "read_file", "read_frame", "read_rows"]

_HEAD_BYTES = 4096
_ARFF_COMMENT_BYTES = 2**20
_OTHER_FORMATS = {
    GZIP_MAGIC: "packed twice over",
    b"%PDF-": "a PDF document",
    b"SQLite format 3": "a SQLite database",
    b"BZh9": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"7z\xbc\xaf": "packed with 7-Zip",
    b"Rar!\x1a": "packed with RAR",
    bytes(12) + b"\xc2\xea\x81\x63": "a SAS catalog, which is read only in a zip archive with its data set",
    b"<?xml": "XML",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
}


def read_file(source: bytes | Path, options: ReadOptions, limits: Limits, *, keep_places: bool = True) -> RawTable:
    """A `Path` must stay in place while the table is in use: a large file's text is read again when needed.

    Row n of the table is row n of the file's data. Only training, which answers no row, does without `keep_places`.
    """
    limits.check_bytes(size_of(source), "max_file_bytes")
    reader = _Reader(options, limits, keep_places)
    if not _start_of(source).startswith(GZIP_MAGIC):
        return reader.read(source)
    table = reader.read(gunzip(source, limits))
    return replace(table, reading=replace(table.reading, gzipped=True))


def _start_of(source: Source) -> bytes:
    with open_bytes(source) as file:
        return file.read(_HEAD_BYTES)


@dataclass(frozen=True)
class _Reader:
    options: ReadOptions
    limits: Limits
    keep_places: bool
    is_zipped: bool = False
    catalog: bytes | None = None  # Of SAS's value labels, from the same archive.

    def read(self, source: Source) -> RawTable:
        start = _start_of(source)
        if start.startswith(b"PAR1") and not start[4:5].decode("latin-1").isprintable():
            return read_parquet(source, self.limits)
        if start.startswith((ARROW_FILE_MAGIC + b"\0", b"\xff\xff\xff\xff")):
            return read_arrow(source, self.limits)
        if start.startswith(ZIP_MAGIC):
            return self._read_zip(source)
        if start.startswith(XLS_MAGIC):
            return read_workbook(all_bytes(source), "xls", self.options, self.limits, keep_places=self.keep_places)
        if dialect := statistical_dialect(start):
            return read_statistical(all_bytes(source), dialect, self.options, self.limits, self.catalog)
        for magic, name in _OTHER_FORMATS.items():
            if start.startswith(magic):
                raise InvalidTable(f"The file is {name}. Send {FORMAT_NAMES}, plain, gzipped or zipped.")
        return self._read_text(source)

    def _read_zip(self, source: Source) -> RawTable:
        with opened_zip(source, self.limits) as archive:
            if not (format := workbook_format(archive)):
                if self.is_zipped:
                    raise InvalidTable("The zip archive holds another archive. Unpack it, and send the table.")
                (member, data), catalog = only_table(archive, self.limits), sas_catalog(archive)
        if format:
            return read_workbook(all_bytes(source), format, self.options, self.limits, keep_places=self.keep_places)
        table = replace(self, is_zipped=True, catalog=catalog).read(data)
        return replace(table, reading=replace(table.reading, member=member))

    def _read_text(self, source: Source) -> RawTable:
        text = as_text(source, self.options.encoding)
        start = text.head(_HEAD_BYTES)
        try:
            if JSON_START.match(start):
                table = read_json(text, self.limits)
            elif start.lstrip().startswith((b"%", b"@")) and ARFF_START.match(text.head(_ARFF_COMMENT_BYTES)):
                table = read_arff(text, self.limits)
            else:
                table = read_delimited(text, self.options, self.limits, keep_places=self.keep_places)
        except UnicodeDecodeError:
            raise undecodable(text.source, "utf-8") from None
        if self.options.encoding is None and not text.encoding.startswith("utf"):
            detail = (
                f"The file is not Unicode, and was read as {text.encoding}. If its text looks wrong, set `encoding`."
            )
            table.warnings.append(Notice("guessed_encoding", detail))
        return table
