"""A tree as a model of the Open Inference Protocol: its columns are the inputs, and its answers the outputs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
from numpy.typing import NDArray

from gainwood.api.http.replies import Reply
from gainwood.api.requests.recording import Answered
from gainwood.api.requests.sources import Sent
from gainwood.api.runtime.loaded import AnyPredictions, LoadedTree
from gainwood.api.runtime.offload import NeedsChild
from gainwood.api.runtime.traffic import Tally
from gainwood.api.v2.inputs import Request, read_rows
from gainwood.api.v2.tensors import JSON_ELEMENTS, Elements, Framing, Output, write_reply
from gainwood.api.v2.types import Datatype, RequestOutput
from gainwood.errors import InvalidOption, did_you_mean
from gainwood.explain.rows.forest import explain_model, explains_quickly
from gainwood.jobs.children import TaskContext
from gainwood.store.decisions import Recording
from gainwood.store.keys import Caller
from gainwood.tables.raw import find_name
from gainwood.tables.spec import Label
from gainwood.tables.values.cells import listed, shown
from gainwood.tree.forest.predict import predict_model
from gainwood.tree.model import Model, Tree

_ONLY_PREDICT = [RequestOutput.model_validate({"name": "predict"})]
_CELLS_IN_A_PART = 100_000


class _Kind(NamedTuple):
    datatype: Datatype
    width: int = 1
    content_type: str | None = None


class _Model(NamedTuple):
    """What all of a tree's replies have in common."""

    kinds: dict[str, _Kind]  # Of the outputs.
    parameters: dict[str, str]
    labels: NDArray[Any]  # The classes as elements of `predict`.


_models = WeakKeyDictionary[LoadedTree, _Model]()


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
        "outputs": described(_model_of(loaded).kinds),
        "parameters": _model_of(loaded).parameters | {"required_columns": _json_text(required)},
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
    request, options, rows, sent = read_rows(context, loaded, body, framing, as_sent=recording is not None)
    tree, model = loaded.tree, _model_of(loaded)
    wanted = _wanted(request, model.kinds)
    if context.is_inline and not (
        explains_quickly(tree, rows) if "explanation" in wanted else loaded.predicts_quickly(rows)
    ):
        raise NeedsChild
    predictions = predict_model(tree, rows, strict=options.strict)
    warnings, outputs = predictions.warnings, []
    for output, binary in wanted.items():
        datatype, width, content_type = model.kinds[output]
        parts: Iterable[Elements]
        if output == "explanation":
            hide_rare = not caller.may_read_training_data
            explained = explain_model(tree, loaded.id, rows, options, strict=False, hide_rare=hide_rare)
            parts, warnings = [list(map(_json_text, explained["explanations"]))], explained["warnings"]
        else:
            parts = _answers_in_parts(model.labels, predictions, output)
        about = {"content_type": content_type} if content_type else {}
        outputs.append(Output(output, datatype, [rows.n_rows, width], parts, about, binary))
    about = model.parameters | ({"warnings": _json_text(warnings)} if warnings else {})
    if request.parameters and (codec := request.parameters.get("content_type")) in ("pd", "np"):
        about["content_type"] = str(codec)  # MLServer picks the reply's decoder by it.
    echo = {} if request.id is None else {"id": request.id}
    fields = {"model_name": name, "model_version": loaded.id, **echo, "parameters": about}
    reply = write_reply(fields, outputs, in_parts=not context.is_inline)
    if recording and sent:
        reply.decisions = Answered(recording, loaded, options, rows, predictions).record(context, sent)
    reply.served = Tally(tree, predictions.node_ids, rows)
    return reply


def _model_of(loaded: LoadedTree) -> _Model:
    if (model := _models.get(loaded)) is None:
        kinds, classes = _outputs_of(loaded.tree), loaded.tree.classes
        labels = list(map(_json_text, classes)) if kinds["predict"].content_type == JSON_ELEMENTS else classes
        # Parameters are flat, so lists travel as JSON text. `tree` is there since KServe's client drops the version.
        parameters = {"tree": loaded.id} | ({"classes": _json_text(classes)} if classes else {})
        as_elements = np.array(labels, object if kinds["predict"].datatype == "BYTES" else None)
        model = _models[loaded] = _Model(kinds, parameters, as_elements)
    return model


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


def _wanted(request: Request, kinds: dict[str, _Kind]) -> dict[str, bool]:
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


def _answers_in_parts(labels: NDArray[Any], predictions: AnyPredictions, output: str) -> Iterator[Elements]:
    step = _CELLS_IN_A_PART // (len(labels) + 1) + 1
    for start in range(0, predictions.n_rows, step):
        part = predictions.part(start, start + step)
        if output == "leaf_id" and part.node_ids is not None:
            yield part.node_ids
        elif output == "predict_proba" or not len(labels):
            yield part.answers.ravel()
        else:
            yield labels.take(part.decisions)


def _json_text(value: object) -> str:
    return msgspec.json.encode(value).decode()
