"""A tree in memory, ready to answer: its encoder, and each node's answer as JSON."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import msgspec
import pyarrow as pa

from gainwood.tables.encode.arrow import PlainArrow
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.options import Limits
from gainwood.tables.values.cells import text_of
from gainwood.tree.model import Tree
from gainwood.tree.predict import Predictions

_encode = msgspec.json.encode

_LEAST_FOOTPRINT = 2**20
_ENTRY_BYTES = 120  # What a dict spends on an int and a bytes object, besides the content.


class _Fragments(dict[int, bytes]):
    """JSON by node, made when a row first reaches the node, and kept while there is room."""

    def __init__(self, make: Callable[[int], bytes], room: int) -> None:
        self._make, self._room = make, room

    def __missing__(self, node: int) -> bytes:
        fragment = self._make(node)
        if self._room > 0:
            self._room -= len(fragment) + _ENTRY_BYTES
            self[node] = fragment
        return fragment


class LoadedTree:
    def __init__(self, tree_id: str, tree: Tree, packed: memoryview, limits: Limits) -> None:
        """The tree's arrays are views of `packed`, so keeping both costs nothing."""
        self.id, self.tree, self.packed = tree_id, tree, packed
        self.encoder = Encoder(tree.columns, tree.required_columns, limits)
        self.plain_arrow = PlainArrow(self.encoder)
        self.cells_per_row = len(tree.columns) + len(tree.classes) + 2  # To read a row and to answer for it.
        self.footprint = max(3 * len(packed), _LEAST_FOOTPRINT)
        room = self.footprint // 9
        self._labels = _Fragments(lambda node: _encode(tree.prediction_at(node)), room)
        self._probabilities = _Fragments(lambda node: _encode(tree.nodes.answer[node].tolist()), room)
        self._single_replies: dict[int, bytes] = {}
        self._most_single_replies = room // (len(_encode(tree.classes)) + 20 * len(tree.classes) + 2 * _ENTRY_BYTES)
        self._start = b'{"tree":%s,"predictions":[' % _encode(tree_id)
        self._classes = b'],"classes":%s,"probabilities":[' % _encode(tree.classes)

    @cached_property
    def class_array(self) -> Any:
        """The classes as an Arrow array; as text if they are of several types."""
        classes = self.tree.classes
        kinds = {float if type(label) is int else type(label) for label in classes}
        return pa.array(classes if len(kinds) == 1 else [text_of(label) for label in classes])

    def as_json(self, predictions: Predictions) -> bytes:
        nodes = predictions.node_ids.tolist()
        if len(nodes) != 1 or predictions.warnings:
            return self._assemble(predictions, nodes)
        reply = self._single_replies.get(nodes[0])
        if reply is None:
            reply = self._assemble(predictions, nodes)
            if len(self._single_replies) < self._most_single_replies:
                self._single_replies[nodes[0]] = reply
        return reply

    def _assemble(self, predictions: Predictions, nodes: list[int]) -> bytes:
        if len(predictions.blended_rows):  # Their answers are no node's own.
            labels, probabilities = _encode(predictions.labels())[1:-1], _encode(predictions.answers.tolist())[1:-1]
        else:
            labels = b",".join(map(self._labels.__getitem__, nodes))
            probabilities = b",".join(map(self._probabilities.__getitem__, nodes)) if self.tree.classes else b""
        middle = (self._classes, probabilities) if self.tree.classes else ()
        end = b'],"node_ids":', _encode(nodes), b',"warnings":', _encode(predictions.warnings), b"}"
        return b"".join((self._start, labels, *middle, *end))
