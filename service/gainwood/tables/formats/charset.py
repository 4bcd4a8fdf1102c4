"""Bytes to UTF-8 text. A large file that is UTF-8 already stays on disk."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from gainwood.errors import InvalidTable
from gainwood.tables.raw import FORMAT_NAMES

Source = bytes | Path

# Unicode, and what Windows saves for each script. A second encoding of one script would often be taken for the first.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "gb18030", "big5hkscs", "cp932", "cp949"),
)
_BLOCK_BYTES = 2**16
_EVIDENCE_BYTES = 2**20


def open_bytes(source: Source) -> BinaryIO:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)


def open_for_arrow(source: Source) -> Any:
    return pa.OSFile(str(source)) if isinstance(source, Path) else pa.BufferReader(source)


def all_bytes(source: Source) -> bytes:
    return source.read_bytes() if isinstance(source, Path) else source


def size_of(source: Source) -> int:
    return source.stat().st_size if isinstance(source, Path) else len(source)


def blocks(source: Source) -> Iterator[bytes]:
    """Whole lines, unless one is very long."""
    with open_bytes(source) as file:
        while block := file.read(_BLOCK_BYTES):
            yield block if block.endswith(b"\n") else block + file.readline(_BLOCK_BYTES)


@dataclass(frozen=True)
class Text:
    source: Source  # UTF-8 from `start` on.
    start: int
    encoding: str  # What it was sent in.

    def open(self) -> io.TextIOWrapper:
        file = open_bytes(self.source)
        file.seek(self.start)
        return io.TextIOWrapper(file, "utf-8", newline="")

    def head(self, n_bytes: int) -> bytes:
        with open_bytes(self.source) as file:
            return file.read(self.start + n_bytes)[self.start :]


def as_text(source: Source, encoding: str | None) -> Text:
    """Whoever reads the text may yet meet a byte that is no UTF-8, and then raises `undecodable`."""
    if encoding is None:
        import chardet  # Slow to import.

        evidence = _evidence(source)
        guess = chardet.detect(evidence, max_bytes=len(evidence) or 1, include_encodings=_ENCODINGS, compat_names=False)
        encoding = guess["encoding"]
        if encoding is None:
            raise InvalidTable(f"The file is not text in a known encoding. Send {FORMAT_NAMES}, or set `encoding`.")
        if evidence.isascii() and not encoding.startswith("utf"):
            encoding = "utf-8"  # ASCII is also that.
    if encoding not in ("utf-8", "utf-8-sig"):
        try:
            source = all_bytes(source).decode(encoding).encode()
        except UnicodeError:
            raise undecodable(source, encoding) from None
    has_mark = Text(source, 0, encoding).head(3) == codecs.BOM_UTF8
    return Text(source, 3 * has_mark, encoding)


def _evidence(source: Source) -> bytes:
    """The start of the file and its first passages that are not ASCII, however far in they are."""
    evidence = b""
    for block in blocks(source):
        if not evidence or not block.isascii():
            evidence += block
        if len(evidence) >= _EVIDENCE_BYTES:
            break
    return evidence


def undecodable(source: Source, encoding: str) -> InvalidTable:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    for block in blocks(source):
        try:
            line += decoder.decode(block).count("\n")
        except UnicodeError as error:
            line += block.count(b"\n", 0, getattr(error, "start", 0))
            break
    return InvalidTable(f"Line {line} is not {encoding} text. Save the file as UTF-8, or set `encoding`.", line=line)
