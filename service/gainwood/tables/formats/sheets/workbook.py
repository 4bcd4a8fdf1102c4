"""The table on a sheet of an xlsx, xls or ods workbook."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import nullcontext
from string import ascii_uppercase
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import python_calamine as calamine

from gainwood.errors import AmbiguousTable, InvalidOption, InvalidTable, InvalidValue, Notice
from gainwood.tables.formats.archive import content_of, opened_zip
from gainwood.tables.formats.sheets.ods import CONTENT_PART, outline_of_ods
from gainwood.tables.formats.sheets.outline import Outline, Position
from gainwood.tables.formats.sheets.xls import outline_of_xls
from gainwood.tables.formats.sheets.xlsx import WORKBOOK_PART, outline_of_xlsx
from gainwood.tables.layout.grid import Body, survey
from gainwood.tables.layout.header import Row, filled
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import Format, RawTable, Reading, find_name
from gainwood.tables.values.cells import listed

XLS_MAGIC = b"\xd0\xcf\x11\xe0"


def workbook_format(archive: zipfile.ZipFile) -> Format | None:
    """None for an archive that is no workbook."""
    names = set(archive.namelist())
    if "xl/workbook.bin" in names:
        raise InvalidTable("The file is an xlsb workbook. Save it as xlsx or CSV.")
    if WORKBOOK_PART in names:
        return "xlsx"
    is_ods = {"mimetype", CONTENT_PART} <= names and b"spreadsheet" in content_of(archive, "mimetype")
    return "ods" if is_ods else None


def read_workbook(data: bytes, format: Format, options: ReadOptions, limits: Limits, *, keep_places: bool) -> RawTable:
    try:
        with nullcontext() if format == "xlsx" else limits.own_process():
            outline = _outline(data, format, limits)
            with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
                sheet, warnings = _choose_sheet(workbook, options.sheet, with_merged=format != "ods")
                limits.check_shape(sheet.height - 1, sheet.width)
                merged = outline.merged.get(sheet.name, []) if format == "ods" else sheet.merged_cell_ranges
                rows = list(_rows(sheet, merged))
    except (calamine.CalamineError, ExpatError, ParseError, KeyError, OSError, RuntimeError, ValueError) as error:
        raise InvalidTable(f"The workbook cannot be read ({error}). Save it again as xlsx or CSV.") from error
    reading, uncalculated = Reading(format, sheet=sheet.name), outline.uncalculated.get(sheet.name, [])
    try:
        header, _, below = survey(iter(rows), options, reading)
    except AmbiguousTable:
        _refuse_uncalculated(uncalculated, sheet.name)
        raise
    body = Body(header, reading, limits, keep_places=keep_places)
    body.warnings += warnings
    table = body.read(below)
    if uncalculated:  # Titles, totals and notes are left out, and may do without their results.
        left_out = {row.line for row in rows if filled(row.cells)} - {header.line, *body.lines}
        needed = [cell for cell in uncalculated if cell[0] + 1 >= header.line and cell[0] + 1 not in left_out]
        _refuse_uncalculated(needed, sheet.name)
    return table


def _outline(data: bytes, format: Format, limits: Limits) -> Outline:
    if format == "xls":
        return outline_of_xls(data, limits)
    with opened_zip(data, limits) as archive:
        return (outline_of_xlsx if format == "xlsx" else outline_of_ods)(archive, limits)


def _refuse_uncalculated(cells: list[Position], sheet: str) -> None:
    if cells:
        (row, column), more = cells[0], f", like {len(cells) - 1:,} more" if len(cells) > 1 else ""
        raise InvalidValue(
            f"Cell {_letters(column)}{row + 1} of sheet '{sheet}' holds a formula that was saved without its "
            f"result{more}. Open the workbook in a spreadsheet program, recalculate it and save it, or write values.",
            line=row + 1,
        )


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + ascii_uppercase[column % 26]


def _choose_sheet(
    workbook: calamine.CalamineWorkbook, wanted: str | int | None, *, with_merged: bool
) -> tuple[calamine.CalamineSheet, list[Notice]]:
    about = [sheet for sheet in workbook.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in about]
    if wanted is not None:
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        name = wanted if wanted in names else find_name(wanted, names) if isinstance(wanted, str) else None
        name = name or by_position.get(str(wanted))
        if name is None:
            raise InvalidOption(
                f"The workbook has no sheet '{wanted}'. Set `sheet` to one of {listed(names, most=20)}."
            )
        return workbook.get_sheet_by_name(str(name), load_merged_cells=with_merged), []
    visible = [sheet.name for sheet in about if sheet.visible == calamine.SheetVisibleEnum.Visible]
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=with_merged) for name in visible]
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or [
        sheet for sheet in sheets if sheet.height
    ]
    if not tables:
        raise InvalidTable("The workbook is empty. Send a header and at least one row.")
    first, others = tables[0], [sheet.name for sheet in tables[1:]]
    if any(sheet.height * sheet.width > first.height * first.width for sheet in tables):
        raise AmbiguousTable(
            f"The workbook has tables on the sheets {listed([first.name, *others], most=20)}. Set `sheet` to one."
        )
    detail = f"Sheet '{first.name}' was read, and not {listed(others)}. Set `sheet` to read another."
    return first, [Notice("other_sheets", detail)] if others else []


def _rows(sheet: calamine.CalamineSheet, merged: list[tuple[Position, Position]]) -> Iterator[Row]:
    top, left = sheet.start or (0, 0)
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True, empty_as_none=True)
    for (first, column), (last, _) in merged:  # A cell merged downwards speaks for each row.
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            for cells in rows[first - top : last - top + 1]:
                cells[column - left] = rows[first - top][column - left]
    for line, cells in enumerate(rows, top + 1):
        if calamine.CellError in map(type, cells):
            cells = [cell.value if isinstance(cell, calamine.CellError) else cell for cell in cells]
        yield Row(line, cells)
