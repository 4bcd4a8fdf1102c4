"""A decision tree, exported by Gainwood. It needs nothing but Python 3.11 or later.

    predict(row)        the class, or for regression the value
    predict_proba(row)  the probability of each of CLASSES, in that order
    node_id(row)        the node that decided

A row is a dict from column name to value. It has every column of COLUMNS; others are ignored.
Outer spaces do not count, nor does case where it tells no two names or categories apart.

    missing     None, NaN, "", "?", "null" and the markers given in training; among numbers and dates also "NA"
    numbers     a number, or its plain text, with no thousands separator or unit
    dates       a date, datetime or time, ISO 8601 text, or text in training's date_format; UTC if it has no zone
    categories  any value; one that training never saw goes where the service sends it

A row that lacks a column raises KeyError, and a value that does not fit its column ValueError.
"""

import json
import math
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any

__all__ = ["CLASSES", "COLUMNS", "node_id", "predict", "predict_proba"]

# A node is [answer] if it is a leaf, and otherwise [answer, column, test, children, if missing, if unseen].
# The test is a threshold (at most this: the first child), each child's categories, or null (known: the first child).
# The last two are a node's id, which is its own if it answers itself, or each child's share in a blend.
_TREE = json.loads(r'''{"fingerprint": "", "classes": [], "costs": null, "columns": [], "nodes": []}''')  # fmt: skip

FINGERPRINT = _TREE["fingerprint"]
CLASSES = _TREE["classes"]
COLUMNS = [column["name"] for column in _TREE["columns"]]

_NODES = _TREE["nodes"]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")


def predict(row: dict[str, Any]) -> Any:
    answer = _follow(row)[0]
    if not CLASSES:
        return answer[0]
    if _TREE["costs"]:  # The class of least expected cost.
        answer = [-sum(p * cost for p, cost in zip(answer, costs, strict=True)) for costs in _TREE["costs"]]
    enough = max(answer) - _TREE["tolerance"]
    return next(label for label, merit in zip(CLASSES, answer, strict=True) if merit >= enough)


def predict_proba(row: dict[str, Any]) -> list[float]:
    if not CLASSES:
        raise TypeError("A regression tree has no probabilities.")
    return _follow(row)[0]


def node_id(row: dict[str, Any]) -> int:
    return _follow(row)[1]


def _follow(row: dict[str, Any]) -> tuple[list[float], int]:
    """The answer, and the first node at which the row ends or forks."""
    cells = [_read(column, _value(row, column["name"])) for column in _TREE["columns"]]
    total, ends, pending = [0.0] * len(_NODES[0][0]), [], [(0, 1.0)]
    while pending:
        node, share = pending.pop()
        onward = _step(node, cells)
        if isinstance(onward, list):
            ends.append(node)
            pending += [(child, share * part) for child, part in zip(_NODES[node][3], onward, strict=True)]
        elif onward == node:
            ends.append(node)
            total = [so_far + share * value for so_far, value in zip(total, _NODES[node][0], strict=True)]
        else:
            pending.append((onward, share))
    return total, ends[0]


def _step(node: int, cells: list[Any]) -> Any:
    if len(_NODES[node]) == 1:
        return node
    _, column, test, children, if_missing, if_unseen = _NODES[node]
    if cells[column] is None:
        return if_missing
    if isinstance(test, list):
        return _CHILD_OF[node].get(cells[column], if_unseen)
    return children[test is not None and cells[column] > test]


def _value(row: dict[str, Any], name: str) -> Any:
    if name in row:
        return row[name]
    alike = [key for key in row if _clean(str(key)).casefold() == name.casefold() and key not in COLUMNS]
    if len(alike) != 1:
        raise KeyError(f"The row lacks the column {name!r}. Give None if its value is unknown.")
    return row[alike[0]]


def _clean(text: str) -> str:
    text = text.strip(_TREE["blanks"])
    for blank, plain in _TREE["replaced"].items():
        text = text.replace(blank, plain)
    return unicodedata.normalize("NFC", text)


def _read(column: dict[str, Any], value: Any) -> Any:
    """A float, or a category's index; None if the value is missing."""
    value = value.astype("datetime64[us]") if type(value).__name__ == "datetime64" else value
    value = value.item() if hasattr(value, "item") else value  # As from numpy.
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        value = int(value)
    text = str(value).lower() if isinstance(value, bool) else _clean(str(value))
    if text in column["missing"]:
        return None
    if column["type"] == "categorical":
        if not isinstance(value, str) and text in column["not_text"]:
            return column["not_text"][text]
        return column["spellings"].get(text, column["folded"].get(text.casefold(), -1))
    try:
        return _number(column, value, text) if column["type"] == "numeric" else _seconds(column, text)
    except ValueError:
        raise ValueError(f"Column {column['name']!r} is {column['type']}, and cannot read {value!r}.") from None


def _number(column: dict[str, Any], value: Any, text: str) -> float | None:
    if column["decimal"] == "," and isinstance(value, str):
        text = text.replace(".", "") if _GROUPED.fullmatch(text) else text.replace(",", ".")
    if not _NUMBER.fullmatch(text) or math.isinf(float(text)):
        raise ValueError(text)
    return None if float(text) in column["missing_numbers"] else float(text)


def _seconds(column: dict[str, Any], text: str) -> float:
    moment = None
    if column["date_format"]:
        with suppress(ValueError):
            moment = datetime.strptime(text, column["date_format"])
    if column["time_only"]:
        clock = moment.timetz() if moment else time.fromisoformat(text)
        since = datetime.combine(date(1970, 1, 1), clock, clock.tzinfo or UTC) - _EPOCH
        return (since.seconds * 10**6 + since.microseconds) / 10**6
    moment = moment or datetime.fromisoformat(text)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()


_CHILD_OF = {
    index: {code: child for codes, child in zip(node[2], node[3], strict=True) for code in codes}
    for index, node in enumerate(_NODES)
    if len(node) > 1 and isinstance(node[2], list)
}
