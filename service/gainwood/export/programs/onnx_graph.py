"""Builds an ONNX graph, one operator to a call."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, helper, numpy_helper

ML_DOMAIN = "ai.onnx.ml"


class Graph:
    """Values are known by their names. Any other argument of an operator becomes a constant."""

    def __init__(self, prefix: str, numbers: Iterator[int] | None = None) -> None:
        self.nodes: list[NodeProto] = []
        self._prefix, self._numbers = prefix, numbers or count()

    def inner(self) -> "Graph":
        """The body of a loop, which sees this graph's values."""
        return Graph(self._prefix, self._numbers)

    def name(self) -> str:
        return f"{self._prefix}{next(self._numbers)}"

    def constant(self, value: Any) -> str:
        return self.op("Constant", value=numpy_helper.from_array(np.asarray(value)))

    def op(self, operator: str, *arguments: Any, output: str | None = None, **attributes: Any) -> str:
        return self.ops(operator, [output or self.name()], *arguments, **attributes)[0]

    def ops(self, operator: str, outputs: list[str], *arguments: Any, **attributes: Any) -> list[str]:
        names = [each if isinstance(each, str) else self.constant(each) for each in arguments]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def filled(self, shape: str, value: Any) -> str:
        return self.op("Expand", value, shape)

    def lookup(self, keys: str, table: Mapping[Any, int], default: int) -> str:
        kind = "keys_strings" if isinstance(next(iter(table)), str) else "keys_int64s"
        attributes: dict[str, Any] = {
            kind: list(table),
            "values_int64s": list(table.values()),
            "default_int64": default,
        }
        return self.op("LabelEncoder", keys, domain=ML_DOMAIN, **attributes)
