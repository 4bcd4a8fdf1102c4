"""Packed files: gzip, and a zip archive that holds one table."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from gainwood.errors import AmbiguousTable, InvalidTable
from gainwood.tables.formats.charset import Source, open_bytes
from gainwood.tables.formats.json import JSON_START
from gainwood.tables.options import Limits
from gainwood.tables.values.cells import listed

GZIP_MAGIC, ZIP_MAGIC = b"\x1f\x8b", b"PK\x03\x04"

_UNMEASURED_BYTES = 64 * 2**20
_SAS_CATALOG = ".sas7bcat"
_NO_TABLE = re.compile(
    r"(^|/)(__MACOSX/|\.[^/]*$|(readme|licen[cs]e)[^/]*$|(index|thumbs\.db|desktop\.ini)$)"
    r"|\.(names|md|pdf|docx?|rtf|html?|xml|png|jpe?g|sas7bcat)$",
    re.IGNORECASE,
)


def gunzip(source: Source, limits: Limits) -> bytes:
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


@contextmanager
def opened_zip(source: Source, limits: Limits) -> Iterator[zipfile.ZipFile]:
    """An archive whose members together are within the limit. zipfile unpacks no more than each one declares."""
    try:
        with open_bytes(source) as file, zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            limits.check_bytes(sum(member.file_size for member in members), "max_file_bytes")
            if any(member.flag_bits & 1 for member in members):
                raise InvalidTable("The zip archive has a password. Unpack it, and send the table.")
            if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
                raise InvalidTable("The zip archive is packed by another method than deflate. Unpack it first.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, ValueError) as error:
        raise InvalidTable(f"The zip archive or workbook cannot be read ({error}). Send it again.") from error


def only_table(archive: zipfile.ZipFile, limits: Limits) -> tuple[str, bytes]:
    """The name and the content of the one member that is no folder, description or hidden file."""
    members = [member for member in archive.infolist() if not member.is_dir()]
    tables = [member for member in members if not _NO_TABLE.search(member.filename)]
    if not tables:
        names = listed(member.filename for member in members)
        raise InvalidTable(f"The zip archive holds no table{f', only {names}' if names else ''}. Send the table.")
    if len(tables) > 1:
        names = listed((member.filename for member in tables), most=10)
        raise AmbiguousTable(f"The zip archive holds several files: {names}. Send the one that is the table.")
    with archive.open(tables[0]) as file:
        if JSON_START.match(file.peek(512)):  # type: ignore[attr-defined]
            limits.check_bytes(tables[0].file_size, "max_json_bytes")
    return tables[0].filename, content_of(archive, tables[0].filename)


def sas_catalog(archive: zipfile.ZipFile) -> bytes | None:
    """SAS keeps value labels in a file of their own."""
    paths = (path for path in map(PurePosixPath, archive.namelist()) if not path.name.startswith("."))
    return next((content_of(archive, str(path)) for path in paths if path.suffix.lower() == _SAS_CATALOG), None)


def content_of(archive: zipfile.ZipFile, name: str) -> bytes:
    """`ZipFile.read` would unpack all that there is before cutting it to the declared size."""
    with archive.open(name) as file:
        return file.read(archive.getinfo(name).file_size)
