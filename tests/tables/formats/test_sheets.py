"""xls and ods workbooks as other programs write them, and formulas without results."""

import io
import zipfile
from datetime import date

import pandas as pd
import pytest
import xlwt

from gainwood.errors import InvalidTable, InvalidValue, TooLarge
from gainwood.tables.options import Limits
from tests.tables.support import contents, raw, read, typed, xlsx, zipped

GRID = [["Rents"], ["city", "rent", "since"], ["Cork", 1200.5, date(2024, 1, 31)], [], ["Málaga", 950, None]]
RENTS = {"city": ["Cork", None, "Málaga"], "rent": [1200.5, None, 950], "since": ["2024-01-31", None, None]}


def xls(rows, prepare=None):
    workbook, sink, as_date = xlwt.Workbook(), io.BytesIO(), xlwt.easyxf(num_format_str="YYYY-MM-DD")
    sheet = workbook.add_sheet("data", cell_overwrite_ok=True)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, *[as_date] * isinstance(cell, date))
    if prepare:
        prepare(sheet)
    workbook.save(sink)
    return sink.getvalue()


def ods(rows):
    sink = io.BytesIO()
    rows = [row + [None] * (max(map(len, rows)) - len(row)) for row in rows]
    pd.DataFrame(rows, dtype=object).to_excel(sink, engine="odf", header=False, index=False, sheet_name="data")
    return sink.getvalue()


def edited(workbook, old, new):
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    assert any(old in text for text in parts.values())
    return zipped({name: text.replace(old, new) for name, text in parts.items()})


def ods_ending_with(cells, row=""):
    rows = f"<table:table-row {row}>{cells}</table:table-row>"
    return edited(ods([["c", "n"], ["a", 1]]), "</table:table>", rows + "</table:table>")


def cell(text, attributes=""):
    return f'<table:table-cell office:value-type="string" {attributes}><text:p>{text}</text:p></table:table-cell>'


@pytest.mark.parametrize("write", [xls, ods])
def test_a_workbook_is_read_and_held_to_the_limits(write):
    result = typed(write(GRID), keep_places=True)

    assert contents(result.table) == RENTS
    assert (result.reading.format, result.reading.sheet, result.reading.header_row) == (write.__name__, "data", 2)
    for setting, value in [("max_cells", 8), ("max_columns", 2)]:
        with pytest.raises(TooLarge, match=setting):
            raw(write(GRID), Limits(**{setting: value}))
    with pytest.raises(InvalidTable):
        raw(write(GRID)[:700])


def test_a_cell_that_is_merged_downwards_fills_its_rows():
    in_xls = xls([["c", "n"], ["a", 1], [None, 2], [None, 3]], lambda sheet: sheet.write_merge(2, 3, 0, 0, "b"))
    next_row = "</table:table-row><table:table-row><table:covered-table-cell/>"
    in_ods = ods_ending_with(cell("b", 'table:number-rows-spanned="2"') + cell(2) + next_row + cell(3))

    assert read(in_xls) == read(in_ods) == {"c": ["a", "b", "b"], "n": [1, 2, 3]}


def test_the_empty_rest_of_an_ods_sheet_does_not_count():
    rest = ods_ending_with(
        '<table:table-cell table:number-columns-repeated="1024"/>', 'table:number-rows-repeated="1048574"'
    )

    assert raw(rest, Limits(max_cells=10)).n_rows == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: ods_ending_with(
            cell("x", 'table:number-columns-repeated="1000"'), 'table:number-rows-repeated="999999"'
        ),
        lambda: ods_ending_with(cell("x" * 10_000), 'table:number-rows-repeated="999999"'),
        lambda: ods_ending_with(cell('<text:s text:c="2000000000"/>')),
        lambda: xls(GRID, lambda sheet: sheet.write(65_535, 255, 1)),
        lambda: xls([["x" * 30_000]] * 2000),
    ],
    ids=["ods cells", "ods texts", "ods spaces", "xls far cell", "xls texts"],
)
def test_a_small_workbook_that_would_expand_is_refused(make):
    with pytest.raises(TooLarge):
        raw(make(), Limits(max_file_bytes=10_000_000))


ROWS = [["c", "n", "twice"], ["a", 1, 2], ["b", 2, "=B3*2"]]


def test_a_formula_without_its_result_is_named():
    with pytest.raises(InvalidValue, match="Cell C3 of sheet 'data'"):
        read(xlsx(data=ROWS))
    with pytest.raises(InvalidValue, match="Cell A4"):
        read(xlsx(data=[*ROWS[:2], ["b", 2, 4], ["=A3", "=B3", "=C3"]]))
    with pytest.raises(InvalidValue, match="Cell B3"):
        read(ods_ending_with(cell("b") + '<table:table-cell table:formula="of:=[.B2]"/>'))


def with_result(result, kind=""):
    workbook = xlsx(data=ROWS)
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml").decode()
    start = sheet.index('<c r="C3"')
    return edited(workbook, sheet[start : sheet.index("</c>", start)], f'<c r="C3"{kind}><f>B3*2</f><v>{result}</v>')


def test_a_stored_result_is_read_also_if_it_is_empty_text():
    assert read(with_result(4))["twice"] == [2, 4]
    assert read(with_result("", ' t="str"'))["twice"] == [2, None]


def test_a_zero_that_stands_in_for_every_result_is_no_result():
    assert read(edited(with_result(0), 'fullCalcOnLoad="1"', ""))["twice"] == [2, 0]
    with pytest.raises(InvalidValue, match="Cell C3"):
        read(with_result(0))


def test_formulas_outside_the_data_need_no_result():
    rows = [["c", "n"], ["a", 1], ["b", 2], ["Subtotal", "=B2+B3"], ["c", 3], ["Total", "=B4+B5"]]

    assert read(xlsx(data=rows, other=ROWS), sheet="data")["n"] == [1, 2, 3]
