"""Delimiters, titles and quotes of text files."""

import pytest

from gainwood.errors import AmbiguousTable, InvalidTable
from gainwood.tables.options import Limits
from tests.tables.support import raw, read, typed, warning_codes, xlsx

CARS = {"mpg": [18.5, 9, 31], "power": [130, None, 65], "name": ["ford torino", "fiat", "audi"]}


@pytest.mark.parametrize(
    "text",
    [
        'mpg power name\n18.5 130 "ford torino"\n9 ? fiat\n31 65 audi\n',
        ' mpg  power  name \r\n18.5    130  "ford torino" \r\n   9      ?  fiat\r\n  31\xa0\xa065  audi',
        'mpg power name\n18.5   130.\t"ford torino"\n9      ?\t"fiat"\n31     65.\t"audi"\n',
        '# Cars, 1983\nmpg power name\n18,5 130 "ford torino"\n9 ? fiat\n31 65 audi\n',
        'Cars\n\nmpg power name\n18.5 130 "ford torino"\n9 ? fiat\n31 65 audi\n',
        '"mpg" "power" "name"\n"1" 18.5 130 "ford torino"\n"2" 9 NA "fiat"\n"3" 31 65 "audi"\n',
    ],
    ids=["single", "aligned", "with a tab", "decimal commas", "title", "write.table"],
)
def test_runs_of_spaces_separate_columns(text):
    assert read(text) == CARS


def test_spaces_separate_columns_of_words_too():
    assert read("sky play\n" + "sun yes\nrain no\nsun no\n" * 2)["play"] == ["yes", "no", "no"] * 2


def test_a_file_as_uci_has_them_asks_for_its_header():
    text = '18.0   8   307.0\t"ford torino"\n9.0    4   97.00\t"fiat"\n'

    with pytest.raises(AmbiguousTable, match="no header"):
        read(text)
    assert read(text, header_row=0)["column_3"] == [307, 97]


def test_names_after_a_hash_as_numpy_writes_them():
    assert read("# x y\n1.0e+00 2.0e+00\n3.0e+00 4.0e+00\n") == {"x": [1, 3], "y": [2, 4]}


def test_a_short_row_among_spaces_is_named():
    with pytest.raises(InvalidTable, match="line 22"):
        read("a b c\n" + "1 2 x\n3 4 y\n" * 10 + "5 z\n" + "1 2 x\n")


def test_aligning_spaces_are_not_counted_as_cells():
    assert raw("a b\n" + f"1{' ' * 50}2\n3{' ' * 50}4\n" * 50, Limits(max_cells=200, max_columns=2)).n_rows == 100


@pytest.mark.parametrize(
    "text",
    [
        "full name\nAnn Lee\nBob Ray\nCy Young\n",
        "home city\n" + "New York\nSan Jose\n" * 5,
        "loan term\n36 months\n60 months\n",
        "loan term\n36 months\n",
        "reason for call\npay my bill\nlost my card\n",
        "sent at\n2024-01-31 10:00\n2024-02-01 11:30\n",
        "net pay\n1 200\n2 500\n",
        "address\n12 Main St\n7 Elm Rd\n",
    ],
)
def test_one_column_with_spaces_in_its_values_stays_one(text):
    assert list(read(text)) == [text.partition("\n")[0]]


@pytest.mark.parametrize(
    "text",
    ["full name\tn\nAnn Lee\t1\nBob Ray\t2\n", "full name, n\nAnn Lee, 1\nBob Ray, 2\n", "full name;n\nA B;1\nC D;2\n"],
)
def test_another_delimiter_comes_before_spaces(text):
    assert list(read(text)) == ["full name", "n"]


@pytest.mark.parametrize(
    "source",
    [
        "a:b\n1:x\n2:y\n",
        '"a,b"\n"1,x"\n"2,y"\n',
        "data\n1 20 a\n2 30 b c\n",
        "a b\nx y z\np q\nr s t u\n",
        xlsx(data=[["a;b"], ["1;x"], ["2;y"]]),
    ],
    ids=["colons", "quoted lines", "no names", "ragged", "sheet"],
)
def test_lines_that_were_not_split_get_a_warning(source):
    assert warning_codes(typed(source)) == ["one_column"]


@pytest.mark.parametrize("text", ["name\nAnn Lee\nBob Ray\n", "name\nann\nbob\n", "n\n1,5\n2,5\n"])
def test_a_true_single_column_gets_none(text):
    assert typed(text).warnings == []


@pytest.mark.parametrize("title", ["", "Bericht\n", "Bericht, Mai\n\n"])
@pytest.mark.parametrize("delimiter", ";\t|")
def test_commas_in_names_and_numbers_are_no_delimiters(title, delimiter):
    text = title + "Masse, g;Ort, Land\n0,5;Ulm,DE\n1,5;Linz,AT\n".replace(";", delimiter)

    assert read(text) == {"Masse, g": [0.5, 1.5], "Ort, Land": ["Ulm,DE", "Linz,AT"]}


@pytest.mark.parametrize("title", ["Stand;30.06.2025;", "Stand;2025", "30.06.2025;Kasse 4;"])
def test_a_title_with_a_date_is_no_header(title):
    assert typed(f"{title}\nOrt;Art;Rang\nUlm;neu;a\nLinz;alt;b\n").reading.header_row == 2


def test_a_title_with_a_date_may_be_as_wide_as_the_table():
    assert read("As of,2025-06-30\ncity,n\nUlm,1\nLinz,2\n") == {"city": ["Ulm", "Linz"], "n": [1, 2]}


@pytest.mark.usefixtures("_either_reader")
def test_a_bare_na_is_missing_where_all_text_is_quoted():
    rows = '"NA",1.5,TRUE,"x,NA,y"\n"ZA",NA,FALSE,NA\n' * 3 + 'NA,2.5,NA,"z"\nNA,NA,NA,NA\n'

    assert read('"country","n","flag","note"\n' + rows) == {
        "country": ["NA", "ZA"] * 3 + [None, None],
        "n": [1.5, None] * 3 + [2.5, None],
        "flag": ["TRUE", "FALSE"] * 3 + [None, None],
        "note": ["x,NA,y", None] * 3 + ["z", None],
    }


def test_a_bare_na_far_into_a_large_file_is_missing():
    assert read('"c","n"\n' + '"a",1.5\n' * 5000 + 'NA,2.5\n"?",1\n"NA",1\n')["c"][-3:] == [None, None, "NA"]


@pytest.mark.usefixtures("_either_reader")
def test_a_bare_na_is_namibia_among_other_bare_words():
    assert read('"country","n"\nNA,1\nZA,2\n')["country"] == ["NA", "ZA"]
