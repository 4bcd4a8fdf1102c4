"""The size of compressed Arrow data once unpacked, which pyarrow tells only by unpacking it.

A message's metadata and a file's footer are flatbuffers, laid out by Arrow's `Message.fbs` and `File.fbs`.
"""

import struct
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

# Positions of fields in their tables.
_DICTIONARIES_OF_FOOTER, _BATCHES_OF_FOOTER = 2, 3
_HEADER_OF_MESSAGE = 2
_BATCH_OF_DICTIONARY = 1
_BUFFERS_OF_BATCH, _COMPRESSION_OF_BATCH = 2, 3
_AFTER_FOOTER_BYTES = 10  # Its length, and the magic.


def unpacked_sizes(stream: Any, *, is_file: bool) -> Iterator[int]:
    """The bytes of each message. Damage can raise `struct.error`, besides Arrow's own errors."""
    return map(_unpacked_bytes, _messages_of_file(stream) if is_file else pa.ipc.MessageReader.open_stream(stream))


def _messages_of_file(file: Any) -> Iterator[Any]:
    end = file.size() - _AFTER_FOOTER_BYTES
    length = _read("<I", file.read_at(4, end), 0)
    footer = memoryview(file.read_at(length, end - length))
    for field in (_DICTIONARIES_OF_FOOTER, _BATCHES_OF_FOOTER):
        for (start,) in _structs("<q16x", footer, _read("<I", footer, 0), field):
            file.seek(start)
            yield pa.ipc.read_message(file)


def _unpacked_bytes(message: Any) -> int:
    if message.type not in ("record batch", "dictionary") or message.body is None:
        return 0
    metadata = memoryview(message.metadata)
    batch = _follow(metadata, _read("<I", metadata, 0), _HEADER_OF_MESSAGE)
    if message.type == "dictionary":
        batch = _follow(metadata, batch, _BATCH_OF_DICTIONARY)
    if not _offset(metadata, batch, _COMPRESSION_OF_BATCH):
        return len(message.body)
    buffers = _structs("<qq", metadata, batch, _BUFFERS_OF_BATCH)
    # Each starts with its unpacked length, or with -1 if it is not packed.
    return sum(max(_read("<q", message.body, start), length) for start, length in buffers if length)


def _read(code: str, data: Any, at: int) -> int:
    return int(struct.unpack(code, memoryview(data)[at : at + struct.calcsize(code)])[0])


def _offset(data: memoryview, table: int, field: int) -> int:
    """Of a field within its table; 0 if it is absent."""
    index, entry = table - _read("<i", data, table), 4 + 2 * field
    return _read("<H", data, index + entry) if entry < _read("<H", data, index) else 0


def _structs(code: str, data: memoryview, table: int, field: int) -> Iterator[tuple[Any, ...]]:
    if _offset(data, table, field):
        at = _follow(data, table, field)
        yield from struct.iter_unpack(code, data[at + 4 :][: struct.calcsize(code) * _read("<I", data, at)])


def _follow(data: memoryview, table: int, field: int) -> int:
    at = table + _offset(data, table, field)
    return at + _read("<I", data, at)
