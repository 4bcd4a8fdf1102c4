"""Row n of a table to predict is row n of the file's data, whatever stands among the data."""

import pytest

from tests.tables.support import contents, raw, read, typed, warning_codes, xlsx

pytestmark = pytest.mark.usefixtures("_either_reader")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n,c\n1.5,a\n,\n3.5,b\n", [1.5, None, 3.5]),
        ('n,c\n1.5,a\n"",""\n , \n3.5,b\n', [1.5, None, None, 3.5]),
        ("n,c\n,\n1.5,a\n3.5,b\n", [None, 1.5, 3.5]),
        ("n\tc\r\n1.5\ta\r\n\t\r\n\r\n3.5\tb\r\n", [1.5, None, 3.5]),
        ('n,c\n1.5,"a\n\nb"\n,\n\n3.5,b\n', [1.5, None, 3.5]),
        (",n,c\n0,1.5,a\n,,\n2,3.5,b\n", [1.5, None, 3.5]),
        ("n,c\n1.5,a\nn,c\n3.5,b\n", [1.5, None, 3.5]),
        ("n,m\n-,-\n1.5,2\n3.5,2\n", [None, 1.5, 3.5]),
        ("n\n1.5\n\n\n3.5\n", [1.5, None, None, 3.5]),
        ("n\n\n1.5\n  \n3.5\n\n", [None, 1.5, None, 3.5]),
        ("c,n\na,1.5\nb,2\nSubtotal,3.5\nc,7\n", [1.5, 2, None, 7]),
        ("n,c\n1.5,a\n\n3.5,b\n,\n,\n", [1.5, 3.5]),
        ("n\r\r\n1.5\r\r\n3.5\r\r\n", [1.5, 3.5]),
    ],
)
def test_a_gap_among_the_data_keeps_its_place(text, expected):
    assert read(text, keep_places=True)["n"] == expected
    assert read(text)["n"] == [number for number in expected if number is not None]


def test_an_empty_row_of_a_sheet_keeps_its_place():
    assert read(xlsx(data=[["n", "c"], [1, "a"], [], [3, "b"]]), keep_places=True)["n"] == [1, None, 3]


def test_an_empty_first_row_keeps_its_place_without_a_header():
    assert read(",\n1,a\n", header_row=0, keep_places=True)["column_1"] == [None, 1]


def test_rows_after_a_gap_are_named_by_their_own_lines():
    table = raw("n,c\n1.5,a\n,\n\n3.5,b\n,\n")

    assert [table.where(row) for row in range(3)] == ["row 0 (line 2)", "row 1 (line 3)", "row 2 (line 5)"]
    assert [(each.code, each.detail.split(": ")[1][:6]) for each in table.warnings] == [
        ("skipped_rows", "line 4"),
        ("skipped_rows", "line 6"),
        ("empty_rows", "line 3"),
    ]
    assert table.warnings[-1].rows == [1]


def test_a_first_row_of_unknowns_is_no_row_of_units():
    assert read("c,n\n(none),unknown\na,1\nb,2\n", missing=["unknown"])["n"] == [None, 1, 2]


GROUPS = "region,n,y\nNorth,10,a\nNorth,20,b\n{},30,\nSouth,5,a\nSouth,7,b\n{},12,\n"


@pytest.mark.parametrize(
    "text",
    [
        GROUPS.format("Subtotal", "Subtotal"),
        GROUPS.format("Sub-total", "Sub-total") + "Total,42,\nAverage,10.5,\n",
        GROUPS.format("North Total", "South Total") + "Grand Total,42,\n",
        GROUPS.format("Summe North", "Summe South"),
        GROUPS.format("Total", "Total"),
        GROUPS.format("小计", "小计") + "合计,42,\n",
        GROUPS.format("Subtotal", "Subtotal").replace(",\n", ",all\n"),
        GROUPS.format("Subtotal", "Subtotal").replace("30", "").replace("12", ""),
    ],
)
def test_subtotals_are_not_trained_on(text):
    result = typed(text)

    assert contents(result.table) == {"region": ["North"] * 2 + ["South"] * 2, "n": [10, 20, 5, 7], "y": list("abab")}
    assert any("lines 4, 7" in warning.detail or "line 4" in warning.detail for warning in result.warnings)


def test_subtotals_of_subtotals_go_too():
    text = "a,b,n\nx,p,1\nx,p,2\nx,p Total,3\nx,q,4\nx,q Total,4\nx Total,,7\ny,p,9\n"

    assert read(text)["n"] == [1, 2, 4, 9]


@pytest.mark.parametrize(
    "text",
    [
        "loss,n,paid\nPartial,1,yes\nMinor,0,no\nTotal,1,yes\nMinor,2,no\n",
        "loss,n\nPartial,1\nMinor,0\nTotal,1\nMinor,2\n",
        "loss,n,m\nPartial,1,\nMinor,0,\nTotal,1,\nMinor,2,3\nTotal,9,4\nMinor,2,3\n",
        "firm,n,y\nShell,1,\nTotal Energies,5,\nBP,2,a\n",
    ],
)
def test_a_category_that_is_named_like_a_total_is_data(text):
    result = typed(text)

    assert (result.table.n_rows, result.warnings) == (text.count("\n") - 1, [])


def test_a_subtotal_that_sums_nothing_is_kept_with_a_warning():
    result = typed("c,n\na,1\nSubtotal,5\nb,2\n")

    assert (result.table.n_rows, warning_codes(result), result.warnings[0].rows) == (3, ["possible_totals"], [1])
