"""Tensors as the Open Inference Protocol sends them: in JSON, or in binary blocks that follow the JSON."""

import io
import math
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from pydantic import ValidationError

from gainwood.api.http.replies import Reply
from gainwood.api.requests.sources import Sent
from gainwood.api.runtime.offload import INLINE_BYTES
from gainwood.api.v2.types import Datatype, InferenceRequest, RequestInput
from gainwood.errors import MalformedRequest
from gainwood.tables.encode.shortcut import Elements as Elements
from gainwood.tables.formats.json_batches import (
    LongArray,
    Undecodable,
    batches_of,
    decode_members,
    lazily,
    shared,
    small_integers,
    spell_constants,
)
from gainwood.tables.options import Limits
from gainwood.tables.values.cells import shown
from gainwood.tables.values.floats import widened

JSON_LENGTH = "Inference-Header-Content-Length"
JSON_ELEMENTS = "pd_json"  # MLServer's content type for text elements that are themselves JSON.

_JSON_LENGTH = JSON_LENGTH.lower().encode()
_LENGTH = struct.Struct("<I")
_DTYPES = {"BOOL": np.dtype("?")} | {
    f"{name}{8 * width}": np.dtype(f"<{kind}{width}")
    for name, kind, widths in (("UINT", "u", (1, 2, 4, 8)), ("INT", "i", (1, 2, 4, 8)), ("FP", "f", (2, 4, 8)))
    for width in widths
}
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class Framing(NamedTuple):
    """What the headers say of the body."""

    json_length: int | None
    compressed: bool

    @classmethod
    def of(cls, headers: Mapping[bytes, bytes]) -> "Framing":
        if _JSON_LENGTH not in headers and b"content-encoding" not in headers:
            return ONLY_JSON
        length = headers[_JSON_LENGTH].decode("latin-1") if _JSON_LENGTH in headers else None
        encoding = headers.get(b"content-encoding", b"identity").decode("latin-1").lower()
        if length is not None and not (length.isdecimal() and len(length) < 20):
            raise MalformedRequest(f"{JSON_LENGTH} is {shown(length)}. Send the number of bytes of JSON.")
        if encoding not in ("identity", "gzip", "deflate"):
            raise MalformedRequest(f"Content-Encoding is {shown(encoding)}. Send gzip, deflate or none.")
        return cls(None if length is None else int(length), encoding != "identity")


ONLY_JSON = Framing(None, compressed=False)


class Output(NamedTuple):
    name: str
    datatype: Datatype
    shape: list[int]
    parts: Iterable[Elements]  # The elements in order, flat; texts for BYTES.
    parameters: dict[str, Any]
    binary: bool


def unpacked(body: Sent, framing: Framing, limits: Limits) -> tuple[bytes, int]:
    """The content, and how much of it is JSON."""
    content = body.read_bytes() if isinstance(body, Path) else body
    if framing.compressed:
        content = _unpack(content, framing, limits)
    json_length = len(content) if framing.json_length is None else framing.json_length
    if json_length > len(content):
        raise MalformedRequest(f"{JSON_LENGTH} is {json_length:,}, but the body has only {len(content):,} bytes.")
    limits.check_bytes(json_length, "max_json_bytes")
    return content, json_length


def read_request(content: bytes, json_length: int, limits: Limits) -> tuple[InferenceRequest, list[Elements]]:
    """The request, and each input's elements, flat."""
    request = _parse(content[:json_length])
    limits.check_shape(0, sum(math.prod(tensor.shape[1:]) for tensor in request.inputs))
    limits.check_shape(sum(math.prod(tensor.shape) for tensor in request.inputs), 1)
    sizes, blocks = [_binary_size(tensor) for tensor in request.inputs], memoryview(content)[json_length:]
    if (declared := sum(filter(None, sizes))) != len(blocks):
        raise MalformedRequest(
            f"The inputs' binary_data_size add up to {declared:,} bytes, but {len(blocks):,} follow the JSON. "
            f"Correct them, or {JSON_LENGTH}."
        )
    elements = []
    for tensor, size in zip(request.inputs, sizes, strict=True):
        cells = _flat(tensor) if size is None else _from_block(tensor, blocks[:size])
        holds_json = tensor.datatype == "BYTES" and (tensor.parameters or {}).get("content_type") == JSON_ELEMENTS
        elements.append(_decode_each(tensor, cells) if holds_json else cells)
        blocks = blocks[size or 0 :]
    return request, elements


def write_reply(fields: dict[str, Any], outputs: list[Output], *, in_parts: bool) -> Reply:
    blocks = {output.name: _to_block(output) for output in outputs if output.binary}
    parts = _json_parts(fields, outputs, blocks)
    if not blocks:
        return Reply.in_parts(parts) if in_parts else Reply(b"".join(parts))
    text = b"".join(parts)
    body = b"".join([text, *blocks.values()])
    return Reply(body, b"application/octet-stream").with_headers({JSON_LENGTH: str(len(text))})


def as_list(elements: Elements) -> list[Any]:
    return elements if isinstance(elements, list) else elements.tolist()


def _json_parts(fields: dict[str, Any], outputs: list[Output], blocks: dict[str, bytes]) -> Iterator[bytes]:
    """Each element becomes an object on the way, so a long output is never encoded at once."""
    encode = msgspec.json.encode
    yield encode(fields)[:-1] + b',"outputs":['
    for number, output in enumerate(outputs):
        parameters = output.parameters | ({"binary_data_size": len(blocks[output.name])} if output.binary else {})
        tensor = {"name": output.name, "shape": output.shape, "datatype": output.datatype, "parameters": parameters}
        yield b"," * (number > 0) + encode(tensor)[:-1]
        if not output.binary:
            yield b',"data":['
            for index, part in enumerate(output.parts):
                yield b"," * (index > 0) + encode(as_list(part))[1:-1]
            yield b"]"
        yield b"}"
    yield b"]}"


def _unpack(packed: bytes, framing: Framing, limits: Limits) -> bytes:
    """Measured before it is kept, so that a refusal takes little memory."""
    unpacker, source, size = zlib.decompressobj(_GZIP_OR_ZLIB), io.BytesIO(packed), 0
    try:
        while not unpacker.eof and (piece := source.read(1024)):  # It grows about a thousandfold at most.
            size += len(unpacker.decompress(piece))
            limits.check_bytes(size, "max_file_bytes")
            if framing.json_length is None:
                limits.check_bytes(size, "max_json_bytes")
        return zlib.decompress(packed, _GZIP_OR_ZLIB, max(size, 1))
    except zlib.error as error:
        raise MalformedRequest(f"The body does not unpack as its Content-Encoding says ({error}).") from None


def _parse(text: bytes) -> InferenceRequest:
    try:
        return _parse_long(text) or InferenceRequest.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        place = ".".join(map(str, fault["loc"]))[:200] or "the body"
        raise MalformedRequest(
            f"This is not an inference request. At {place}: {fault['msg']}. "
            'Send {"inputs": [{"name": …, "shape": [1, 1], "datatype": …, "data": […]}, …]}.'
        ) from None


def _parse_long(text: bytes | bytearray) -> InferenceRequest | None:
    """Leaves each input's data to be decoded in batches. None if the text is short, or is not a request."""
    if len(text) <= INLINE_BYTES:
        return None
    try:
        members = decode_members(text)
        inputs = msgspec.json.decode(members["inputs"], type=list[dict[str, msgspec.Raw]])
        arrays = [lazily(tensor.pop("data")) if "data" in tensor else None for tensor in inputs]
    except (msgspec.DecodeError, Undecodable, KeyError, ValueError, RecursionError):
        return _parse_long(spell_constants(text) or b"")
    if not all(isinstance(array, list | None) for array in arrays):
        return None
    request = InferenceRequest.model_validate_json(msgspec.json.encode({**members, "inputs": inputs}))
    for tensor, array in zip(request.inputs, arrays, strict=True):
        tensor.data = array
    return request


def _wrong(tensor: RequestInput, problem: str) -> MalformedRequest:
    return MalformedRequest(f"The input {shown(tensor.name)} {problem}")


def _binary_size(tensor: RequestInput) -> int | None:
    size = (tensor.parameters or {}).get("binary_data_size")
    if (size is None) == (tensor.data is None):
        raise _wrong(tensor, "must have either `data` or the parameter binary_data_size.")
    if size is not None and (type(size) is not int or size < 0):
        raise _wrong(tensor, f"has the binary_data_size {shown(size)}. Send a number of bytes.")
    return size


def _flat(tensor: RequestInput) -> Elements:
    first, shape, data, tensor.data = tensor.data or [], tensor.shape, list[Any](), None
    is_nested = len(shape) == 2 and first and isinstance(first[0], list)
    try:
        for batch in batches_of(first):
            if is_nested and not all(isinstance(row, list) and len(row) == shape[1] for row in batch):
                raise _wrong(tensor, f"has the shape {shape}, but not every row of its data has {shape[1]:,} elements.")
            cells = list(chain.from_iterable(batch)) if is_nested else batch
            if tensor.datatype in ("FP16", "FP32"):
                cells = as_printed(cells, tensor.datatype)
            data += shared(cells) if isinstance(first, LongArray) else cells
    except (Undecodable, UnicodeError) as error:
        raise _wrong(tensor, f"has data that cannot be read: {error}. Correct it.") from None
    if len(data) != math.prod(shape):
        raise _wrong(tensor, f"has the shape {shape}, but {len(data):,} elements. Correct one of the two.")
    packed = small_integers(data)
    return data if packed is None else packed


def as_printed(data: list[Any], datatype: Datatype) -> list[Any]:
    """Clients write the FP32 0.1 into JSON as 0.10000000149011612. A number that fits no such float stays as it is."""
    written = np.array([cell if type(cell) is float else math.nan for cell in data])
    with np.errstate(over="ignore"):
        narrow = written.astype(_DTYPES[datatype])
    fits = (narrow == written).tolist()
    return [wide if fit else cell for cell, wide, fit in zip(data, widened(narrow).tolist(), fits, strict=True)]


def _from_block(tensor: RequestInput, block: memoryview) -> Elements:
    count = math.prod(tensor.shape)
    if tensor.datatype == "BYTES":
        return _texts(tensor, bytes(block), count)
    dtype = _DTYPES[tensor.datatype]
    if len(block) != count * dtype.itemsize:
        needed = f"{count:,} elements of {tensor.datatype} take {count * dtype.itemsize:,}"
        raise _wrong(tensor, f"has {len(block):,} bytes, but {needed}. Correct its shape or its datatype.")
    if dtype.kind == "b":
        return np.frombuffer(block, np.uint8).astype(bool)
    numbers = np.frombuffer(block, dtype)
    return widened(numbers) if dtype.kind == "f" else numbers.copy()


def _texts(tensor: RequestInput, block: bytes, count: int) -> list[str]:
    texts, end, length_at = list[str](), 0, _LENGTH.unpack_from
    try:
        for _ in range(count):
            start = end + _LENGTH.size
            end = start + length_at(block, end)[0]
            texts.append(block[start:end].decode())
    except struct.error:
        end = -1
    except UnicodeDecodeError:
        raise _wrong(tensor, f"is not UTF-8 in element {len(texts):,}. Encode text as UTF-8.") from None
    if end != len(block):
        layout = "Send each as a 4-byte length and then its bytes."
        raise _wrong(tensor, f"has {len(block):,} bytes, which do not hold exactly {count:,} elements. {layout}")
    return texts


def _decode_each(tensor: RequestInput, texts: Elements) -> list[Any]:
    try:
        return [None if text is None else msgspec.json.decode(text) for text in as_list(texts)]
    except (msgspec.DecodeError, ValueError, TypeError, RecursionError):
        raise _wrong(tensor, f"has the content type {JSON_ELEMENTS}, but an element that is not JSON text.") from None


def _to_block(output: Output) -> bytes:
    if output.datatype != "BYTES":
        return b"".join(np.asarray(part, _DTYPES[output.datatype]).tobytes() for part in output.parts)
    return b"".join(map(_framed, output.parts))


def _framed(texts: Elements) -> bytes:
    framed = {text: _LENGTH.pack(len(text.encode())) + text.encode() for text in set(texts)}
    return b"".join(map(framed.__getitem__, texts))
