"""The operators that read a column. ONNX cannot change a text, so untidy ones are matched by regular expressions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from onnx import TensorProto

from gainwood.export.programs.inputs import EXPONENT_FORM, REPLACED, Input
from gainwood.export.programs.onnx_graph import Graph
from gainwood.tables.spec import MISSING, UNSEEN
from gainwood.tables.values.cells import BLANKS
from gainwood.tables.values.codes import DECIMAL

# RE2 limits the memory of an expression.
_MOST_CHARACTERS_IN_A_GROUP, _MOST_CODES_IN_A_GROUP, _LONGEST_TEXT = 50_000, 255, 5_000


def cells_of(graph: Graph, source: Input) -> str:
    """The column as doubles: numbers or codes, and NaN where it is missing."""
    name = source.column.name
    if source.column.is_categorical:
        return _without(graph, graph.op("Cast", _codes(graph, source), to=TensorProto.DOUBLE), [float(MISSING)])
    cells = _without(graph, name, source.missing_numbers)
    # A model has no other way to refuse than to fail. This index is past the end, and the error names its operator.
    index = graph.op("Cast", graph.op("Greater", graph.op("Abs", cells), source.largest), to=TensorProto.INT64)
    problem = "is a percentage: send 25% as 0.25" if source.column.unit == "%" else "takes only finite numbers"
    return graph.op("Add", cells, graph.op("Gather", [0.0], index, name=f"Column {name!r} {problem}"))


def _without(graph: Graph, cells: str, markers: list[float]) -> str:
    for marker in markers:
        cells = graph.op("Where", graph.op("Equal", cells, marker), np.nan, cells)
    return cells


def _codes(graph: Graph, source: Input) -> str:
    """Only the texts that are no category's own meet the expressions."""
    codes = graph.lookup(source.column.name, source.exact, UNSEEN)
    rows = graph.op("Reshape", graph.op("NonZero", graph.op("Equal", codes, UNSEEN)), [-1])
    texts, found = graph.op("Gather", source.column.name, rows), graph.op("Gather", codes, rows)
    for patterns in _patterns(source):
        for group in _groups(patterns):
            # A text matches at most one pattern. Each expression tells one bit of its position in the group.
            position = graph.constant(0)
            for bit in range(len(group).bit_length()):
                members = "|".join(patterns[code] for at, code in enumerate(group, 1) if at >> bit & 1)
                blanks = f"{_one_of(BLANKS)}*"
                matches = graph.op("RegexFullMatch", texts, pattern=f"{blanks}(?:{members}){blanks}")
                position = graph.op("Add", position, graph.op("Where", matches, 1 << bit, 0))
            code = graph.op("Gather", [UNSEEN, *group], position)
            found = graph.op("Where", graph.op("Equal", found, UNSEEN), code, found)
    return graph.op("ScatterElements", codes, rows, found)


def _patterns(source: Input) -> Iterator[dict[int, str]]:
    """By code: for the exact texts that their loose key would not find, and then for the loose keys."""
    originals = defaultdict(list)
    for original, replacement in REPLACED.items():
        originals[replacement].append(original)

    def written(text: str) -> str:
        return "".join(_one_of([letter, *originals.get(letter, ())]) for letter in text)

    yield _by_code((code, written(text)) for text, code in source.only_exact().items() if len(text) <= _LONGEST_TEXT)
    for original, replacement in (source.folds | {chr(code): chr(code).lower() for code in range(65, 91)}).items():
        originals[replacement].append(original)

    def loosely(key: str) -> str:
        zeros, point = f"{written('0')}*", written(".")
        digits, exponent = form.groups() if (form := EXPONENT_FORM.fullmatch(key)) else (key, "")
        if not DECIMAL.fullmatch(digits):
            return f"{written(key)}{point}*"
        start = "" if exponent or digits.startswith("-") else zeros
        end = zeros if "." in digits else f"(?:{point}{zeros})?"
        return f"{start}{written(digits)}{end}{written(exponent)}{point}*"

    yield _by_code((code, loosely(key)) for key, code in source.loose.items() if len(key) <= _LONGEST_TEXT)


def _by_code(patterns: Iterable[tuple[int, str]]) -> dict[int, str]:
    lists = defaultdict(list)
    for code, pattern in patterns:
        lists[code].append(pattern)
    return {code: "|".join(own) for code, own in lists.items()}


def _one_of(texts: Iterable[str]) -> str:
    escaped = [
        "".join(each if each.isalnum() or each > "\x7f" else f"\\x{ord(each):02x}" for each in text) for text in texts
    ]
    return escaped[0] if len(escaped) == 1 else f"(?:{'|'.join(escaped)})"


def _groups(patterns: dict[int, str]) -> list[list[int]]:
    groups, room = list[list[int]](), 0
    for code, pattern in patterns.items():
        if room < len(pattern) or len(groups[-1]) == _MOST_CODES_IN_A_GROUP:
            groups.append([])
            room = _MOST_CHARACTERS_IN_A_GROUP
        groups[-1].append(code)
        room -= len(pattern)
    return groups
