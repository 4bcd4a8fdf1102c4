"""`X`, `y` and `sample_weight` as the table that the service would be sent."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d

from gainwood.errors import InvalidOption, InvalidTable, InvalidValue, UnknownColumn, did_you_mean
from gainwood.frames import arrow_column, arrow_table, as_plain, is_pandas
from gainwood.tables.options import Limits
from gainwood.tables.raw import RawTable, checked_names, find_name
from gainwood.tables.read import read_frame, read_rows
from gainwood.tables.values.cells import clean

NO_LIMITS = Limits(max_columns=sys.maxsize, max_cells=sys.maxsize)  # The memory is the caller's own.


class Features(NamedTuple):
    raw: RawTable
    names: list[str]  # Of each of X's columns, as the engine spells it. `raw` lacks one that is only an index.
    given_names: list[str] | None  # As X spells them, if it has texts for names.
    is_matrix: bool = False  # Numbers without names.


def is_frame(X: Any) -> bool:
    return is_pandas(X, "DataFrame") or (hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"))


def is_records(X: Any) -> bool:
    return isinstance(X, list) and bool(X) and isinstance(X[0], Mapping)


def as_array(X: Any) -> NDArray[Any]:
    """Two dimensions, or scikit-learn's own error."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiu":
        return X  # Checking takes longer than predicting a row.
    if isinstance(X, Mapping | str | bytes) and not hasattr(X, "shape"):  # A sparse matrix can be a mapping.
        raise TypeError(f"X is a {type(X).__name__}. Give a data frame, an array, or a list of rows.")
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.array(np.nan if X.dtype.kind in "fiu" else None), X.data)
    elif isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple):
        array = np.asarray(X)  # This turns numbers among texts into texts, and truth values among numbers into numbers.
        X = array if array.dtype.kind in "fiuc" and bool not in map(type, X[0]) else np.array(X, object)
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")  # type: ignore[no-any-return]


def read_features(X: Any, without: str | None = None) -> Features:
    if is_records(X):
        raw = read_rows(as_plain(X), None, NO_LIMITS)
        return Features(raw, raw.names, raw.names)
    if not is_frame(X):
        raw = read_frame(arrow_table(array := as_array(X)))
        return Features(raw, raw.names, None, is_matrix=array.dtype.kind in "fiu")
    table = arrow_table(X) if without is None else arrow_table(X).drop_columns([without])
    if not table.num_columns:
        raise InvalidTable("X has no columns. Give it at least one feature.")
    has_names = not is_pandas(X, "DataFrame") or all(isinstance(name, str) for name in X.columns)
    return Features(read_frame(table), checked_names(table.column_names), table.column_names if has_names else None)


def _column_of(X: Any, name: str) -> Any:
    if not is_frame(X):
        raise InvalidTable(f"y is the name '{name}', but X is no data frame. Give the answers themselves as y.")
    names = X.column_names if isinstance(X, pa.Table | pa.RecordBatch) else list(X.columns)
    if name not in names:
        raise UnknownColumn(f"X has no column '{name}'.{did_you_mean(name, map(str, names))}", column=name)
    return X[name]


def answers_of(X: Any, y: Any) -> Any:
    """`y`, or the column of X that it names."""
    return _column_of(X, y) if isinstance(y, str) else y


def as_series(y: Any) -> Any:
    """A series stays one, so that it keeps its name and its categories."""
    if (is_pandas(y, "Series") or hasattr(y, "__arrow_c_stream__")) and not is_frame(y):
        return y
    series = column_or_1d(y, warn=True)
    is_stringified = (
        series.dtype.kind == "U" and isinstance(y, list | tuple) and not all(isinstance(each, str) for each in y)
    )
    return np.array(y, object).ravel() if is_stringified else series  # Or NaN would be the label "nan".


def as_weights(sample_weight: Any) -> NDArray[np.float64]:
    weights = check_array(sample_weight, ensure_2d=False, dtype=(np.float64, np.float32), input_name="sample_weight")
    if weights.ndim != 1:
        raise InvalidValue(f"sample_weight has the shape {weights.shape}. Give one number for each row.")
    if not weights.any():
        raise InvalidValue("Every sample_weight is zero. Give some rows a weight above zero.")
    return weights  # type: ignore[no-any-return]


def with_weights(raw: RawTable, weights: NDArray[np.float64], named: str | None) -> tuple[RawTable, str]:
    """`named` is the option `weight`."""
    if named is not None:
        raise InvalidOption("`weight` and `sample_weight` both weigh the rows. Give one of them.", option="weight")
    return with_column(raw, weights, "sample_weight")


def with_column(
    raw: RawTable, cells: Any, argument: str, name: object = None, *, has_classes: bool = False
) -> tuple[RawTable, str]:
    """The table with `y` or `sample_weight` as its last column, and the name that it got there."""
    if len(cells) != raw.n_rows:
        raise InvalidTable(f"X has {raw.n_rows:,} rows, but {argument} has {len(cells):,}. Give one for each row.")
    name = (clean(name) if isinstance(name, str) else "") or argument
    others = (f"{name}_{number}" for number in count(2))
    while any(find_name(name, [taken]) for taken in raw.names):
        name = next(others)
    column = pa.table({argument: arrow_column(cells)}).column(0)
    if has_classes and column.type in (pa.string(), pa.large_string(), pa.string_view()):
        column = column.dictionary_encode()  # As categories, "10%" and "1.10" are labels and not numbers.
    added = read_frame(pa.table({argument: column}))
    declared = {**raw.declared, name: added.declared[argument]} if added.declared else raw.declared
    return replace(raw, names=[*raw.names, name], cells=[*raw.cells, *added.cells], declared=declared), name
