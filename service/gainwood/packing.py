"""The stored form of trees and tables: a JSON header and raw arrays, versioned and checksummed.

    magic (8 bytes) | version (4) | header length (4) | header | each array | SHA-256 of all before (32)

The header and each array are padded to a multiple of 8 bytes. Numbers are little-endian. An array that the
header lists under `compressed`, with its stored length, is one Zstandard frame.
"""

import hashlib
import io
import math
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, BinaryIO, Literal, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gainwood.errors import DamagedData, NewerFormat

About = TypeVar("About")
Buffer = bytes | bytearray | memoryview

_PREFIX = struct.Struct("<8sII")
_DIGEST_BYTES = 32
_BYTES_HASHED_AT_ONCE = 2**20
_FEWEST_COMPRESSED_BYTES = 2**16
MOST_EXPANDED_BYTES = 2**30  # Of all compressed arrays together. Further ones are stored as they are.


class _Header(msgspec.Struct):
    about: msgspec.Raw
    arrays: list[tuple[str, Literal["<f8", "<i8", "<i4", "|u1"], list[int]]]
    compressed: dict[str, int] = {}


def pack(
    magic: bytes, version: int, about: object, arrays: Mapping[str, NDArray[Any]], *, compress: bool = False
) -> Iterator[Buffer]:
    """The parts to write one after another. Arrays that are not compressed are not copied."""
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    contents = {name: np.ascontiguousarray(array).reshape(-1).view(np.uint8).data for name, array in arrays.items()}
    frames = _compressed(contents) if compress else {}
    lengths = {name: len(frame) for name, frame in frames.items()}
    header = msgspec.json.encode({"about": about, "arrays": layout, "compressed": lengths})
    parts: list[Buffer] = [_PREFIX.pack(magic, version, len(header)), header, *(contents | frames).values()]
    digest = hashlib.sha256()
    for part in parts:
        for piece in (part, bytes(-len(part) % 8)):
            digest.update(piece)
            yield piece
    yield digest.digest()


def _compressed(contents: Mapping[str, memoryview]) -> dict[str, Buffer]:
    """The large arrays that shrink to less than half, as counts by class do when there are many classes."""
    frames: dict[str, Buffer] = {}
    room = MOST_EXPANDED_BYTES
    for name, content in contents.items():
        if _FEWEST_COMPRESSED_BYTES <= len(content) <= room:
            frame = pa.compress(content, "zstd")
            if 2 * len(frame) < len(content):
                frames[name], room = frame.to_pybytes(), room - len(content)
    return frames


def unpack(data: Buffer, magic: bytes, version: int, about_type: type[About]) -> tuple[About, dict[str, NDArray[Any]]]:
    """What `pack` was given. Arrays that are not compressed are views of `data` if it is writable."""
    view = memoryview(data)
    if view.readonly:  # numba would compile every kernel again for read-only arrays.
        view = memoryview(bytearray(view))
    if len(view) < _PREFIX.size + _DIGEST_BYTES or view[:8] != magic:
        raise damaged("it is not in Gainwood's format")
    if hashlib.sha256(view[:-_DIGEST_BYTES]).digest() != view[-_DIGEST_BYTES:]:
        raise damaged("its checksum does not match")
    end = _end_of_header(view, version)
    try:
        header = msgspec.json.decode(view[_PREFIX.size : end], type=_Header)
        arrays, room = {}, MOST_EXPANDED_BYTES
        for name, dtype, shape in header.arrays:
            start, count = end + -end % 8, math.prod(shape)
            n_bytes = count * np.dtype(dtype).itemsize
            end = start + header.compressed.get(name, n_bytes)
            content = view[start:end]
            if name in header.compressed:
                if not 0 <= n_bytes <= room:
                    raise damaged(f"its arrays would expand to more than {MOST_EXPANDED_BYTES:,} bytes")
                content, room = pa.decompress(content, n_bytes, "zstd"), room - n_bytes
            arrays[name] = np.frombuffer(content, dtype, count).reshape(shape)
        return msgspec.json.decode(header.about, type=about_type), arrays
    except (msgspec.DecodeError, ValueError, OverflowError, OSError) as error:
        raise damaged(f"its header is wrong ({error})") from error


def locate(file: BinaryIO, version: int, about_type: type[About]) -> tuple[About, dict[str, int]]:
    """What `pack` was given, from a file that is too large to load, and where each of its plain arrays starts."""
    digest, size = hashlib.sha256(), file.seek(0, io.SEEK_END) - _DIGEST_BYTES
    file.seek(0)
    while part := file.read(max(0, min(_BYTES_HASHED_AT_ONCE, size - file.tell()))):
        digest.update(part)
    if digest.digest() != file.read():
        raise damaged("its checksum does not match")
    file.seek(0)
    end, starts = _end_of_header(file.read(_PREFIX.size), version), {}
    header = msgspec.json.decode(file.read(end - _PREFIX.size), type=_Header)
    for name, dtype, shape in header.arrays:
        starts[name] = end + -end % 8
        end = starts[name] + header.compressed.get(name, math.prod(shape) * np.dtype(dtype).itemsize)
    return msgspec.json.decode(header.about, type=about_type), starts


def peek(pieces: Iterable[Buffer], version: int, about_type: type[About]) -> About:
    """From as few pieces as the header takes. The checksum is left to whoever reads the rest."""
    head = bytearray()
    for piece in pieces:
        head += piece
        if len(head) >= _PREFIX.size and len(head) >= (end := _end_of_header(head, version)):
            with suppress(msgspec.DecodeError, UnicodeError):
                header = msgspec.json.decode(head[_PREFIX.size : end], type=_Header)
                return msgspec.json.decode(header.about, type=about_type)
            break
    raise damaged("its header is wrong")


def _end_of_header(data: Buffer, version: int) -> int:
    _, found_version, header_length = _PREFIX.unpack_from(data)
    if found_version > version:
        raise NewerFormat(
            f"The data has format version {found_version}, and this Gainwood reads up to {version}. Upgrade Gainwood."
        )
    return _PREFIX.size + int(header_length)


def damaged(cause: str) -> DamagedData:
    return DamagedData(f"The stored data is damaged: {cause}. Restore it from a backup, or create it again.")
