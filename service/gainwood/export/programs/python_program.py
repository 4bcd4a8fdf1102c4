"""A decision tree or a forest, exported by Gainwood. It needs nothing but Python 3.11 or later.

    predict(row)        the class, or for regression the value
    predict_proba(row)  the probability of each of CLASSES, in that order
    node_id(row)        the node that decided; a forest has none

A row is a dict from column name to value. It has every column of COLUMNS; others are ignored.
Outer spaces do not count, nor does case where it tells no two names or categories apart.

    missing     None, NaN, "", "?", "null" and the markers given in training; among numbers and dates also "NA"
    numbers     a number, or its plain text, with no thousands separator or unit; 25% is 0.25
    dates       a date, datetime or time, ISO 8601 text, or text in training's date_format; UTC if it has no zone
    categories  any value; one that training never saw goes where the service sends it

A row that lacks a column raises KeyError, and a value that does not fit its column ValueError.
An imported tree also raises ValueError for a row that its source does not answer.
"""

import json
import math
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

__all__ = ["CLASSES", "COLUMNS", "node_id", "predict", "predict_proba"]

# A node is [answer] if it is a leaf, and otherwise [answer, column, test, children, if missing, if unseen].
# The test is a threshold (at most this: the first child), each child's categories, or null (known: the first child).
# The last two are a node's id, which is its own if it answers itself, or each child's share in a blend.
# A forest has a root for each of its trees, and its answer is the mean of theirs.
# A leaf in "fixed" counts, for the prediction only, as certain of one class.
_TREE = json.loads(r'''{"fingerprint": "", "classes": [], "roots": [], "columns": [], "nodes": []}''')  # fmt: skip

FINGERPRINT = _TREE["fingerprint"]
CLASSES = _TREE["classes"]
COLUMNS = [column["name"] for column in _TREE["columns"]]

_NODES = _TREE["nodes"]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")
_DECIMAL = re.compile(r"-?[0-9]*(\.[0-9]*)?")
_SCIENTIFIC = re.compile(r"-?[0-9](\.[0-9]{1,30})?e[+-][0-9]{1,2}")
_ISO_8601 = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{2}:[0-9]{2}")
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_MISSING, _UNSEEN = -1, -2


def predict(row: dict[str, Any]) -> Any:
    answer = _follow(row, _TREE["fixed"])[0]
    if not CLASSES:
        return answer[0]
    if cutoff := _TREE["cutoff"]:
        is_reached = answer[cutoff["positive"]] >= cutoff["probability"] - _TREE["tolerance"]
        return CLASSES[cutoff["positive"] if is_reached else 1 - cutoff["positive"]]
    if _TREE["costs"]:  # The class of least expected cost.
        answer = [-sum(p * cost for p, cost in zip(answer, costs, strict=True)) for costs in _TREE["costs"]]
    enough = max(answer) - _TREE["tie_tolerance"]
    return next(label for label, merit in zip(CLASSES, answer, strict=True) if merit >= enough)


def predict_proba(row: dict[str, Any]) -> list[float]:
    if not CLASSES:
        raise TypeError("A regression tree has no probabilities.")
    return _follow(row, {})[0]


def node_id(row: dict[str, Any]) -> int:
    if len(_TREE["roots"]) > 1:
        raise TypeError("No one node decides in a forest.")
    return _follow(row, {})[1]


def _follow(row: dict[str, Any], fixed: dict[str, list[float]]) -> tuple[list[float], int]:
    """The answer, and the first node at which the row ends or forks."""
    cells = [_read(column, _value(row, column["name"])) for column in _TREE["columns"]]
    total, ends, pending = [0.0] * len(_NODES[0][0]), [], [(root, 1.0) for root in reversed(_TREE["roots"])]
    while pending:
        node, share = pending.pop()
        onward = _step(node, cells)
        if (_TREE["accepted"] or _TREE["refusing"]) and _is_refused(node, onward, cells):
            raise ValueError(f"The imported tree has no answer for this row at node {node}.")
        if isinstance(onward, list):
            ends.append(node)
            pending += [(child, share * part) for child, part in zip(_NODES[node][3], onward, strict=True)]
        elif onward == node:
            ends.append(node)
            answer = fixed.get(str(node), _NODES[node][0]) if fixed else _NODES[node][0]
            total = [so_far + share * value for so_far, value in zip(total, answer, strict=True)]
        else:
            pending.append((onward, share))
    return [value / len(_TREE["roots"]) for value in total], ends[0]


def _step(node: int, cells: list[Any]) -> Any:
    if len(_NODES[node]) == 1:
        return node
    _, column, test, children, if_missing, if_unseen = _NODES[node]
    if cells[column] is None:
        return if_missing
    if isinstance(test, list):
        return _CHILD_OF[node].get(cells[column], if_unseen)
    return children[test is not None and cells[column] > test]


def _is_refused(node: int, onward: Any, cells: list[Any]) -> bool:
    refused = _TREE["refusing"].get(str(node)) if onward == node else None
    if len(_NODES[node]) == 1:
        return refused is not None
    cell, accepted = cells[_NODES[node][1]], _TREE["accepted"].get(COLUMNS[_NODES[node][1]], {})
    if refused in ("all", "missing" if cell is None else "unlisted"):
        return True
    if cell is None:
        return not accepted.get("missing", True)
    low, high, step = map(accepted.get, ("minimum", "maximum", "step"))
    is_outside = (low is not None and cell < low) or (high is not None and cell > high) or bool(step and cell % step)
    return is_outside or (cell == _UNSEEN and not accepted.get("unseen", True))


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
    value = _plain(value)
    if value is None:
        return None
    text = value.isoformat().removesuffix("T00:00:00") if isinstance(value, datetime) else str(value)
    text = text.lower() if isinstance(value, bool) else text
    if column["type"] == "categorical":
        code = column["typed"].get(repr(value), column["exact"].get(text))
        code = column["loose"].get(_loose_key(text), _UNSEEN) if code is None else code
        return None if code == _MISSING else code
    if text in column["missing"]:
        return None
    try:
        number = _number(column, value, text) if column["type"] == "numeric" else _seconds(column, value, text)
    except ValueError:
        raise ValueError(f"Column {column['name']!r} is {column['type']}, and cannot read {value!r}.") from None
    if number in column["missing_numbers"]:
        return None
    if abs(number) > column.get("largest", math.inf):
        raise ValueError(f"Column {column['name']!r} holds percentages, and {value!r} is too large. 25% is 0.25.")
    return number


def _plain(value: Any) -> Any:
    """Python's own type for a value from numpy or pandas. A 32-bit float is the decimal that it prints as."""
    kind = type(value).__name__
    value = value.astype("datetime64[us]") if kind == "datetime64" else value
    value = float(str(value)) if kind in ("float16", "float32") else value.item() if hasattr(value, "item") else value
    if value is None or kind == "NAType" or value != value:
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return int(value)
    value = value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
    return _clean(value) if isinstance(value, str) else value


def _loose_key(text: str) -> str:
    """The same for "Low", "LOW" and "low.", and for "50", "00050", "50.0" and "5e+01"."""
    key = text.translate(_HALF_WIDTH).casefold().rstrip(".")
    key = f"{Decimal(repr(float(key))):f}" if _SCIENTIFIC.fullmatch(key) else key
    if not _DECIMAL.fullmatch(key):
        return key
    key = key.rstrip("0").rstrip(".") if "." in key else key
    return key.lstrip("0") or key[:1]


def _number(column: dict[str, Any], value: Any, text: str) -> float:
    if column["decimal"] == "," and isinstance(value, str):
        text = text.replace(".", "") if _GROUPED.fullmatch(text) else text.replace(",", ".")
    if not _NUMBER.fullmatch(text) or math.isinf(float(text)):
        raise ValueError(text)
    return float(text)


def _seconds(column: dict[str, Any], value: Any, text: str) -> float:
    moment = None
    if column["date_format"] and not isinstance(value, date | time):
        with suppress(ValueError):
            moment = datetime.strptime(text, column["date_format"])
    if moment and text.isdigit() and len(moment.strftime(column["date_format"])) != len(text):
        moment = None  # strptime takes 2024111 for %Y%m%d.
    if not moment and not _ISO_8601.match(text):
        raise ValueError(text)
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
