"""Rows that are left out, and rows that only look as if they should be, in small files and in large ones."""

from unittest import mock

import pytest

from gainwood.errors import InvalidTable
from gainwood.tables.formats import csv as csv_format
from gainwood.tables.layout.header import ROWS_SURVEYED
from tests.tables.support import contents, raw, read, typed, warning_codes

N_ROWS = 4000
ROWS = [f"r{row},{row}.5,{'ab'[row % 2]}\n" for row in range(N_ROWS)]
HEADER, HALF, SUM = "name,amount,class\n", N_ROWS // 2, N_ROWS**2 / 2


def large(*, within="", after=""):
    return HEADER + "".join(ROWS[:HALF]) + within + "".join(ROWS[HALF:]) + after


LARGE_FILES = {
    "a blank line under the header": (HEADER + "\n" + "".join(ROWS), 1, N_ROWS + 2),
    "empty rows": (large(within="\n,,\n"), 2, N_ROWS + 3),
    "a blank line after each row": (HEADER + "\n".join(ROWS), N_ROWS - 1, 2 * N_ROWS),
    "joined files": (large(within=HEADER), 1, N_ROWS + 2),
    "subtotals": (large(within=f"Subtotal,{HALF**2 / 2},\n"), 1, N_ROWS + 2),
    "totals": (large(after=f"Total,{SUM},\n"), 1, N_ROWS + 1),
    "a mean above the totals": (large(after=f"Mean,{HALF},\nTotal,{SUM},\n"), 2, N_ROWS + 1),
    "totals and notes": (large(after=f"Total,{SUM},\n\nSource: a survey\n"), 2, N_ROWS + 1),
    "a line end in the header": (large().replace("name", '"name\n"'), 0, N_ROWS + 2),
    "line ends in cells": (large().replace(",a\n", ',"a\r\n"\n'), 0, N_ROWS + HALF + 1),
}


@pytest.mark.parametrize("name", LARGE_FILES)
def test_a_large_file_with_flaws_is_still_read_in_bulk(name):
    text, n_skipped, last_line = LARGE_FILES[name]

    with mock.patch.object(csv_format, "Row", wraps=csv_format.Row) as made_row:
        table = raw(text, keep_places=False)

    assert made_row.call_count < 3 * ROWS_SURVEYED
    assert (table.reading.skipped_rows, table.lines[-1]) == (n_skipped, last_line)
    assert read(text) == {
        "name": [f"r{row}" for row in range(N_ROWS)],
        "amount": [row + 0.5 for row in range(N_ROWS)],
        "class": ["a", "b"] * HALF,
    }


def test_a_row_of_unknowns_in_a_large_file_is_no_empty_row():
    assert raw(large(within=",NA,\n\n")).n_rows == N_ROWS + 1


def test_a_stray_quote_in_a_large_file_swallows_no_rows():
    with pytest.raises(InvalidTable, match=f"quote on line {HALF + 2}"):
        raw(large(within='x,1.5,"a\ny,2.5,b\nz,3.5,"a\n'))


@pytest.mark.parametrize(
    "ending", ["Total,30,\n", "Total,30,all\n", "Total,30,\nAverage,15,\n", "Subtotal,30,\nTotal,30,\n", "Total,,\n"]
)
def test_totals_go_with_their_statistics(ending):
    assert read("name,n,y\nAnn,10,a\nMax,20,b\n" + ending) == {"name": ["Ann", "Max"], "n": [10, 20], "y": ["a", "b"]}


def test_a_row_with_a_class_is_data_though_it_happens_to_sum_a_column():
    result = typed("loss,injured,paid\nPartial,1,yes\nMinor,0,no\nTotal,1,yes\n")

    assert contents(result.table)["loss"] == ["Partial", "Minor", "Total"]
    assert warning_codes(result) == ["possible_totals"]


def test_a_first_row_with_an_interval_and_a_dash_is_data():
    assert read("age,n\n(0-10],-\n(10-20],1\n(20-30],2\n") == {
        "age": ["(0-10]", "(10-20]", "(20-30]"],
        "n": [None, 1, 2],
    }


@pytest.mark.parametrize("units", [",-", "(name),[kg]", ",kg"])
def test_units_are_left_out(units):
    assert read(f"age,n\n{units}\nold,1\nyoung,2\n") == {"age": ["old", "young"], "n": [1, 2]}
