"""A table and its options as a request: a file as it is, records as JSON, and a data frame as Arrow."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias
from urllib.parse import quote, urlencode

_LONGEST_QUERY = 4000  # Proxies refuse much longer ones.


class Frame(Protocol):
    """A pandas, Polars or Arrow table, or any other that exports an Arrow stream."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Table: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | Frame | Mapping[str, Any] | Iterable[Mapping[str, Any]]


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """None is the default, and a dataset as the service described it stands for its id."""
    if isinstance(options.get("dataset"), Mapping):
        options = {**options, "dataset": options["dataset"]["id"]}
    return {name: value for name, value in options.items() if value is not None}


def as_query(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value.isoformat() if isinstance(value, date) else value for name, value in given(options).items()}


@contextmanager
def payload(table: Table | None, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """httpx's arguments. Without a table, the options go alone."""
    options = given(options)
    if isinstance(table, str | os.PathLike):
        with Path(table).expanduser().open("rb") as file:
            content = file if file.seekable() else file.read()  # A retry needs it again.
            yield _file(content, options, os.fsencode(Path(table).name).decode(errors="replace"))
    elif isinstance(table, bytes):
        yield _file(table, options)
    elif table is not None and hasattr(table, "__arrow_c_stream__"):
        yield _frame(table, options)
    elif table is not None and hasattr(table, "read") and not hasattr(table, "columns"):
        content = table.read()
        yield _file(content.encode() if isinstance(content, str) else content, options)
    else:
        yield _json(options if table is None else _records(table) | options)


def _file(content: bytes | IO[bytes], options: Mapping[str, Any], file_name: str = "") -> dict[str, Any]:
    fields = {name: value if isinstance(value, str) else _as_json(value) for name, value in options.items()}
    if len(urlencode(fields)) > _LONGEST_QUERY:
        return {"files": {"file": (file_name or "table", content)}, "data": fields}
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name)}"} if file_name else {}
    return {"content": content, "params": fields, "headers": headers}


def _json(document: Mapping[str, Any]) -> dict[str, Any]:
    return {"content": _as_json(document).encode(), "headers": {"Content-Type": "application/json"}}


def _records(table: Any) -> dict[str, Any]:
    if isinstance(table, Mapping):
        if not table or not all(map(_is_column, table.values())):
            return {"rows": [table]}
        if len(set(map(len, table.values()))) > 1:
            raise ValueError("The columns differ in length. Give each a value for every row, or None.")
        return {"columns": list(map(str, table)), "rows": list(zip(*table.values(), strict=True))}
    rows = list(table) if isinstance(table, Iterable) else [None]
    if not all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
        raise TypeError(
            f"This {type(table).__name__} is no table with named columns. Give a path, a list of dicts, "
            "or a pandas, Polars or Arrow table."
        )
    return {"rows": rows}


def _is_column(value: object) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def _frame(table: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    import pyarrow as pa

    pandas = sys.modules.get("pandas")
    if pandas and isinstance(table, pandas.Series):  # As `frame.iloc[0]` gives a row.
        return _json({"rows": [table.to_dict()], **options})
    if pandas and isinstance(table, pandas.DataFrame):
        columns = [_arrow_column(cells, pandas) for _, cells in table.items()]
        names = list(map(str, table.columns))
        if any(column is None for column in columns):
            return _json({"columns": names, "rows": list(table.itertuples(index=False, name=None)), **options})
        table = pa.Table.from_arrays(columns, names)
    table, sink = pa.table(table), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return _file(sink.getvalue().to_pybytes(), options)


def _arrow_column(cells: Any, pandas: Any) -> Any:
    """None for cells of several types, which Arrow would refuse or merge, as it does True with 1.0."""
    import pyarrow as pa

    if cells.dtype == object and len(set(map(type, cells.dropna()))) > 1:
        return None
    kind = cells.dtype.categories.dtype if isinstance(cells.dtype, pandas.CategoricalDtype) else cells.dtype
    if isinstance(kind, pandas.IntervalDtype):  # Arrow would send pairs. The categories keep their order.
        cells = cells.astype("category").cat.rename_categories(str)
    elif isinstance(kind, pandas.PeriodDtype):
        cells = cells.astype(kind)
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return None


def _as_json(value: object) -> str:
    """NaN and Infinity go as Python writes them: the service takes the one for missing, and refuses the other."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)


def _plain(value: Any) -> Any:
    kind = type(value).__name__
    if kind in ("NAType", "NaTType"):
        return None
    if kind == "datetime64":  # Its `tolist` may give nanoseconds.
        return value.astype("datetime64[us]").tolist()
    if getattr(value, "dtype", None) in ("float16", "float32") and not value.ndim:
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
