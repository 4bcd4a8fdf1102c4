"""A stored table reads as the same rows sent with a request would."""

import numpy as np
import pytest

from gainwood.errors import AbsentColumn, InvalidValue
from gainwood.tables.encode.stored import recode
from gainwood.tables.spec import MISSING, UNSEEN
from tests.support.trees import table_of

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
