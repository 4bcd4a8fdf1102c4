"""The stored form of trees and tables: a JSON header and raw arrays, versioned and checksummed.

    magic (8 bytes) | version (4) | header length (4) | header | each array | SHA-256 of all before (32)

The header and each array are padded to a multiple of 8 bytes. Numbers are little-endian.
"""

import hashlib
import math
import struct
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from gainwood.errors import DamagedData, NewerFormat

About = TypeVar("About")
Buffer = bytes | bytearray | memoryview

_PREFIX = struct.Struct("<8sII")
_DIGEST_BYTES = 32


class _Header(msgspec.Struct):
    about: msgspec.Raw
    arrays: list[tuple[str, Literal["<f8", "<i8", "<i4", "|u1"], list[int]]]


def pack(magic: bytes, version: int, about: object, arrays: Mapping[str, NDArray[Any]]) -> Iterator[Buffer]:
    """The parts to write one after another. The arrays are not copied."""
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    header = msgspec.json.encode({"about": about, "arrays": layout})
    contents = [np.ascontiguousarray(array).reshape(-1).view(np.uint8).data for array in arrays.values()]
    parts: list[Buffer] = [_PREFIX.pack(magic, version, len(header)), header, *contents]
    digest = hashlib.sha256()
    for part in parts:
        for piece in (part, bytes(-len(part) % 8)):
            digest.update(piece)
            yield piece
    yield digest.digest()


def unpack(data: Buffer, magic: bytes, version: int, about_type: type[About]) -> tuple[About, dict[str, NDArray[Any]]]:
    """What `pack` was given. The arrays are views of `data` if it is writable."""
    view = memoryview(data)
    if view.readonly:  # numba would compile every kernel again for read-only arrays.
        view = memoryview(bytearray(view))
    if len(view) < _PREFIX.size + _DIGEST_BYTES or view[:8] != magic:
        raise damaged("it is not in Gainwood's format")
    if hashlib.sha256(view[:-_DIGEST_BYTES]).digest() != view[-_DIGEST_BYTES:]:
        raise damaged("its checksum does not match")
    _, found_version, header_length = _PREFIX.unpack_from(view)
    if found_version > version:
        raise NewerFormat(
            f"The data has format version {found_version}, and this Gainwood reads up to {version}. Upgrade Gainwood."
        )
    try:
        end = _PREFIX.size + header_length
        header = msgspec.json.decode(view[_PREFIX.size : end], type=_Header)
        arrays = {}
        for name, dtype, shape in header.arrays:
            start = end + -end % 8
            arrays[name] = np.frombuffer(view, dtype, math.prod(shape), start).reshape(shape)
            end = start + arrays[name].nbytes
        return msgspec.json.decode(header.about, type=about_type), arrays
    except (msgspec.DecodeError, ValueError, OverflowError) as error:
        raise damaged(f"its header is wrong ({error})") from error


def damaged(cause: str) -> DamagedData:
    return DamagedData(f"The stored data is damaged: {cause}. Restore it from a backup, or create it again.")
