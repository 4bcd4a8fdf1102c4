"""A shortcut for the usual `predict`: a matrix of numbers, for a model that tests only plain numbers.

The predictor reads columns, and a matrix holds rows. So it is turned one block at a time, while that is in the cache.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import Notice
from gainwood.kernels import Flags, Floats, lean_kernel
from gainwood.tables.table import Table
from gainwood.tables.values.floats import widened
from gainwood.threads import share_out
from gainwood.tree.descent import reach
from gainwood.tree.forest.model import Forest
from gainwood.tree.forest.predict import ForestPredictions, predict_model
from gainwood.tree.model import Tree
from gainwood.tree.predict import DOUBTS, MOST_ROWS_NAMED, Predictions, warnings_of

Pick = Callable[[Predictions | ForestPredictions], NDArray[Any]]
Answer = tuple[NDArray[Any], list[Notice]]

_TREE_BLOCK_ROWS, _FOREST_BLOCK_ROWS = 2**13, 2**15
_MOST_BLOCK_CELLS = 2**23
_ROWS_TURNED_AT_ONCE = 128
_LARGEST = float(np.finfo(np.float64).max)


class MatrixPredictor:
    def __init__(self, model: Tree | Forest, names: Sequence[str]) -> None:
        self._model = model
        tested = [model.columns[feature] for feature in model.used_features]
        self._is_plain = all(each.type == "numeric" and not (each.missing_markers or each.unit) for each in tested)
        self._had_gaps = np.array([column.missing_count > 0 for column in tested], np.bool_)
        position = {name: at for at, name in enumerate(names)}
        self._positions = np.array([position[column.name] for column in tested], np.intp)
        most_rows = _TREE_BLOCK_ROWS if isinstance(model, Tree) else _FOREST_BLOCK_ROWS
        self._block_rows = max(min(most_rows, _MOST_BLOCK_CELLS // max(len(tested), 1)), 1)

    def predict(self, X: NDArray[Any], pick: Pick, threads: Callable[[], int], *, strict: bool) -> Answer | None:
        """None where the matrix needs the full rules, also to say what is wrong with it."""
        if not self._is_plain or not (X.dtype.kind in "iub" or X.dtype in (np.float64, np.float32)):
            return None
        model = self._for_float32 if X.dtype == np.float32 else self._for_float64
        block_of = partial(self._block, model, pick, strict)
        if len(X) <= self._block_rows and not strict:
            return block_of(X)
        starts = range(0, len(X), self._block_rows)
        found = share_out(lambda _, at: block_of(X[at : at + self._block_rows]), starts, threads())
        if len(blocks := list(filter(None, found))) < len(starts):
            return None
        warnings = _joined(model, [(at, block[1]) for at, block in zip(starts, blocks, strict=True)], strict=strict)
        return np.concatenate([answers for answers, _ in blocks]), warnings

    def _block(self, model: Tree | Forest, pick: Pick, all_warnings: bool, X: NDArray[Any]) -> Answer | None:
        numbers, codes = np.empty((len(self._positions), len(X))), np.empty((0, len(X)), np.int32)
        X = X if X.dtype.kind == "f" else X.astype(np.float64)
        is_usual = _turn(X, self._positions, model.usual_ranges, self._had_gaps, numbers)
        if is_usual and isinstance(model, Tree) and not (model.blends or all_warnings):
            # There is nothing to warn of, and counting the usual gaps would take longer than predicting.
            node_ids, doubtful = reach(model.nodes, model.slots, numbers, codes, model.usual_ranges)
            none = model.nodes.answer[:0]
            return pick(Predictions(model, node_ids, doubtful[:0], none, none, [])), []
        if not is_usual and np.isinf(numbers).any():
            return None
        predictions = predict_model(model, Table((), numbers, codes))
        return pick(predictions), predictions.warnings

    @cached_property
    def _for_float64(self) -> Tree | Forest:
        """The model with only the columns that it tests, so that no others are turned."""
        model = self._model
        about = replace(model.about, columns=tuple(model.columns[feature] for feature in model.used_features))
        feature = np.where(model.nodes.feature < 0, -1, model.used_features.searchsorted(model.nodes.feature))
        return replace(model, about=about, nodes=model.nodes._replace(feature=feature.astype(np.int32)))

    @cached_property
    def _for_float32(self) -> Tree | Forest:
        """A 32-bit float stands for its shortest decimal. Moving the bounds is the same as finding every decimal."""
        wide = self._for_float64
        model = replace(wide, nodes=wide.nodes._replace(threshold=_last_float32(wide.nodes.threshold)))
        low, high = wide.usual_ranges.T
        model.usual_ranges[:] = np.column_stack([-_last_float32(-low), _last_float32(high)])
        return model


@lean_kernel
def _turn(X: NDArray[Any], positions: NDArray[np.intp], ranges: Floats, had_gaps: Flags, numbers: Floats) -> bool:
    """Copy X's columns at `positions`. Says if each cell is finite and in its range, or a gap where that is usual."""
    for start in range(0, len(X), _ROWS_TURNED_AT_ONCE):
        for slot in range(len(positions)):
            column, cells = X[start : start + _ROWS_TURNED_AT_ONCE, positions[slot]], numbers[slot, start:]
            for row in range(len(column)):
                cells[row] = column[row]
    is_unusual = False
    for slot in range(len(positions)):
        low, high = max(ranges[slot, 0], -_LARGEST), min(ranges[slot, 1], _LARGEST)
        cells, is_full = numbers[slot], not had_gaps[slot]
        for row in range(len(cells)):
            is_unusual |= (cells[row] < low) | (cells[row] > high) | (is_full & np.isnan(cells[row]))
    return not is_unusual


def _last_float32(bounds: Floats) -> Floats:
    """For each bound, the largest 32-bit float whose shortest decimal is not above it."""
    with np.errstate(over="ignore"):
        nearest = bounds.astype(np.float32)
        return np.where(widened(nearest) <= bounds, nearest, np.nextafter(nearest, np.float32(-np.inf))).astype(float)


def _joined(model: Tree | Forest, blocks: list[tuple[int, list[Notice]]], *, strict: bool) -> list[Notice]:
    """The warnings of all rows, from each block's first row and warnings."""
    counts = np.zeros((len(model.columns), len(DOUBTS)), np.int64)
    named = np.empty((*counts.shape, MOST_ROWS_NAMED), np.int64)
    features, codes = {column.name: at for at, column in enumerate(model.columns)}, [code for code, _ in DOUBTS]
    for start, notices in blocks:
        for notice in notices:
            at = features[notice.column or ""], codes.index(notice.code)
            room = named[at][counts[at] :][: len(notice.rows or ())]
            room[:] = np.add(notice.rows or (), start)[: len(room)]
            counts[at] += notice.row_count or 0
    return warnings_of(model, counts, named, strict=strict)
