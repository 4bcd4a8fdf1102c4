"""A stored table reads as the same rows sent with a request would."""

import re

import numpy as np
import pytest

from gainwood.errors import AbsentColumn, AmbiguousTable, InvalidValue
from gainwood.tables.encode.stored import recode, with_spellings
from gainwood.tables.options import ReadOptions
from gainwood.tables.spec import MISSING, UNSEEN
from gainwood.tables.table import pack_table, unpack_table
from tests.support.trees import table_of
from tests.tables.support import contents, raw, typed

COLUMNS = table_of({"size": [1.5, 2, 3], "colour": ["blue", "green", "red"], "code": ["1", "2", "X"]}).columns


def recoded(cells, required=(), **options):
    table = recode(table_of(cells, **options), COLUMNS, required)
    return [table.cells(index).tolist() for index in range(3)]


def test_columns_and_categories_match_by_name_and_not_by_place():
    size, colour, _ = recoded({"extra": [0] * 4, "Colour": ["red", "amber", None, "BLUE"], "size": [4, 5, 6, None]})

    np.testing.assert_array_equal(size, [4, 5, 6, np.nan])
    assert colour == [2, UNSEEN, MISSING, 0]


def test_the_trees_types_decide():
    size, _, code = recoded({"size": ["7", "0.5"], "code": [2, 1]}, categorical=["size"])

    assert (size, code) == ([7, 0.5], [1, 0])


def test_a_word_in_a_numeric_column_is_refused_with_its_row():
    with pytest.raises(InvalidValue, match=r"'size'.*row 1.*'big'"):
        recoded({"size": ["7", "big"]}, categorical=["size"])


def test_an_absent_column_is_missing_only_if_it_is_not_needed_or_that_is_allowed():
    table = table_of({"color": ["red"]})

    assert recode(table, COLUMNS, ["colour"], allow_absent=True).cells(1).tolist() == [MISSING]
    assert np.isnan(recode(table, COLUMNS, []).cells(0)).all()
    with pytest.raises(AbsentColumn, match=r"'colour'.*Did you mean 'color'"):
        recode(table, COLUMNS, ["colour"])


def stored(text, **options):
    """As `POST /datasets` stores a file, and as it is loaded again."""
    table = with_spellings(typed(text, **options).table, raw(text, **options), ReadOptions(**options))
    return unpack_table(b"".join(pack_table(table)))


def through(training, table):
    return contents(recode(table, typed(training).table.columns, ()))["x"]


COMMAS, POINTS, DAYS_FIRST = "x;y\n0,5;a\n", "x,y\n0.5,a\n", "x\n31/01/2024\n"


@pytest.mark.parametrize(
    ("training", "file", "example"),
    [
        (COMMAS, "x\n" + "".join(f"{number}\n" for number in range(2000)) + "2.000\n", "'2.000' is 2 in"),
        (POINTS, "x;y\n2,5;a\n1,250;b\n", "'1,250' is 1.25 in"),
        (DAYS_FIRST, "x\n01/31/2024\n01/02/2024\n", "'01/02/2024' is 2024-01-02 in"),
        ("x\n1.1\n1.10\nnone\nother\n", "x\n1.10\n", "'1.10' is 1.1 in"),
        ("x\nNA\nDE\n7\n", "x\n7\nNA\n", "'NA' is missing in"),
        ("x\n$5\nfree\ngift\n", "x\n$5.00\n", "'$5.00' is 5 in"),
    ],
    ids=range(6),
)
def test_text_that_the_tree_would_have_read_otherwise_is_refused(training, file, example):
    with pytest.raises(AmbiguousTable, match=re.escape(example)):
        through(training, stored(file))


def test_another_convention_is_no_obstacle_where_no_cell_depends_on_it_or_an_option_settled_it():
    assert through(COMMAS, stored("x\n2.5\n1500\n0.125\n")) == [2.5, 1500, 0.125]
    assert through(COMMAS, stored("x\n1.500\n", decimal=".")) == [1.5]
    assert through(DAYS_FIRST, stored("x\n01/02/2024\n", date_format="%m/%d/%Y")) == ["2024-01-02"]


def test_a_dataset_without_spellings_is_judged_by_its_spec():
    assert through(COMMAS, typed("x\n5\n").table) == [5]
    with pytest.raises(AmbiguousTable, match="decimal mark"):
        through(COMMAS, typed("x\n1.500\n").table)
    with pytest.raises(AmbiguousTable, match="month first"):
        through(DAYS_FIRST, typed("x\n01/31/2024\n").table)


def test_a_name_in_another_case_does_not_stand_for_two_columns():
    with pytest.raises(AbsentColumn, match="'X'"):
        recode(table_of({"x": [1]}), table_of({"x": [1], "X": [2]}).columns, ["x", "X"])
