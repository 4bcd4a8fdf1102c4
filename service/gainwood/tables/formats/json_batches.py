"""Decoding long JSON a batch at a time. Decoded all at once, `[[1],[1],…]` takes 25 times the memory of its text."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gainwood.errors import InvalidTable
from gainwood.tables.values.cells import Cells

Skimmed = TypeVar("Skimmed")

BATCH_BYTES = 2**17
_LONG_COLUMN = 2_000

_FIRST_BYTES = re.compile(rb"\s*(.)\s*(.?)", re.DOTALL)
# Where a batch may end, by the first byte of an array's first element. The group is what lies between two batches.
_CUTS = {
    opening: re.compile(closing + rb"\s*(,)")
    for opening, closing in {b"[": rb"\]", b"{": rb"\}", b'"': b'"', b"": rb"[^\s,]"}.items()
}
_LINE_CUT = re.compile(rb"[\]}][ \t\r]*(\n)")
_UP_TO_CONSTANT = re.compile(rb'(?:[^"NI-]++|"(?:[^"\\]++|\\.)*+"|-(?!I))*+(NaN|-?Infinity)', re.DOTALL)
_BYTE = re.compile(r" \(byte (\d+)\)| - at `\$.*")

_decode_lines = msgspec.json.Decoder().decode_lines
decode_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Undecodable(Exception):
    """`position` is the byte at which the text stops being JSON, or one near it."""

    def __init__(self, error: msgspec.DecodeError, start: int, end: int) -> None:
        byte = _BYTE.search(str(error))
        self.position = start + int(byte[1]) if byte and byte[1] else end
        super().__init__(_BYTE.sub("", str(error)))

    def in_text(self, text: bytes | bytearray, skipped_lines: int = 0) -> InvalidTable:
        line = 1 + skipped_lines + text.count(b"\n", 0, self.position)
        return InvalidTable(f"The JSON cannot be read at line {line}: {self}. Correct it there.", line=line)


class LongArray(list[Any]):
    """Stands for an array in a decoded document. It holds the first batch, and `batches_of` gives them all, once."""

    def __init__(self, batches: Iterator[list[Any]]) -> None:
        super().__init__(next(batches, ()))
        self.later = batches


def batches_of(array: list[Any]) -> Iterator[list[Any]]:
    return chain([array], array.later if isinstance(array, LongArray) else ())


def whole(value: Any) -> Any:
    return list(chain.from_iterable(batches_of(value))) if isinstance(value, LongArray) else value


def decode(text: memoryview) -> tuple[Any, bool]:
    """The document, and whether it is JSON Lines, which are read as an array."""
    try:
        if len(text) <= BATCH_BYTES:
            return msgspec.json.decode(text), False
        if _first_bytes(text)[0] == b"{":
            return {name: lazily(member, len(text)) for name, member in decode_members(text).items()}, False
        return lazily(msgspec.json.decode(text, type=msgspec.Raw), len(text)), False
    except msgspec.DecodeError as error:
        if "trailing characters" not in str(error):
            raise Undecodable(error, 0, len(text)) from None
    return LongArray(_batches(text, _LINE_CUT, _decode_lines)), True


def lazily(value: msgspec.Raw, end: int = 0) -> Any:
    """A value whose syntax is checked already. A number in it may still be out of range, which is reported at `end`."""
    text = memoryview(value)
    opening, element = _first_bytes(text)
    if opening != b"[":
        return msgspec.json.decode(text)

    def batches() -> Iterator[list[Any]]:
        try:
            yield from _batches(text[1:-1], _CUTS.get(element, _CUTS[b""]), _decode_elements)
        except Undecodable as error:
            error.position = end
            raise

    return LongArray(batches())


def _first_bytes(text: memoryview) -> tuple[bytes, ...]:
    match = _FIRST_BYTES.match(text)
    return match.groups() if match else (b"", b"")


def _decode_elements(text: memoryview) -> list[Any]:
    elements: list[Any] = msgspec.json.decode(b"".join((b"[", text, b"]")))
    return shared(elements)


def _batches(text: memoryview, cuts: re.Pattern[bytes], read: Callable[[memoryview], Any]) -> Iterator[list[Any]]:
    """A cut inside a string or a nested value leaves no valid JSON before it, and then a later one is tried."""
    start, size = 0, BATCH_BYTES
    while start < len(text):
        cut = cuts.search(text, start + size)
        end = cut.start(1) if cut else len(text)
        try:
            batch = read(text[start:end])
        except msgspec.DecodeError as error:
            if cut is None or isinstance(error, msgspec.ValidationError):
                raise Undecodable(error, start, end) from None
            size = (end - start) * 5 // 4
        else:
            yield batch
            start, size = end + 1, BATCH_BYTES


def shared(cells: list[Any]) -> list[Any]:
    """Equal cells as one object, since an object such as 0.5 or "ab" takes ten times the bytes of its text."""
    sample = cells[:1000]
    try:
        if 10 * len(set(sample)) > 9 * len(sample) and len(msgspec.json.encode(sample)) > 8 * len(sample):
            return cells  # Long and mostly distinct.
        first_seen: dict[Any, Any] = {}
        same = list(map(first_seen.setdefault, cells, cells))
    except TypeError:  # Rows, or nested values.
        return cells
    takes_true_for_1 = (0 in first_seen or 1 in first_seen) and bool in (kinds := set(map(type, cells)))
    return cells if takes_true_for_1 and kinds & {int, float} else same


def compact(cells: list[Any]) -> Cells:
    packed = small_integers(cells)
    return cells if packed is None else pa.chunked_array([packed])


def small_integers(cells: list[Any]) -> NDArray[np.int16] | None:
    """A long column of small whole numbers in two bytes a cell, which is as little as its text can take."""
    if len(cells) > _LONG_COLUMN and type(cells[0]) is int and set(map(type, cells)) == {int}:
        with suppress(OverflowError):
            return np.array(cells, np.int16)
    return None


def skim(decode: Callable[[Any], Skimmed], text: bytes) -> Skimmed | None:
    """For a decoder that leaves the cells as `Raw`. None unless the text is UTF-8 and fits its type."""
    try:
        if not text.isascii():
            text.decode()
        return decode(text)
    except msgspec.ValidationError:
        return None
    except msgspec.DecodeError:
        is_pythons = b"NaN" in text and b"Infinity" not in text
        return skim(decode, bytes(spelled)) if is_pythons and (spelled := spell_constants(text)) else None
    except (ValueError, RecursionError):
        return None


def spell_constants(text: bytes | bytearray) -> bytearray | None:
    """NaN as null, and the infinities as text; None if there are none. Python writes them, though JSON has neither."""
    spelled, view, end = bytearray(), memoryview(text), 0
    while match := _UP_TO_CONSTANT.match(text, end):
        spelled += view[end : match.start(1)]
        spelled += b"null" if match[1] == b"NaN" else b'"%s"' % match[1]
        end = match.end()
    if end:
        spelled += view[end:]
    return spelled or None
