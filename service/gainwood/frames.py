"""Python's own tables as Arrow, and its values as JSON. The client sends these, and the estimators read them in place.

The client imports this, so pyarrow is loaded only once there is a frame.
"""

import json
import sys
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import compress
from typing import Any


def is_pandas(value: object, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return bool(pandas and isinstance(value, getattr(pandas, kind)))


def arrow_table(table: Any, names: Sequence[str] | None = None) -> Any:
    """Of a frame, or of an array of two dimensions. The reader names an array's columns as it does a file's."""
    import pyarrow as pa

    if is_pandas(table, "DataFrame"):
        columns, own_names = [cells for _, cells in table.items()], list(map(str, table.columns))
    elif hasattr(table, "__arrow_c_stream__"):
        return pa.table(table) if names is None else pa.table(table).rename_columns(names)
    else:
        columns, own_names = list(table.T), [f"column_{position + 1}" for position in range(table.shape[1])]
    return pa.Table.from_arrays(list(map(arrow_column, columns)), own_names if names is None else names)


def arrow_column(cells: Any) -> Any:
    """Of a series, or of an array of one dimension."""
    import numpy as np
    import pyarrow as pa

    if is_pandas(cells, "Series"):
        cells = _in_arrows_types(cells)
    elif hasattr(cells, "__arrow_c_stream__"):
        return pa.chunked_array(cells)
    if isinstance(cells.dtype, np.dtype) and cells.dtype in (np.float64, np.float32, np.int64):
        numbers = np.asanyarray(cells)  # Arrow is slower to look for NaN than the reader is to type the column.
        return pa.array(numbers, from_pandas=bool(np.isnan(numbers).any()))
    try:
        column = pa.array(cells, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):
        return _mixed(cells)
    if cells.dtype == object and column.type not in (pa.string(), pa.large_string()):
        kinds = set(map(type, compress(cells, column.is_valid().to_numpy(zero_copy_only=False))))
        if len(kinds) > 1:  # Arrow may have merged them, as it does True with 1.0.
            return _mixed(cells)
    return column


def _in_arrows_types(cells: Any) -> Any:
    pandas = sys.modules["pandas"]
    kind = cells.dtype.categories.dtype if isinstance(cells.dtype, pandas.CategoricalDtype) else cells.dtype
    if isinstance(kind, pandas.IntervalDtype):  # Arrow would make pairs. The categories keep their order.
        return cells.astype("category").cat.rename_categories(str)
    if isinstance(kind, pandas.SparseDtype):
        return cells.sparse.to_dense()
    return cells.astype(kind) if isinstance(kind, pandas.PeriodDtype) else cells


def _mixed(cells: Any) -> Any:
    """A union, in which each cell has the type that it has in JSON."""
    import pyarrow as pa

    types = {float: pa.float64(), int: pa.int64(), bool: pa.bool_(), str: pa.large_string(), list: pa.list_(pa.utf8())}
    parts: dict[type, list[Any]] = {kind: [] for kind in types}
    code_of, codes, offsets = {kind: code for code, kind in enumerate(types)}, [], []
    for cell in as_plain(list(cells)):
        if isinstance(cell, list | dict):  # The reader refuses it, if it has to read the column.
            cell = [as_json(cell)]
        elif isinstance(cell, int) and not -(2**63) <= cell < 2**63:
            cell = str(cell)
        kind = float if cell is None else type(cell)
        codes.append(code_of[kind])
        offsets.append(len(parts[kind]))
        parts[kind].append(cell)
    children = [pa.array(part, types[kind], from_pandas=True) for kind, part in parts.items()]
    return pa.UnionArray.from_dense(pa.array(codes, pa.int8()), pa.array(offsets, pa.int32()), children)


def as_json(value: object) -> str:
    """NaN and Infinity go as Python writes them: the service takes the one for missing, and refuses the other."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_for_json)


def as_plain(value: object) -> Any:
    """As the service would get it."""
    return json.loads(as_json(value))


def _for_json(value: Any) -> Any:
    kind = type(value).__name__
    if kind in ("NAType", "NaTType"):
        return None
    if kind in ("datetime64", "timedelta64"):  # Their `tolist` may give nanoseconds.
        return value.astype(f"{kind}[us]").tolist()
    if kind in ("float16", "float32", "longdouble"):
        return float(str(value))  # 0.1, and not 0.10000000149011612.
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset | range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
