"""Long JSON is decoded in batches. Wherever they are cut, the table is the one that the standard library finds."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gainwood.errors import InvalidTable
from gainwood.tables.formats import json_batches
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.read import read_file

TRAPS = ["],[", '"},{"', "}\n{", '\\",', ",", "NaN", "é", ""]
CELLS = st.sampled_from([*TRAPS, 0, 1, -7, 40_000, 2**70, 0.5, True, False, None, float("nan"), [[1], [2]], {"a": {}}])
ROWS = st.lists(st.fixed_dictionaries({"a": CELLS}, optional={"b": CELLS, "c": CELLS}), min_size=2, max_size=12)


def read(text, batch_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_batches, "BATCH_BYTES", batch_bytes)
        patch.setattr(json_batches, "_LONG_COLUMN", 1)
        return read_file(text.encode(), ReadOptions(encoding="utf-8"), Limits())


def forms_of(rows, indent):
    names = list({name: None for row in rows for name in row})
    arrays = [[row.get(name) for name in names] for row in rows]
    documents = [rows, {"note": "x", "rows": rows}, {"data": arrays, "columns": names}]
    if not isinstance(rows[0]["a"], dict):  # A lone array of objects is rows.
        documents.append({name: [row.get(name) for row in rows] for name in names})
    return [*(json.dumps(document, indent=indent) for document in documents), "\r\n".join(map(json.dumps, rows)) + "\n"]


@given(ROWS, st.sampled_from([None, 1]), st.integers(1, 80))
def test_the_cells_are_the_same_wherever_the_batches_are_cut(rows, indent, batch_bytes):
    plain = json.loads(json.dumps(rows), parse_constant=lambda _: None)
    expected = {name: [row.get(name) for row in plain] for row in plain for name in row}

    for text in forms_of(rows, indent):
        table = read(text, batch_bytes)
        columns = {name: table.column(name) for name in table.names}
        cells = {name: each if isinstance(each, list) else each.to_pylist() for name, each in columns.items()}

        assert repr(cells) == repr(expected)  # Which tells True from 1.


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ('{"columns": ["a"], "rows": [' + "[1]," * 50 + "[1, 2]]}", {"row": 50}),
        ("[" + '{"a": 1},' * 50 + "7]", {"row": 50}),
        ("[" + '{"a": 1},\n' * 50 + '{"a" 1},\n{"a": 1}]', {"line": 51}),
        ("\n\n" + '{"a": 1}\n' * 50 + '{"a" 1}\n' + '{"a": 1}\n' * 50, {"line": 53}),
        ('{"a": NaN}\n' * 50 + '{"a" 1}\n' + '{"a": 1}\n' * 50, {"line": 51}),
        ("[" + '{"a": 1},' * 50 + '{"a": 1e999}]', {"line": 1}),
        ('{"note": 1e999, "rows": [' + '{"a": 1},' * 50 + '{"a": 1}]}', {"line": 1}),
    ],
)
@pytest.mark.parametrize("batch_bytes", [20, 10_000])
def test_a_fault_in_a_later_batch_is_placed_in_the_whole_table(text, facts, batch_bytes):
    with pytest.raises(InvalidTable) as refusal:
        read(text, batch_bytes)

    assert refusal.value.facts == facts
