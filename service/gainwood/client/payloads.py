"""A table and its options as a request: a file as it is, records as JSON, and a frame or an array as Arrow."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias
from urllib.parse import quote, urlencode

from gainwood.errors import InvalidOption
from gainwood.frames import arrow_table, as_json, is_pandas

_LONGEST_QUERY = 4000  # Proxies refuse much longer ones.
_START_OF_A_TREE = re.compile(r'\ufeff?\s*(?:<\?xml\s[^>]*>|(?=<|\{\s*"))')


class Frame(Protocol):
    """A pandas, Polars or Arrow table, or any other that exports an Arrow stream."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class Array(Protocol):
    """Of two dimensions. Its columns are named column_1, column_2 and so on."""

    def __array__(self) -> Any: ...


Table: TypeAlias = (
    str | os.PathLike[str] | bytes | IO[bytes] | Frame | Array | Mapping[str, Any] | Iterable[Mapping[str, Any]]
)


class Estimator(Protocol):
    """One of `gainwood.sklearn`, or a tree or a forest of scikit-learn."""

    def fit(self, *args: Any, **kwargs: Any) -> Any: ...


def exported(
    model: Estimator | bytes | str | os.PathLike[str], feature_names: Sequence[str] | None, target_name: str | None
) -> bytes | str | os.PathLike[str]:
    """What `import_tree` sends: a file, or its path."""
    if hasattr(model, "fit") and not hasattr(model, "export"):
        from gainwood.client.from_sklearn import sklearn_to_json

        return sklearn_to_json(model, feature_names, target_name)
    if feature_names is not None or target_name is not None:
        raise InvalidOption("`feature_names` and `target_name` are for scikit-learn's own models. Leave them out.")
    if hasattr(model, "export"):
        return str(model.export("json")).encode()
    if isinstance(model, str) and (start := _START_OF_A_TREE.match(model)):
        return model[start.end() :].encode()  # Without XML's declaration, which may name another encoding.
    return model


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
    elif hasattr(table, "__arrow_c_stream__") or (getattr(table, "ndim", 0) == 2 and hasattr(table, "__array__")):
        yield _frame(table, options)
    elif table is not None and hasattr(table, "read") and not hasattr(table, "columns"):
        content = table.read()
        yield _file(content.encode() if isinstance(content, str) else content, options)
    else:
        yield _json(options if table is None else _records(table) | options)


def _file(content: bytes | IO[bytes], options: Mapping[str, Any], file_name: str = "") -> dict[str, Any]:
    fields = {name: value if isinstance(value, str) else as_json(value) for name, value in options.items()}
    if len(urlencode(fields)) > _LONGEST_QUERY:
        return {"files": {"file": (file_name or "table", content)}, "data": fields}
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name)}"} if file_name else {}
    return {"content": content, "params": fields, "headers": headers}


def _json(document: Mapping[str, Any]) -> dict[str, Any]:
    return {"content": as_json(document).encode(), "headers": {"Content-Type": "application/json"}}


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
            "a pandas, Polars or Arrow table, or a NumPy array of two dimensions."
        )
    return {"rows": rows}


def _is_column(value: object) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def _frame(table: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    import pyarrow as pa

    if is_pandas(table, "Series"):  # As `frame.iloc[0]` gives a row.
        return _json({"rows": [table.to_dict()], **options})
    table, sink = arrow_table(table), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return _file(sink.getvalue().to_pybytes(), options)
