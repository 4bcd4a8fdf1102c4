"""A tree as a model of the Open Inference Protocol: its columns are the inputs, and its answers the outputs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from gainwood.api.http.replies import Reply
from gainwood.api.requests.options import parse_options
from gainwood.api.requests.recording import Answered
from gainwood.api.requests.sources import Sent, rows_for
from gainwood.api.routes.explain import ExplainRequest
from gainwood.api.runtime.loaded import AnyPredictions, LoadedTree
from gainwood.api.runtime.offload import NeedsChild
from gainwood.api.runtime.traffic import Tally
from gainwood.api.v2.tensors import JSON_ELEMENTS, Elements, Framing, Output, as_list, read_request, write_reply
from gainwood.api.v2.types import Datatype, InferenceRequest, RequestInput, RequestOutput
from gainwood.errors import InvalidOption, InvalidTable, did_you_mean
from gainwood.explain.rows.forest import explain_model, explains_quickly
from gainwood.jobs.children import TaskContext
from gainwood.store.decisions import Recording
from gainwood.store.keys import Caller
from gainwood.tables.formats.json_batches import compact
from gainwood.tables.raw import RawTable, Reading, checked_names, find_name
from gainwood.tables.spec import Label
from gainwood.tables.table import Table
from gainwood.tables.values.cells import Cells, counted, listed, shown
from gainwood.tree.forest.predict import predict_model
from gainwood.tree.model import Model, Tree

_OPTIONS = ("strict", "allow_absent", "missing", "decimal", "date_format", "for_class", "desired", "counterfactuals")
_NO_OPTIONS = ExplainRequest.model_validate({})
_ONLY_PREDICT = [RequestOutput.model_validate({"name": "predict"})]
_CELLS_IN_A_PART = 100_000
_FEW_ROWS = 100  # Up to here, reading row by row costs less than setting up each column.


class _Kind(NamedTuple):
    datatype: Datatype
    width: int = 1
    content_type: str | None = None


def metadata(name: str, loaded: LoadedTree, recording: Recording | None) -> dict[str, Any]:
    tree = loaded.tree
    inputs = {
        column.name: _Kind("FP64") if column.type == "numeric" else _kind_of(column.categories)
        for column in tree.columns
    }
    required = list(tree.required_columns)
    if recording:
        key = find_name(recording.key, inputs) or recording.key
        inputs.setdefault(key, _Kind("BYTES", content_type="str"))
        required += [] if key in required else [key]

    def described(kinds: dict[str, _Kind]) -> list[dict[str, Any]]:
        return [{"name": name, "datatype": kind.datatype, "shape": [-1, kind.width]} for name, kind in kinds.items()]

    return {
        "name": name,
        "versions": [loaded.id],
        "platform": "gainwood_tree",
        "inputs": described(inputs),
        "outputs": described(_outputs_of(tree)),
        "parameters": _about(loaded) | {"required_columns": _json_text(required)},
    }


def infer(
    context: TaskContext,
    loaded: LoadedTree,
    recording: Recording | None,
    name: str,
    body: Sent,
    framing: Framing,
    caller: Caller,
) -> Reply:
    request, elements = read_request(body, framing, context.limits)
    tree, parameters, kinds = loaded.tree, request.parameters or {}, _outputs_of(loaded.tree)
    given = {option: parameters[option] for option in _OPTIONS if option in parameters}
    options = parse_options(ExplainRequest, [], given) if given else _NO_OPTIONS
    wanted = _wanted(request, kinds)
    names, columns = _columns(tree, request.inputs, elements)
    rows, sent = _rows(context, loaded, names, columns, options), recording and _table(names, columns)
    del elements, columns  # They take more memory than the answers will.
    if context.is_inline and not (
        explains_quickly(tree, rows) if "explanation" in wanted else loaded.predicts_quickly(rows)
    ):
        raise NeedsChild
    predictions = predict_model(tree, rows, strict=options.strict)
    warnings, outputs = predictions.warnings, []
    for output, binary in wanted.items():
        datatype, width, content_type = kinds[output]
        parts: Iterable[Elements]
        if output == "explanation":
            hide_rare = not caller.may_read_training_data
            explained = explain_model(tree, loaded.id, rows, options, strict=False, hide_rare=hide_rare)
            parts, warnings = [list(map(_json_text, explained["explanations"]))], explained["warnings"]
        else:
            parts = _answers_in_parts(tree.classes, predictions, output, kinds[output])
        about = {"content_type": content_type} if content_type else {}
        outputs.append(Output(output, datatype, [rows.n_rows, width], parts, about, binary))
    about = _about(loaded) | ({"warnings": _json_text(warnings)} if warnings else {})
    if (codec := parameters.get("content_type")) in ("pd", "np"):  # MLServer picks the reply's decoder by it.
        about["content_type"] = str(codec)
    echo = {} if request.id is None else {"id": request.id}
    fields = {"model_name": name, "model_version": loaded.id, **echo, "parameters": about}
    reply = write_reply(fields, outputs, in_parts=not context.is_inline)
    if recording and sent:
        reply.decisions = Answered(recording, loaded, options, rows, predictions).record(context, sent)
    reply.served = Tally(tree, predictions.node_ids, rows)
    return reply


def _kind_of(labels: Sequence[Label]) -> _Kind:
    types = set(map(type, labels))
    if types <= {str}:
        return _Kind("BYTES", content_type="str")
    if types == {bool}:
        return _Kind("BOOL")
    if types == {int} and all(abs(int(label)) < 2**63 for label in labels):
        return _Kind("INT64")
    if types <= {int, float} and all(type(label) is float or abs(int(label)) <= 2**53 for label in labels):
        return _Kind("FP64")
    return _Kind("BYTES", content_type=JSON_ELEMENTS)  # Only JSON keeps true, 1 and "1" apart.


def _outputs_of(tree: Model) -> dict[str, _Kind]:
    answers = {"predict": _Kind("FP64")}
    if tree.classes:
        answers = {"predict": _kind_of(tree.classes), "predict_proba": _Kind("FP64", len(tree.classes))}
    if isinstance(tree, Tree):
        answers["leaf_id"] = _Kind("INT64")
    return answers | {"explanation": _Kind("BYTES", content_type="str")}


def _wanted(request: InferenceRequest, kinds: dict[str, _Kind]) -> dict[str, bool]:
    """The outputs to send, and whether each is to be binary."""
    wanted, by_default = {}, (request.parameters or {}).get("binary_data_output")
    for output in request.outputs or _ONLY_PREDICT:
        parameters = output.parameters or {}
        if output.name not in kinds:
            advice = f"It has {listed(kinds)}.{did_you_mean(output.name[:100], kinds)}"
            raise InvalidOption(f"This tree has no output {shown(output.name)}. {advice}")
        if parameters.get("classification"):
            raise InvalidOption("The classification extension is not offered. Ask for 'predict' or 'predict_proba'.")
        wanted[output.name] = parameters.get("binary_data", by_default) is True
    return wanted


def _columns(tree: Model, inputs: list[RequestInput], elements: list[Elements]) -> tuple[list[str], list[Elements]]:
    first, names = inputs[0], [column.name for column in tree.columns]
    if len(inputs) == 1 and find_name(first.name, names) is None:
        if names and (first.shape[1:] or [1]) == [len(names)]:
            return names, [elements[0][position :: len(names)] for position in range(len(names))]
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
    return checked_names(tensor.name for tensor in inputs), elements


def _rows(
    context: TaskContext, loaded: LoadedTree, names: list[str], columns: list[Elements], options: ExplainRequest
) -> Table:
    n_rows = len(columns[0])
    is_few = 0 < n_rows <= _FEW_ROWS and n_rows * loaded.cells_per_row <= context.limits.max_cells
    if is_few and loaded.reads_quickly(options):
        rows = list(map(list, zip(*map(as_list, columns), strict=True)))
        return loaded.encoder.encode_rows(rows, names, options, allow_absent=options.allow_absent)
    return rows_for(context, loaded, _table(names, columns), options)


def _table(names: list[str], columns: list[Elements]) -> RawTable:
    cells: list[Cells] = [
        compact(each) if isinstance(each, list) else pa.chunked_array([pa.array(each)]) for each in columns
    ]
    return RawTable(names, cells, len(columns[0]), Reading("json"))


def _answers_in_parts(
    classes: Sequence[Label], predictions: AnyPredictions, output: str, kind: _Kind
) -> Iterator[Elements]:
    step = _CELLS_IN_A_PART // (len(classes) + 1) + 1
    for start in range(0, predictions.n_rows, step):
        yield _answers(classes, predictions.part(start, start + step), output, kind)


def _answers(classes: Sequence[Label], predictions: AnyPredictions, output: str, kind: _Kind) -> Elements:
    if output == "leaf_id" and predictions.node_ids is not None:
        return predictions.node_ids
    if output == "predict_proba" or not classes:
        return predictions.answers.ravel()
    if kind.datatype != "BYTES":
        return np.array(classes).take(predictions.decisions)
    texts = list(map(_json_text, classes)) if kind.content_type == JSON_ELEMENTS else classes
    return np.array(texts, object).take(predictions.decisions)


def _about(loaded: LoadedTree) -> dict[str, str]:
    """Parameters are flat, so lists travel as JSON text. `tree` is there since KServe's client drops the version."""
    return {"tree": loaded.id} | ({"classes": _json_text(loaded.tree.classes)} if loaded.tree.classes else {})


def _json_text(value: object) -> str:
    return msgspec.json.encode(value).decode()
