import pytest

from gainwood.errors import InvalidTable, InvalidValue, TooLarge
from gainwood.tables.options import Limits
from tests.tables.support import contents, raw, read, typed

HEADER = """% A comment, with commas.
@RELATION 'flats for rent'

@attribute 'floor area'\tREAL
@attribute rooms integer [1,9]
@Attribute district{3, 1,2}
@attribute note string % Free text.
@attribute seen date "dd/MM/yyyy HH:mm"
@attribute let {no, 'yes, soon'}
@data
"""
FLATS = {
    "floor area": [1.234, 0],
    "rooms": [None, 2],
    "district": [1, 3],
    "note": ["it's {50%}", "7"],
    "seen": ["2024-02-01T09:30:00", None],
    "let": ["yes, soon", "no"],
}


@pytest.mark.parametrize(
    "rows",
    [
        "1.234,?,1,'it\\'s {50%}','01/02/2024 09:30','yes, soon'\n% Between rows.\n\n0,2,3,7,?,no\n",
        '1.234\t? 1, "it\'s {50%}" ,"01/02/2024 09:30", "yes, soon" % At the end.\r\n0,2,3,7,?,no,{1}',
        "{0 1.234, 1 ?, 2 1, 3 'it\\'s {50%}', 4 '01/02/2024 09:30', 5 'yes, soon'}\n{1 2,3 7,4 ?}\n",
    ],
    ids=["dense", "untidy", "sparse"],
)
def test_arff_is_read_with_its_declared_types(rows):
    result = typed(HEADER + rows)

    assert contents(result.table) == FLATS
    kinds = [column.type for column in result.table.columns]
    assert kinds == ["numeric", "numeric", "categorical", "categorical", "datetime", "categorical"]
    assert (result.reading.format, result.warnings) == ("arff", [])


SHORT = "@relation r\n@attribute n numeric\n@attribute c {a,b}\n@data\n"


def test_rows_of_unknowns_and_empty_sparse_rows_are_rows():
    assert read(SHORT + "?,?\n{}\n1,b\n?,?\n") == {"n": [None, 0, 1, None], "c": [None, "a", "b", None]}


def test_a_long_comment_may_come_first():
    assert read("% Much to say.\n" * 1000 + SHORT + "1,b\n") == {"n": [1], "c": ["b"]}


def test_a_date_is_iso_unless_declared_otherwise():
    assert read("@relation r\n@attribute d date\n@data\n2024-01-31T10:00:00\n") == {"d": ["2024-01-31T10:00:00"]}


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        (SHORT + "1,a\n2,z\n", InvalidValue, r"'c', row 1 \(line 6\) has 'z'.*one of 'a', 'b'"),
        (SHORT + "x,a\n", InvalidValue, r"'n', row 0 \(line 5\) has 'x'"),
        (SHORT + "1\n", InvalidTable, "Line 5 .* 1 value"),
        (SHORT + "1,'a\n", InvalidTable, "Line 5 .* quote"),
        (SHORT + "{2 a}\n", InvalidTable, "Line 5 .* below 2"),
        (SHORT + "1,a,{0.5}\n", InvalidTable, "Line 5 .* `weight`"),
        (SHORT.replace("numeric", "relational"), InvalidTable, "Line 2 .* 'relational'"),
        (SHORT.replace("@data", ""), InvalidTable, "@data"),
        (SHORT, InvalidTable, "no rows"),
    ],
)
def test_a_flaw_is_named_by_its_line(text, kind, message):
    with pytest.raises(kind, match=message):
        read(text)


def test_sparse_rows_count_by_the_cells_that_they_fill():
    text = "@relation r\n" + "".join(f"@attribute a{at} real\n" for at in range(1000)) + "@data\n" + "{}\n" * 100_000

    with pytest.raises(TooLarge, match="max_cells"):
        raw(text, Limits(max_cells=99_999_999))
    with pytest.raises(TooLarge, match="max_columns"):
        raw(text, Limits(max_columns=999))
