"""An ONNX model that walks the tree in a Loop, all rows a level at a time. In a forest a row sets out from every root.

ONNX's tree operators can neither blend nor stop at an inner node, and the widely run ones answer in 32 bits.
"""

from importlib.metadata import version
from itertools import count

import msgspec
import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from gainwood.export.limits import check_answers_all, check_distinct_as_text, check_size, inexact
from gainwood.export.programs.inputs import inputs_of, label_type
from gainwood.export.programs.onnx_cells import cells_of
from gainwood.export.programs.onnx_graph import ML_DOMAIN, Graph
from gainwood.kernels import Floats
from gainwood.tables.spec import UNSEEN
from gainwood.tables.values.cells import text_of
from gainwood.tree.forest.model import Forest, start_nodes
from gainwood.tree.model import DECISION_TOLERANCE, Model, Tree, scaled_costs
from gainwood.tree.nodes import BLEND, CATEGORIES, STOP, THRESHOLD

OPSETS = {"": 20, ML_DOMAIN: 2}
IR_VERSION = 9
MOST_BYTES = 2 * 10**9  # Protocol Buffers stop at 2 GiB.

_DOUBLE, _INT64, _BOOL, _STRING = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.BOOL, TensorProto.STRING
_LABEL_TYPES = {"boolean": np.bool_, "integer": np.int64, "double": np.float64, "string": np.object_}
_ENTRY_TYPES = (_INT64, _INT64, _DOUBLE, _INT64)  # A part of a row on its way: row, node, share, and the first fork.
_ABOUT = """\
A decision tree or a forest, exported by Gainwood. Each tested column is an input of shape [rows], under its own name.
  numbers     double; NaN and the markers given in training are missing; 25% is 0.25
  dates       double: seconds since 1970-01-01 in UTC, or since midnight for a time of day; NaN is missing
  categories  string, such as "red", "1" or "true"; outer spaces do not count; "", "?", "null" and the markers given
              in training are missing; one that training never saw goes where the service sends it
A number that the service would refuse, such as infinity, fails the run.
Outputs: prediction [rows], probabilities [rows, classes] if there are classes, and for a single tree node_id [rows].
"""


def to_onnx(tree: Tree | Forest) -> bytes:
    check_distinct_as_text("onnx", tree)
    check_answers_all("onnx", tree)
    check_size("onnx", tree.nodes.answer.nbytes + 64 * len(tree.nodes.test), MOST_BYTES, "bytes", "Make it smaller.")
    if not tree.columns:
        raise inexact("onnx", "a model with no input cannot tell the number of rows")
    inputs = inputs_of(tree)
    columns = [source.column for source in inputs.values()] or tree.columns[:1]
    names = {column.name for column in columns}
    prefixes = ("_" * length for length in count(1))
    graph = Graph(next(prefix for prefix in prefixes if not any(name.startswith(prefix) for name in names)))
    n_rows = graph.op("Shape", columns[0].name)
    cells = [cells_of(graph, source) for source in inputs.values()] or [graph.filled(n_rows, 0.0)]
    ended = _walk(graph, tree, n_rows, graph.op("Concat", *cells, axis=0))
    answers = _gather(graph, tree.nodes.answer, n_rows, ended)
    results: dict[str, tuple[str, int, list[str | int]]]
    results = {"prediction": (graph.op("Reshape", answers, [-1]), _DOUBLE, ["rows"])}
    if tree.classes:
        votes = _gather(graph, tree.votes, n_rows, ended) if tree.about.fixed_predictions else answers
        results = {
            "prediction": (*_decide(graph, tree, votes), ["rows"]),
            "probabilities": (answers, _DOUBLE, ["rows", len(tree.classes)]),
        }
    if isinstance(tree, Tree):
        results["node_id"] = _deciding_nodes(graph, n_rows, ended), _INT64, ["rows"]
    outputs = []
    for name, (value, kind, shape) in results.items():
        while name in names:
            name += "_"
        outputs.append(helper.make_tensor_value_info(graph.op("Identity", value, output=name), kind, shape))
    fed = [helper.make_tensor_value_info(c.name, _STRING if c.is_categorical else _DOUBLE, ["rows"]) for c in columns]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "tree", fed, outputs),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="Gainwood",
        producer_version=version("gainwood"),
        doc_string=_ABOUT,
    )
    classes = msgspec.json.encode(tree.classes).decode()
    helper.set_model_props(model, {"fingerprint": tree.fingerprint, "classes": classes})
    return bytes(model.SerializeToString())


def _walk(graph: Graph, tree: Tree | Forest, n_rows: str, cells: str) -> list[str]:
    """The entries that have ended. `cells` has the columns end to end."""
    body, width = graph.inner(), len(_ENTRY_TYPES)
    step, going = body.name(), body.name()
    entries, ended = ([body.name() for _ in range(width)] for _ in range(2))
    branch = _branch(graph, body, tree, n_rows, cells, entries)
    stops = body.op("Equal", branch, STOP)
    now_ended = [
        body.op("Concat", before, body.op("Compress", part, stops, axis=0), axis=0)
        for before, part in zip(ended, entries, strict=True)
    ]
    goes_on = body.op("Not", stops)
    onward = _descend(graph, body, tree, *(body.op("Compress", part, goes_on, axis=0) for part in (branch, *entries)))
    more = body.op("Greater", body.op("Size", onward[0]), 0)
    loop = helper.make_graph(
        body.nodes,
        "level",
        [_scalar(step, _INT64), _scalar(going, _BOOL), *_vectors(entries), *_vectors(ended)],
        [_scalar(more, _BOOL), *_vectors(onward), *_vectors(now_ended)],
    )
    roots = start_nodes(tree).astype(np.int64)
    rows, by_root = (
        graph.op("Range", 0, graph.op("Squeeze", n_rows), 1),
        graph.op("Concat", [len(roots)], n_rows, axis=0),
    )
    firsts = (rows, roots[:, None], 1 / len(roots), len(tree.nodes.test))
    start = [graph.op("Reshape", graph.filled(by_root, value), [-1]) for value in firsts]
    none = [np.empty(0, helper.tensor_dtype_to_np_dtype(kind)) for kind in _ENTRY_TYPES]
    results = [graph.name() for _ in range(2 * width)]
    return graph.ops("Loop", results, tree.depth + 1, True, *start, *none, body=loop)[width:]


def _scalar(name: str, kind: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, [])


def _vectors(names: list[str]) -> list[ValueInfoProto]:
    return [helper.make_tensor_value_info(name, kind, [None]) for name, kind in zip(names, _ENTRY_TYPES, strict=True)]


def _branch(graph: Graph, body: Graph, tree: Model, n_rows: str, cells: str, entries: list[str]) -> str:
    """As `branches.branch_of`. A leaf is a node at which every value stops."""
    nodes, (row, node, _, _) = tree.nodes, entries

    def at_node(values: np.ndarray) -> str:
        return body.op("Gather", graph.constant(values if values.dtype.kind in "fb" else values.astype(np.int64)), node)

    column = at_node(np.searchsorted(tree.used_features, nodes.feature))
    cell = body.op("Gather", cells, body.op("Add", body.op("Mul", column, n_rows), row))
    is_missing = body.op("IsNaN", cell)
    is_above = body.op("Greater", cell, at_node(np.where(nodes.test == THRESHOLD, nodes.threshold, np.inf)))
    # What a known value takes if it is neither above a threshold nor listed.
    usual = np.where(nodes.test == CATEGORIES, nodes.unseen_branch, np.where(nodes.feature < 0, STOP, 0))
    branch = body.op("Where", is_above, 1, at_node(usual))
    if len(nodes.category_code):
        stride = max(len(each.categories) for each in tree.columns) - UNSEEN
        owners = np.repeat(np.arange(len(nodes.test)), np.diff(nodes.category_start))
        table = dict(zip((owners * stride + nodes.category_code).tolist(), nodes.category_branch.tolist(), strict=True))
        is_code = body.op("And", at_node(nodes.test == CATEGORIES), body.op("Not", is_missing))
        code = body.op("Cast", body.op("Where", is_code, cell, float(UNSEEN)), to=_INT64)
        listed = body.lookup(body.op("Add", body.op("Mul", node, stride), code), table, STOP)
        branch = body.op("Where", body.op("Equal", listed, STOP), branch, listed)
    return body.op("Where", is_missing, at_node(nodes.missing_branch), branch)


def _descend(graph: Graph, body: Graph, tree: Model, branch: str, *entries: str) -> list[str]:
    """The entries one level down. One that is blended becomes one for each child."""
    nodes, (row, node, share, fork) = tree.nodes, entries
    child_start, children = (
        graph.constant(a.astype(np.int64)) for a in (nodes.child_start, np.append(nodes.children, 0))
    )
    if not (isinstance(tree, Tree) and tree.blends):
        child = body.op("Gather", children, body.op("Add", body.op("Gather", child_start, node), branch))
        return [row, child, share, fork]
    blended = body.op("Equal", branch, BLEND)
    n_children = body.op("Gather", graph.constant(np.diff(nodes.child_start).astype(np.int64)), node)
    # copies 1 3 1 -> first 0 1 4 -> marks 1 1 0 0 1 -> source 0 1 1 1 2
    copies = body.op("Where", blended, n_children, 1)
    first, total = body.op("CumSum", copies, 0, exclusive=1), body.op("ReduceSum", copies)
    marks = body.op("ScatterElements", body.filled(total, 0), first, body.filled(body.op("Shape", first), 1))
    source = body.op("Sub", body.op("CumSum", marks, 0), 1)
    row, node, share, fork, branch, blended, first = (
        body.op("Gather", part, source) for part in (row, node, share, fork, branch, blended, first)
    )
    nth = body.op("Sub", body.op("Range", 0, body.op("Squeeze", total), 1), first)
    position = body.op("Add", body.op("Gather", child_start, node), body.op("Where", blended, nth, branch))
    child = body.op("Gather", children, position)
    part = body.op("Gather", graph.constant(nodes.weight / nodes.weight[np.maximum(tree.parents, 0)]), child)
    share = body.op("Where", blended, body.op("Mul", share, part), share)
    return [row, child, share, body.op("Where", blended, body.op("Min", fork, node), fork)]


def _gather(graph: Graph, by_node: Floats, n_rows: str, ended: list[str]) -> str:
    """Each row's answer."""
    row, node, share, _ = ended
    parts = graph.op("Mul", graph.op("Gather", by_node, node), graph.op("Unsqueeze", share, [1]))
    zeros = graph.filled(graph.op("Concat", n_rows, [by_node.shape[1]], axis=0), 0.0)
    rows = graph.op("Expand", graph.op("Unsqueeze", row, [1]), graph.op("Shape", parts))
    return graph.op("ScatterElements", zeros, rows, parts, reduction="add")


def _deciding_nodes(graph: Graph, n_rows: str, ended: list[str]) -> str:
    """A fork has a lower id than the nodes below it."""
    row, node, _, fork = ended
    return graph.op("ScatterElements", graph.filled(n_rows, 0), row, graph.op("Min", fork, node), reduction="max")


def _decide(graph: Graph, tree: Model, probabilities: str) -> tuple[str, int]:
    """As `model.decide`: the labels, and their type."""
    if cutoff := tree.cutoff:
        is_reached = graph.op(
            "GreaterOrEqual", graph.op("Gather", probabilities, cutoff.positive, axis=1), cutoff.least
        )
        index = graph.op("Where", is_reached, cutoff.positive, 1 - cutoff.positive)
    else:
        costs = tree.cost_matrix
        merit = probabilities if costs is None else graph.op("MatMul", probabilities, -scaled_costs(costs))
        enough = graph.op("Sub", graph.op("ReduceMax", merit, [1]), DECISION_TOLERANCE)
        is_best = graph.op("Cast", graph.op("GreaterOrEqual", merit, enough), to=TensorProto.INT32)
        index = graph.op("ArgMax", is_best, axis=1, keepdims=0)
    kind = label_type(tree.classes)
    labels: np.ndarray = np.array(
        [text_of(label) for label in tree.classes] if kind == "string" else tree.classes, _LABEL_TYPES[kind]
    )
    return graph.op("Gather", labels, index), helper.np_dtype_to_tensor_dtype(labels.dtype)
