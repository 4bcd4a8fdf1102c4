"""A request's inputs as rows of a tree's columns: by a shortcut if they are usual, and otherwise by the full rules."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from gainwood.api.requests.options import parse_options
from gainwood.api.requests.sources import Sent, rows_for
from gainwood.api.routes.explain import ExplainRequest
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.v2.tensors import JSON_ELEMENTS, Elements, Framing, as_printed, read_request, unpacked
from gainwood.api.v2.types import Datatype, InferenceRequest, RequestInput
from gainwood.errors import InvalidTable
from gainwood.jobs.children import TaskContext
from gainwood.tables.encode.json_scan import ARRAYS, COLUMNS, FLAT, Scanned
from gainwood.tables.encode.shortcut import Columns, Layout
from gainwood.tables.formats.json_batches import compact, skim
from gainwood.tables.raw import RawTable, Reading, checked_names
from gainwood.tables.table import Table
from gainwood.tables.values.cells import Cells, counted, listed, shown
from gainwood.tables.values.floats import widened

_OPTIONS = ("strict", "allow_absent", "missing", "decimal", "date_format", "for_class", "desired", "counterfactuals")
_NO_OPTIONS = ExplainRequest.model_validate({})
_LARGEST_FP32_INTEGER = 2**24


class _JsonInput(msgspec.Struct, gc=False):
    name: str
    shape: list[int]
    datatype: Datatype
    data: msgspec.Raw
    parameters: dict[str, Any] | None = None


class _Output(msgspec.Struct, gc=False):
    name: str
    parameters: dict[str, Any] | None = None


class _JsonRequest(msgspec.Struct, gc=False):
    """An `InferenceRequest` whose data is all JSON, and is not decoded."""

    inputs: list[_JsonInput]
    id: str | None = None
    parameters: dict[str, Any] | None = None
    outputs: list[_Output] | None = None


Request = InferenceRequest | _JsonRequest
_decode = msgspec.json.Decoder(_JsonRequest).decode


class Rows(NamedTuple):
    request: Request
    options: ExplainRequest
    rows: Table
    sent: RawTable | None = None


def read_rows(context: TaskContext, loaded: LoadedTree, body: Sent, framing: Framing, *, as_sent: bool) -> Rows:
    """With `as_sent`, also the cells as they were sent."""
    content, json_length = unpacked(body, framing, context.limits)
    most_rows = context.limits.max_cells // loaded.cells_per_row
    if json_length == len(content) and not as_sent and (skimmed := skim(_decode, content)):
        options = _options(skimmed)
        if _is_plain(options) and (rows := _scan(loaded, skimmed.inputs, most_rows, options.allow_absent)):
            return Rows(skimmed, options, rows)
    request, elements = read_request(content, json_length, context.limits)
    del content
    options, (names, columns), rows = _options(request), _columns(loaded, request.inputs, elements), None
    if context.is_inline and _is_plain(options) and len(columns[0]) <= most_rows:
        rows = loaded.shortcut.encode_columns(names, columns, allow_absent=options.allow_absent)
    if rows and not as_sent:
        return Rows(request, options, rows)
    table = _table(names, columns)
    return Rows(request, options, rows or rows_for(context, loaded, table, options), table if as_sent else None)


def _options(request: Request) -> ExplainRequest:
    parameters = request.parameters
    given = parameters and {option: parameters[option] for option in _OPTIONS if option in parameters}
    return parse_options(ExplainRequest, [], given) if given else _NO_OPTIONS


def _is_plain(options: ExplainRequest) -> bool:
    return options is _NO_OPTIONS or not (options.missing or options.decimal or options.date_format)


def _scan(loaded: LoadedTree, inputs: list[_JsonInput], most_rows: int, allow_absent: bool) -> Table | None:
    if not inputs or not inputs[0].shape or not all(map(_has_plain_data, inputs)):
        return None
    first, n_rows = inputs[0], inputs[0].shape[0]
    if _is_matrix(loaded, inputs):
        if first.shape[1:] != [len(loaded.column_names)]:
            return None
        is_nested = bytes(memoryview(first.data)[1:100]).lstrip().startswith(b"[")
        names, text, form = loaded.column_names, first.data, ARRAYS if is_nested else FLAT
        datatypes = [first.datatype] * len(names)
    else:
        shapes = [n_rows], [n_rows, 1]
        if not all(tensor.shape in shapes for tensor in inputs):
            return None
        names, datatypes = tuple(tensor.name for tensor in inputs), [tensor.datatype for tensor in inputs]
        text, form = msgspec.Raw(msgspec.json.encode([tensor.data for tensor in inputs])), COLUMNS
    check = partial(_read_as_tensors, datatypes)
    return loaded.plain_json.encode_arrays(text, names, form, most_rows, n_rows, allow_absent=allow_absent, check=check)


def _has_plain_data(tensor: _JsonInput) -> bool:
    parameters = tensor.parameters
    if parameters and ("binary_data_size" in parameters or parameters.get("content_type") == JSON_ELEMENTS):
        return False
    return tensor.datatype != "FP16"


def _read_as_tensors(datatypes: list[Datatype], scanned: Scanned, layout: Layout) -> None:
    """Refuses nested cells, and does to FP32 what `as_printed` does."""
    if scanned.values and not {list, dict}.isdisjoint(map(type, scanned.values)):
        raise ValueError("The data is nested.")
    if "FP32" not in datatypes:
        return
    narrow = {column for column, datatype in zip(layout.columns, datatypes, strict=True) if datatype == "FP32"}
    if scanned.values:
        printed = zip(scanned.owners, scanned.values, as_printed(scanned.values, "FP32"), strict=True)
        scanned.values = [short if owner in narrow else value for owner, value, short in printed]
    slots = [column for column in narrow if 0 <= column < len(scanned.numbers)]
    written = scanned.numbers[slots]
    with np.errstate(over="ignore"):
        floats = written.astype(np.float32)
    fits = floats == written
    if (fits & (np.abs(written) > _LARGEST_FP32_INTEGER)).any():
        raise ValueError("It matters whether a number was written as an integer.")
    scanned.numbers[slots] = np.where(fits, widened(floats.ravel()).reshape(floats.shape), written)


def _is_matrix(loaded: LoadedTree, inputs: Sequence[RequestInput | _JsonInput]) -> bool:
    return len(inputs) == 1 and not loaded.has_column(inputs[0].name)


def _columns(
    loaded: LoadedTree, inputs: list[RequestInput], elements: list[Elements]
) -> tuple[tuple[str, ...], Columns]:
    first, names = inputs[0], loaded.column_names
    if _is_matrix(loaded, inputs):
        if names and (first.shape[1:] or [1]) == [len(names)]:
            if isinstance(flat := elements[0], list):
                return names, [flat[position :: len(names)] for position in range(len(names))]
            return names, flat.reshape(-1, len(names)).T
        raise InvalidTable(
            f"The input {shown(first.name)} is no column of the tree, and its shape is {first.shape}. Send an input "
            f"for each column ({listed(names)}), or one of the shape [rows, {len(names)}] that has them in this order."
        )
    for tensor in inputs:
        if tensor.shape[1:] not in ([], [1]):
            problem = f"has the shape {tensor.shape}, but is one column. Send it as [rows] or [rows, 1]."
            raise InvalidTable(f"The input {shown(tensor.name)} {problem}")
        if tensor.shape[0] != first.shape[0]:
            raise InvalidTable(
                f"The input {shown(tensor.name)} has {counted(tensor.shape[0], 'row')}, but {shown(first.name)} has "
                f"{first.shape[0]:,}. Give every input the same rows."
            )
    return tuple(checked_names(tensor.name for tensor in inputs)), elements


def _table(names: Sequence[str], columns: Columns) -> RawTable:
    cells: list[Cells] = [
        compact(each) if isinstance(each, list) else pa.chunked_array([pa.array(each)]) for each in columns
    ]
    return RawTable(list(names), cells, len(columns[0]), Reading("json"))
