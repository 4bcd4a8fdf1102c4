import json
import math
from datetime import date

import numpy as np
import pytest

from gainwood.errors import AbsentColumn, AmbiguousTable, InvalidTable, InvalidValue, TooLarge
from gainwood.tables.encode.encoder import Encoder, parse_cell
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.spec import MISSING, UNSEEN
from tests.tables.support import arrow, contents, parquet, raw, rows_of, typed

NO_OPTIONS = ReadOptions()


def encoder_of(source, required=None, **options):
    columns = typed(source, **options).table.columns
    return Encoder(columns, [column.name for column in columns] if required is None else required)


def encoded(encoder, source, allow_absent=False, **options):
    if isinstance(source, list):
        return contents(encoder.encode_rows(source, None, ReadOptions(**options), allow_absent=allow_absent))
    return contents(encoder.encode(raw(source, **options), ReadOptions(**options), allow_absent=allow_absent))


@pytest.fixture
def encoder():
    return encoder_of("z,a,colour\n1,5,red\n2,6,blue\n", required=["z"])


def test_columns_match_by_name_in_any_order_and_case(encoder):
    expected = {"z": [1, 2], "a": [5, None], "colour": ["red", "<unseen>"]}

    assert encoded(encoder, [{"colour": "red", "a": 5, "z": 1, "extra": {}}, {"z": 2, "colour": "green"}]) == expected
    assert encoded(encoder, [{"Z": 1, "a": 5, "COLOUR": " RED "}, {"z ": 2, "colour": "green"}]) == expected
    assert encoded(encoder, "Colour;extra;A;z\nRed;;5;1\ngreen;x;;2\n") == expected


def test_a_later_row_may_have_a_column_that_the_first_lacks(encoder):
    assert encoded(encoder, [{"z": 1, "id": 7}, {"z": 2, "a": 5}])["a"] == [None, 5]


def test_a_misspelt_key_is_refused_unless_allowed(encoder):
    rows = [{"z": 1, "a": 5}, {"zz": 2, "a": 5}]

    with pytest.raises(AbsentColumn, match=r"Row 1 lacks the column 'z'.*'zz'.*`allow_absent`") as refusal:
        encoded(encoder, rows)
    with pytest.raises(AbsentColumn, match=r"lacks the column 'z'.*It also lacks 'a', 'colour'"):
        Encoder(encoder.columns, [column.name for column in encoder.columns]).encode_rows([{"q": 1}], None, NO_OPTIONS)
    with pytest.raises(AbsentColumn, match="The table lacks the column 'z'"):
        encoded(encoder, "a\n5\n")

    assert refusal.value.facts == {"column": "z", "row": 1}
    assert encoded(encoder, rows, allow_absent=True)["z"] == [1, None]
    assert encoded(encoder, [{"z": None}]) == {"z": [None], "a": [None], "colour": [None]}


@pytest.mark.parametrize("value", ["damp", True, [1], math.inf, 10**400, "5%"], ids=lambda value: str(value)[:9])
@pytest.mark.parametrize("n_rows", [1, 3])
def test_what_is_no_number_is_refused_even_where_the_tree_does_not_look(encoder, value, n_rows):
    rows = [{"z": 1, "a": 5}] * (n_rows - 1) + [{"z": 1, "a": value}]

    with pytest.raises((InvalidValue, AmbiguousTable)) as refusal:
        encoded(encoder, rows)

    assert refusal.value.facts == {"column": "a", "row": n_rows - 1}


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        ([[1]], None),
        ([{"z": 1}], ["z"]),
        ([[1], [1, 2]], ["z"]),
        ([[1, 2]], ["z", "z"]),
        ([{"z": 1}, "z"], None),
        (["1"], ["z"]),
        ([[1]], "z"),
        ({0: {"z": 1}}, None),
    ],
)
def test_rows_of_the_wrong_shape_are_refused(encoder, rows, columns):
    with pytest.raises(InvalidTable):
        encoder.encode_rows(rows, columns, NO_OPTIONS)


def test_no_rows_give_an_empty_table(encoder):
    assert encoded(encoder, []) == encoded(encoder, "z\n") == {"z": [], "a": [], "colour": []}


@pytest.mark.parametrize("n_rows", [1, 3])
def test_tables_are_laid_out_for_the_kernels(encoder, n_rows):
    rows = [{"z": 1, "a": 2, "colour": "red"}] * n_rows

    for table in (
        encoder.encode_rows(rows, None, NO_OPTIONS),
        encoder.encode(raw(arrow({"z": [1.0] * n_rows})), NO_OPTIONS),
    ):
        assert (table.numbers.dtype, table.codes.dtype) == (np.float64, np.int32)
        assert all(block.flags.c_contiguous and block.flags.writeable for block in (table.numbers, table.codes))


def test_absent_columns_count_towards_the_limit(encoder):
    with pytest.raises(TooLarge):
        Encoder(encoder.columns, [], Limits(max_cells=10)).encode_rows([{"z": 1}] * 4, None, NO_OPTIONS)


@pytest.mark.parametrize(
    ("trained", "sent", "text", "expected"),
    [
        ("x\n1\n2\nX\n", 1, "1", "1"),
        ("x\n1\n2\nX\n", 1.0, "1.0", "1"),
        ("x\ntrue\nfalse\n", True, "TRUE", "true"),
        (rows_of(x=[True, False]), True, "True", True),
        (rows_of(x=[True, False]), 1, "1", True),
        ("x\n007\n7\n", 7, "7", "7"),
        ("x\n007\n008\n", 7, "7", "007"),
        ("x\n007\n07\n", 7, "7", "<unseen>"),
        ("x\nlow\nlow.\n", "low.", "low.", "low."),
        ("x\nm\nf\n", False, "false", "<unseen>"),
        ("x\nn\ny\nw\ng\n", True, "t", "<unseen>"),
        ("x\nyes\nno\nunknown\nrefused\n", False, "f", "no"),
        ("x\nY\n?\n", True, "yes", "Y"),
        ("x\nY\n?\n", False, "no", "<unseen>"),
        ("x\nNone\nSome\n", "None", "None", "None"),
        ("x\nAa\naa\n", "AA", "AA", "<unseen>"),
        ("x\nAa\naa\n", "aa", "aa", "aa"),
        ("x\nNA\nDE\n", "NA", "NA", "NA"),
        ("x\nNA\nDE\n", "?", "?", None),
        ("x\n1\n2\n", "NA", "NA", None),
        ("x\n1\n2\n", 2.50000001, "2.50000001", 2.50000001),
        ("x\n5%\n7%\n", 0.06, "6%", 0.06),
        ("x,y\n,a\n", "anything", "anything", None),
        ("x\n2024-01-01\n", date(2024, 1, 31), "31/01/2024", "2024-01-31"),
    ],
)
def test_a_value_means_the_same_in_every_format(trained, sent, text, expected):
    encoder = encoder_of(trained, required=["x"])
    as_json = json.dumps([{"x": sent}], default=str)

    for source in (json.loads(as_json), as_json, parquet({"x": [sent]}), arrow({"x": [text]}), f"x\n{text}\n"):
        assert encoded(encoder, source)["x"] == [expected]


def test_json_types_that_training_kept_apart_stay_apart():
    encoder = encoder_of(rows_of(x=[True, 1, "1"]))

    assert encoder.encode_rows([["1"], [1], [True], [1.0]], ["x"], NO_OPTIONS).codes.tolist() == [[2, 1, 0, 1]]


def test_the_stored_columns_settle_numbers_and_dates():
    german = encoder_of("price;count;day\n1,5;3;31/01/2024\n")
    american = encoder_of("price,count,day\n1.5,3,01/31/2024\n")
    row = {"price": "1,234", "count": "1.234", "day": "01/02/2024"}

    assert encoded(german, [row]) == {"price": [1.234], "count": [1234], "day": ["2024-02-01"]}
    assert encoded(american, [row]) == {"price": [1234], "count": [1.234], "day": ["2024-01-02"]}
    assert encoded(american, [row], decimal=",", date_format="%d/%m/%Y") == encoded(german, [row])


def test_a_batch_that_contradicts_the_stored_columns_is_refused():
    american, iso = encoder_of("x,day\n1.5,01/31/2024\n", []), encoder_of("day\n2024-01-31\n")

    assert encoded(american, [{"x": "2,5"}])["x"] == [2.5]
    with pytest.raises(AmbiguousTable, match=r"row 1 .*`decimal`"):
        encoded(american, [{"x": "2,5"}, {"x": "1,234"}])
    with pytest.raises(InvalidValue, match="month first"):
        encoded(american, [{"day": "31/01/2024"}])
    with pytest.raises(AmbiguousTable, match=r"row 1 .*`date_format`"):
        encoded(iso, [{"day": "31/01/2024"}, {"day": "01/02/2024"}])
    with pytest.raises(InvalidValue, match=r"column is in \$"):
        encoded(encoder_of("x\n$5\n"), [{"x": "€5"}])


@pytest.mark.parametrize("n_rows", [1, 5000])
def test_thousands_points_beside_decimal_commas_are_not_taken_for_fractions(n_rows):
    american, german_file = encoder_of("price,count\n1.5,3\n"), "price;count\n" + "2,5;1.234\n" * n_rows

    with pytest.raises(AmbiguousTable, match=r"column 'count', row 0 .*`decimal`"):
        encoded(american, german_file)
    assert encoded(american, german_file, decimal=",") == {"price": [2.5] * n_rows, "count": [1234] * n_rows}


def test_missing_markers_carry_over_from_training():
    encoder = encoder_of("x,c\n1,a\n-999,none\n", missing=["-999", "none"])
    nothing = {"x": [None], "c": [None]}

    assert encoded(encoder, [{"x": -999, "c": "none"}]) == nothing
    assert encoded(encoder, parquet({"x": [-999.0], "c": [-999]})) == nothing
    assert encoded(encoder, [{"x": 1, "c": "a"}], missing=[1, "a"]) == nothing


def test_parse_cell(encoder):
    z, _, colour = encoder.columns

    assert parse_cell(z, "1,234.5") == 1234.5
    assert math.isnan(parse_cell(z, None))
    assert [parse_cell(colour, value) for value in ("Red", "green", None)] == [1, UNSEEN, MISSING]
    with pytest.raises(InvalidValue, match="'z' was given 'damp'"):
        parse_cell(z, "damp")


@pytest.mark.parametrize("source", ["rate\n12\n", parquet({"rate": [12.0]}), '[{"rate": 12}]'], ids=range(3))
def test_a_percentage_that_lost_its_sign_is_refused(source):
    encoder = encoder_of("rate\n12%\n150%\n")

    assert encoded(encoder, "rate\n0.12\n1.5\n900%\n") == {"rate": [0.12, 1.5, 9]}
    with pytest.raises(AmbiguousTable, match="training had percentages"):
        encoded(encoder, source)
