"""A tree or a forest in memory, ready to answer: its encoder, and its answers as JSON."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from gainwood.api.http.table_replies import probability_names
from gainwood.explain.drift.counts import Counters, counters_of
from gainwood.kernels import Ints
from gainwood.tables.encode.arrow import PlainArrow
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.encode.json_rows import PlainJson
from gainwood.tables.encode.shortcut import Shortcut
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import find_name
from gainwood.tables.spec import MISSING
from gainwood.tables.table import Table
from gainwood.tables.values.cells import text_of
from gainwood.tables.write import json_columns
from gainwood.tree.forest.model import Forest
from gainwood.tree.forest.predict import ForestPredictions
from gainwood.tree.model import Tree
from gainwood.tree.predict import Predictions

_encode = msgspec.json.encode

AnyPredictions = Predictions | ForestPredictions

_LEAST_FOOTPRINT = 2**20
_MOST_NAMES_CACHED = 4
_MOST_QUICK_STEPS = 500_000  # A step takes one row past one node. This many take a few milliseconds.
_MOST_QUICK_CATEGORIES = 5_000
_SUMS_PER_STEP = 8  # Adding up this many probabilities takes as long as a step.
_CELLS_IN_A_PART = 50_000  # Of a long reply.
_ENTRY_BYTES = 170  # What a dict spends on a key and a value, besides the content.


class _Fragments:
    """JSON by node, made when a row first reaches the node, and kept while there is room."""

    def __init__(self, make: Callable[[int], bytes], room: int) -> None:
        self._make, self._room, self._kept = make, room, dict[int, msgspec.Raw]()

    def joined(self, node_ids: Ints) -> bytes:
        """With commas between them. The encoder joins several times as fast as `bytes.join`."""
        nodes = node_ids.tolist()
        try:
            fragments = list(map(self._kept.__getitem__, nodes))
        except KeyError:
            fragments = [self._kept.get(node) or self._new(node) for node in nodes]
        return _encode(fragments)[1:-1]

    def _new(self, node: int) -> msgspec.Raw:
        fragment = msgspec.Raw(self._make(node))
        if self._room > 0:
            self._room -= len(fragment) + _ENTRY_BYTES
            self._kept[node] = fragment
        return fragment


class LoadedTree:
    def __init__(self, tree_id: str, tree: Tree | Forest, packed: memoryview, limits: Limits) -> None:
        """`packed` is the stored form, which is what a child process is sent."""
        self.id, self.tree, self.packed = tree_id, tree, packed
        self.encoder = Encoder(tree.columns, tree.required_columns, limits)
        self.column_names = names = tuple(column.name for column in tree.columns)
        self.has_column = lru_cache(_MOST_NAMES_CACHED)(lambda name: find_name(name, names) is not None)
        self.cells_per_row = len(tree.columns) + len(tree.classes) + 2  # To read a row and to answer for it.
        self._start = b'{"tree":%s,"predictions":[' % _encode(tree_id)
        self._classes = b'],"classes":%s,"probabilities":[' % _encode(tree.classes)
        self._path_steps, self._blend_steps = tree.depth + 1, 0
        if isinstance(tree, Forest):  # Its answers are no node's own, so none is kept.
            self.n_bytes = len(packed) + sum(array.nbytes for array in tree.nodes)
            self.footprint = max(self.n_bytes, _LEAST_FOOTPRINT)
            self._path_steps = tree.tree_count * (self._path_steps + len(tree.classes) // _SUMS_PER_STEP)
            return
        self.n_bytes = max(len(packed), sum(array.nbytes for array in (*tree.nodes, *tree.candidates)))
        self.footprint = max(3 * self.n_bytes, _LEAST_FOOTPRINT)
        if tree.blends:
            self._blend_steps = len(tree.nodes.test) + tree.nodes.answer.size // _SUMS_PER_STEP
        room = self.footprint // 9
        self._labels = _Fragments(lambda node: _encode(tree.prediction_at(node)), room)
        self._probabilities = _Fragments(lambda node: _encode(tree.nodes.answer[node].tolist()), room)
        self._single_replies: dict[tuple[str, int], bytes] = {}
        self._room_for_replies = room

    @cached_property
    def shortcut(self) -> Shortcut:
        return Shortcut(self.encoder)

    @cached_property
    def plain_json(self) -> PlainJson:
        return PlainJson(self.shortcut)

    @cached_property
    def plain_arrow(self) -> PlainArrow:
        return PlainArrow(self.shortcut)

    @cached_property
    def probability_names(self) -> list[str]:
        return probability_names(self.tree.classes)

    @cached_property
    def class_array(self) -> Any:
        """The classes as Arrow has them; as text if they are of several types. numpy takes from numbers faster."""
        classes = self.tree.classes
        kinds = {float if type(label) is int else type(label) for label in classes}
        array = pa.array(classes if len(kinds) == 1 else [text_of(label) for label in classes])
        return array.to_numpy() if kinds == {float} else array

    @cached_property
    def counters(self) -> Counters:
        return counters_of(self.tree)

    def prepare(self) -> "LoadedTree":
        """Make now what the first request would otherwise make on the event loop."""
        _ = self.plain_json, self.counters
        _ = self.tree.decisions if isinstance(self.tree, Tree) and self.tree.classes else None
        return self

    def reads_quickly(self, options: ReadOptions) -> bool:
        """Under these options the categories are indexed anew for each request."""
        if not (options.missing or options.decimal or options.date_format):
            return True
        return sum(len(column.categories) for column in self.tree.columns) <= _MOST_QUICK_CATEGORIES

    def predicts_quickly(self, rows: Table) -> bool:
        """A row follows one path, unless it has a missing value and the tree blends: then it may visit every node."""
        n_rows = rows.n_rows
        if n_rows * (self._path_steps + self._blend_steps) <= _MOST_QUICK_STEPS:
            return True
        incomplete = np.zeros(n_rows, np.bool_)
        if self._blend_steps:
            numeric_slots, categorical_slots = self._tested_slots
            incomplete |= np.isnan(rows.numbers)[numeric_slots].any(axis=0)
            incomplete |= (rows.codes == MISSING)[categorical_slots].any(axis=0)
        return n_rows * self._path_steps + int(incomplete.sum()) * self._blend_steps <= _MOST_QUICK_STEPS

    @cached_property
    def _tested_slots(self) -> tuple[Ints, Ints]:
        features = self.tree.used_features
        categorical = np.array([self.tree.columns[feature].is_categorical for feature in features], np.bool_)
        return self.tree.slots[features[~categorical]], self.tree.slots[features[categorical]]

    def reply_body(self, form: str, predictions: AnyPredictions, write: Callable[..., bytes]) -> bytes:
        """`write(self, predictions)`. That of one row without warnings depends only on its node, and is kept."""
        nodes = predictions.node_ids
        if nodes is None or len(nodes) != 1 or predictions.warnings:
            return write(self, predictions)
        body = self._single_replies.get(key := (form, nodes.item()))
        if body is None:
            body = write(self, predictions)
            if self._room_for_replies > 0:
                self._room_for_replies -= len(body) + 2 * _ENTRY_BYTES
                self._single_replies[key] = body
        return body

    def as_json(self, predictions: AnyPredictions) -> bytes:
        return b"".join(self.json_parts(predictions))

    def json_parts(self, predictions: AnyPredictions, kept: Mapping[str, Any] | None = None) -> Iterator[bytes]:
        """The reply, made for so few rows at a time that its length costs no memory."""
        arrays: list[tuple[bytes, Callable[[Any], bytes]]] = [(self._start, self._labels_of)]
        if self.tree.classes:
            arrays.append((self._classes, self._probabilities_of))
        if predictions.node_ids is not None:
            arrays.append((b'],"node_ids":[', _node_ids_of))
        step = _CELLS_IN_A_PART // (len(self.tree.classes) + 2) + 1
        for opening, elements_of in arrays:
            yield opening
            for start in range(0, predictions.n_rows, step):
                yield b"," * (start > 0) + elements_of(predictions.part(start, start + step))
        if kept:
            yield b'],"kept":'
            yield from json_columns(kept, _CELLS_IN_A_PART)
        yield b'%s,"warnings":%s}' % (b"" if kept else b"]", _encode(predictions.warnings))

    def _labels_of(self, predictions: AnyPredictions) -> bytes:
        if isinstance(predictions, ForestPredictions) or len(predictions.blended_rows):  # No node has their answers.
            return _encode(predictions.labels())[1:-1]
        return self._labels.joined(predictions.node_ids)

    def _probabilities_of(self, predictions: AnyPredictions) -> bytes:
        if isinstance(predictions, ForestPredictions) or len(predictions.blended_rows):
            return _encode(predictions.answers.tolist())[1:-1]
        return self._probabilities.joined(predictions.node_ids)


def _node_ids_of(predictions: Predictions) -> bytes:
    return _encode(predictions.node_ids.tolist())[1:-1]
