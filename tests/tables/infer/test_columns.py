import sys

import pytest

from gainwood.errors import AmbiguousTable, InvalidOption, InvalidValue, UnknownColumn
from gainwood.tables.infer.columns import ColumnSummary, ValueCount, summarize
from gainwood.tables.table import pack_table, unpack_table
from tests.tables.support import as_trained, column_of, contents, parquet, read, rows_of, typed, warning_codes


def with_types(values):
    return [(type(value), value) for value in values]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e-9", "+2", "-.5", "3.", " 4 ", "1.234E+3"], [1e-9, 2, -0.5, 3, 4, 1234]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "0,125"], [1234.5, 1234, 0.125]),
        (["1\u00a0234,5", "1'234", "1 000"], [1234.5, 1234, 1000]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["950", "1,200", "12,345"], [950, 1200, 12345]),
        (["$1,234", "-$5", "($7)", "$(8)"], [1234, -5, -7, -8]),
        (["12,50 €", "€3"], [12.5, 3]),
        (["7%", "12.5 %", "0"], [0.07, 0.125, 0]),
        (["(4)", "5-", "−6", "１２"], [-4, -5, -6, 12]),
        (["1", "NA", "n/a", "NaN", "#N/A", "-", "?", "", "null"], [1, *[None] * 8]),
        (["05", "1.5"], [5, 1.5]),
        (["20270103", "20270104"], [20270103, 20270104]),
        (["1.7976931348623157e308", "5e-324", "1.0000000000000002"], [sys.float_info.max, 5e-324, 1 + 2**-52]),
        (["2024-01-31", "2024/2/1", "2024年2月2日", "N/A"], ["2024-01-31", "2024-02-01", "2024-02-02", None]),
        (["31/01/2024", "01/02/24"], ["2024-01-31", "2024-02-01"]),
        (["1/31/2024 2:05 PM", "1/2/1999 12:00 am"], ["2024-01-31T14:05:00", "1999-01-02"]),
        (["01.02.2024", "03.04.2024"], ["2024-02-01", "2024-04-03"]),
        (["31 Jan 2024", "Feb 1st, 2024", "02-SEP-24"], ["2024-01-31", "2024-02-01", "2024-09-02"]),
        (
            ["2024-01-31T01:00:00.25+02:00", "Wed, 31 Jan 2024 10:00:00 GMT"],
            ["2024-01-30T23:00:00.250000", "2024-01-31T10:00:00"],
        ),
        (["2024-01", "2024-12"], ["2024-01-01", "2024-12-01"]),
        (["9:30", "2:15:07 pm"], ["09:30:00", "14:15:07"]),
    ],
)
def test_numbers_and_dates_as_people_write_them(cells, expected):
    assert column_of(*cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "07", "7"],
        ["1", "2", "X"],
        ["2", "3", "4", "5more"],
        ["200", "404", "ERR"] * 2,
        ["NA", "DE", "None", "inf"],
        ["10-14", "0-4", "5-9"],
        ["2010-11", "2011-12", "2012-13"],
        ["1.2.10", "1.3.11"],
        ["Aa", "aa"],
        ["$", "$$"],
    ],
)
def test_codes_and_words_are_categories(cells):
    assert column_of(*cells) == cells


def test_na_is_a_country():
    column = typed("country,y\nNA,a\nDE,b\n,c\n").table.columns[0]

    assert (column.categories, column.missing_count) == (("DE", "NA"), 1)


def test_a_no_break_space_is_a_space():
    assert column_of("New York", "New\u00a0York") == ["New York", "New York"]


def test_punctuation_is_kept():
    text = '"R&D ""tier""",y\n"Cork, IE",a\nO\'Neil,b\n<5,c\n'

    assert read(text)['R&D "tier"'] == ["Cork, IE", "O'Neil", "<5"]


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        (
            ["25", "31", "abc", "47"],
            InvalidValue,
            r"'x' holds mostly numbers, but row 2 \(line 4\) has 'abc'.*`missing`",
        ),
        ([*map(str, range(30)), *["unknown"] * 30], InvalidValue, "row 30 .* and 25 more rows"),
        (["2024-01-01", "2024-02-30", "2024-03-01"], InvalidValue, "mostly dates, but row 1"),
        (["1", "-inf"], InvalidValue, "row 1 .* not finite"),
        (["1", "1e999"], InvalidValue, "not finite"),
        (["1.5", "2.5", "3,5"], InvalidValue, "row 2 .* decimal mark"),
        (["$1", "€2"], InvalidValue, "one unit"),
        (["5%", "7"], InvalidValue, "percentages"),
        (["13/01/2024", "14/01/2024", "01/13/2024"], InvalidValue, "row 2 .* day first"),
        (["1,234", "5,678"], AmbiguousTable, "row 0 .*`decimal`"),
        (["01/01/2024", "01/02/2024"], AmbiguousTable, "row 1 .*`date_format`"),
    ],
)
def test_a_doubtful_column_is_refused_with_its_cell(cells, kind, message):
    with pytest.raises(kind, match=message) as refusal:
        column_of(*cells)

    assert refusal.value.facts["column"] == "x"


def test_options_settle_what_is_ambiguous():
    assert column_of("1,234", decimal=",") == [1.234]
    assert column_of("1,234", decimal=".") == [1234]
    assert column_of("01/02/2024", date_format="%m/%d/%Y") == ["2024-01-02"]
    assert column_of("01/02/2024 10:00", date_format="%d/%m/%Y") == ["2024-02-01T10:00:00"]
    assert column_of("20240131", date_format="%Y%m%d") == ["2024-01-31"]
    assert column_of("25", "31", "abc", "-999.0", missing=["abc", -999]) == [25, 31, None, None]
    assert column_of("NA", "DE", missing=["NA"]) == [None, "DE"]
    assert column_of("007", "8", numeric=["x"]) == [7, 8]
    assert column_of("25", "31", "abc", categorical=["X "]) == ["25", "31", "abc"]


def test_other_columns_settle_what_is_ambiguous():
    assert read("a;b\n1.234;0,5\n") == {"a": [1234], "b": [0.5]}
    assert read("a;b\n1.234;0.5\n") == {"a": [1.234], "b": [0.5]}
    assert read("a,b\n01/02/2024,01/31/2024\n")["a"] == ["2024-01-02"]
    for text in ("a;b\n1.234;x\n", 'a,b\n1.234,"1,2"\n'):
        with pytest.raises(AmbiguousTable):
            read(text)


def test_a_decimal_comma_beside_decimal_points_is_pointed_out():
    assert warning_codes(typed('a,b\n0.5,"1,2"\n')) == ["mixed_decimal_marks"]


def test_options_that_name_columns_are_checked():
    with pytest.raises(UnknownColumn, match="Did you mean 'colour'"):
        read("colour\nred\n", categorical=["color"])
    with pytest.raises(InvalidOption, match="`categorical` and in `numeric`"):
        read("x\n1\n", categorical=["x"], numeric=["x"])
    with pytest.raises(InvalidValue, match="listed in `numeric`, but row 1"):
        column_of("1", "X", numeric=["x"])


@pytest.mark.parametrize(
    "write", [lambda x: rows_of(x=x), lambda x: parquet({"x": x}), lambda x: f"x\n{x[0]}\n{x[1]}\n"]
)
def test_integers_beyond_a_float_are_never_merged(write):
    source = write([2**53, 2**53 + 1])

    result = typed(source)

    assert contents(result.table) == {"x": [2**53, 2**53 + 1]}
    assert [(warning.code, warning.column) for warning in result.warnings] == [("large_integers", "x")]
    with pytest.raises(InvalidValue, match="column 'x', row 1"):
        typed(source, numeric=["x"])


@pytest.mark.parametrize(
    "labels", [[False, True], ["01", "1"], ["1", "2"], [10, 20], [True, 1, "1"], [True, "true"], [1, "1"], [10**30, 2]]
)
def test_json_labels_come_back_as_sent_after_storing(labels):
    table = typed(rows_of(y=labels), target="y").table

    stored = contents(unpack_table(b"".join(pack_table(table))))["y"]

    assert with_types(stored) == with_types([str(label) if label == 10**30 else label for label in labels])


def test_numbers_in_json_strings_are_numbers_that_remember_their_quotes():
    table = typed(rows_of(x=["1", "2.5"], mixed=["1", 2], y=["1.5", "2"]), target="y").table

    assert contents(table) == {"x": [1, 2.5], "mixed": [1, 2], "y": [1.5, 2]}
    assert [column.class_label(1.0) for column in table.columns] == ["1", 1, "1"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["10", "2", "2.0", "0.5"], [10, 2, 2, 0.5]), (["1.1", "1.10"], ["1.1", "1.10"]), (["true", "1"], ["true", "1"])],
)
def test_csv_labels_are_numbers_only_if_all_are(cells, expected):
    assert with_types(column_of(*cells, categorical=["x"])) == with_types(expected)


def test_only_truth_words_merge_across_case():
    result = typed(rows_of(a=["Yes", "YES", "Yes", "no"], b=[True, "TRUE", True, False], c=["Aa", "aa", "b", "b"]))

    assert contents(result.table) == {
        "a": ["Yes", "Yes", "Yes", "no"],
        "b": [True, True, True, False],
        "c": ["Aa", "aa", "b", "b"],
    }
    assert warning_codes(result) == ["similar_spellings"]
    assert "'Aa', 'aa'" in result.warnings[0].detail


def test_a_rare_word_among_few_numbers_is_pointed_out():
    result = typed("x,y\n" + "1,a\n2,b\n" * 20 + "oops,a\n")

    assert [(warning.code, warning.rows) for warning in result.warnings] == [("numbers_as_categories", [40])]


def test_an_id_column_and_an_empty_column():
    ids, empty = typed("id,empty\n" + "".join(f"u{row},\n" for row in range(5000))).table.columns

    assert (ids.type, ids.distinct_count) == ("categorical", 5000)
    assert (empty.type, empty.missing_count) == ("numeric", 5000)


def test_the_summary_is_as_users_read_it():
    table = typed("n,day,colour,huge\n1,2024-01-01,red,1e308\n2,2024-01-03,blue,1.5e308\n,2024-01-05,red,\n").table

    assert summarize(table) == [
        ColumnSummary("n", "numeric", 1, 2, 1, 2, 1.5),
        ColumnSummary("day", "datetime", 0, 3, "2024-01-01", "2024-01-05", "2024-01-03"),
        ColumnSummary("colour", "categorical", 0, 2, commonest=[ValueCount("red", 2), ValueCount("blue", 1)]),
        ColumnSummary("huge", "numeric", 1, 2, 1e308, 1.5e308, 1.25e308),
    ]


def test_the_summary_is_bounded():
    (summary,) = summarize(typed(rows_of(x=["x" * 5000 + str(row) for row in range(50)])).table)

    assert len(repr(summary)) < 2000


@pytest.mark.parametrize(("late", "count", "whole"), [(-7, 4, True), (0.5, 4, False), (1e15, 4, True), (None, 3, True)])
def test_a_long_column_is_profiled_by_all_of_its_rows(late, count, whole):
    (column,) = typed(parquet({"x": [0.0, 1.0, 2.0] * 10_000 + [late]})).table.columns

    assert (column.distinct_count, column.whole, column.missing_count) == (count, whole, late is None)
    assert (column.minimum, column.maximum) == (min(0, late or 0), max(2, late or 0))


def test_amounts_padded_with_zeros_are_codes_with_a_warning_that_names_numeric():
    result = typed("x\n0025\n0300\n4000\n")

    assert result.table.columns[0].categories == ("0025", "0300", "4000")
    assert warning_codes(result) == ["leading_zeros"]
    assert "`numeric`" in result.warnings[0].detail
    assert typed("x\n0025\n0300\n4000\n", categorical=["x"]).warnings == []


def test_one_stray_zero_does_not_make_codes_of_ages():
    result = typed("x\n" + "".join(f"{age}\n" for age in range(18, 90)) + "09\n")

    assert (result.table.columns[0].minimum, result.warnings[0].rows) == (9, [72])


def test_one_zero_among_codes_of_a_fixed_length_keeps_them_codes():
    assert column_of(*range(90_001, 90_060), "02134")[-1] == "02134"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234,50 €", " -   € ", "-   12,25 € "], [1234.5, 0, -12.25]),
        ([" $1,234.50 ", " $-   ", " $ -   ", " $    12.25 ", " $   (3.00)"], [1234.5, 0, 0, 12.25, -3]),
        (["12,-", "1.200,– €", "0,5"], [12, 1200, 0.5]),
        (["CHF 12.-", "CHF 0.50", "3.50-"], [12, 0.5, -3.5]),
    ],
)
def test_accounting_formats(cells, expected):
    assert column_of(*cells) == expected


def test_a_spreadsheets_error_is_missing_among_words_too():
    training = "x,y\nred,a\n#N/A,b\n#REF!,a\n"

    assert read(training)["x"] == ["red", None, None]
    assert warning_codes(typed(training)) == ["spreadsheet_errors"]
    assert as_trained(training, "x,y\n#N/A,a\n")["x"] == [None]
