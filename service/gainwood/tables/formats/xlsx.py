"""xlsx workbooks."""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

import python_calamine as calamine

from gainwood.errors import AmbiguousTable, InvalidOption, InvalidTable, Notice, TooLarge
from gainwood.tables.layout.grid import Body, survey
from gainwood.tables.layout.header import Row
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import RawTable, Reading, find_name
from gainwood.tables.values.cells import listed

_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]{1,7})([0-9]{1,10})["'][^<>/]*>""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[ />]")
_SHARED_TEXT_USED = re.compile(rb""" t=["']s["'][^<>]*>\s*<(?:\w+:)?v>([0-9]{1,10})<""")
_PIECE_BYTES = 2**22
_MOST_EMPTY_PER_FILLED = 20
_MOST_EMPTY_CELLS = 10_000_000


def read_workbook(data: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    try:
        _check_size(data, limits)
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            sheet, warnings = _choose_sheet(workbook, options.sheet)
            limits.check_shape(sheet.height - 1, sheet.width)
            reading = Reading("xlsx", sheet=sheet.name)
            header, _, rows = survey(_rows(sheet), options.header_row, reading)
            body = Body(header, reading, limits)
            body.warnings += warnings
            return body.read(rows)
    except (
        calamine.CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
    ) as error:
        raise InvalidTable(f"The workbook cannot be read ({error}). Save it again as xlsx or CSV.") from error


def _check_size(data: bytes, limits: Limits) -> None:
    """A sheet is loaded as a full rectangle, so measure it first. The size that it declares can be wrong."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InvalidTable("The file is a zip archive, not an xlsx workbook. Unpack it, or save it as xlsx.")
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), "max_file_bytes")
        n_empty, uses = 0, Counter[bytes]()
        for member in archive.infolist():
            if member.filename.lower().endswith(".xml"):
                with archive.open(member) as part:
                    area, n_filled = _measure(part, uses, limits)
                n_empty += max(area - _MOST_EMPTY_PER_FILLED * n_filled, 0)
        limits.check_bytes(_copied_bytes(archive, uses), "max_file_bytes")
    if n_empty > _MOST_EMPTY_CELLS:
        raise TooLarge(f"The sheets span over {n_empty:,} empty cells. Delete the cells that lie far from the table.")


def _measure(sheet: IO[bytes], uses: Counter[bytes], limits: Limits) -> tuple[int, int]:
    """How many cells the sheet spans, and about how many of them hold something. Counts the shared texts' `uses`."""
    height = width = n_filled = 0
    rest = b""
    while piece := sheet.read(_PIECE_BYTES):
        text = rest + piece
        rest = text[-256:]
        uses.update(_SHARED_TEXT_USED.findall(piece))
        if cells := _FILLED_CELL.findall(text):
            letters, numbers = zip(*cells, strict=True)
            height, n_filled = max(height, *map(int, set(numbers))), n_filled + len(cells)
            width = max(width, *map(_column_number, set(letters)))
            limits.check_shape(height - 1, width, "sheet")
    return height * width, n_filled


def _copied_bytes(archive: zipfile.ZipFile, uses: Counter[bytes]) -> int:
    """The file holds a text once, and each cell that uses it gets a copy."""
    texts = b"".join(archive.read(name) for name in archive.namelist() if name.lower() == "xl/sharedstrings.xml")
    starts = [match.start() for match in _SHARED_TEXT.finditer(texts)]
    sizes = [end - start for start, end in pairwise([*starts, len(texts)])]
    return sum(sizes[int(index)] * count for index, count in uses.items() if int(index) < len(sizes))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _choose_sheet(
    workbook: calamine.CalamineWorkbook, wanted: str | int | None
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
        return workbook.get_sheet_by_name(str(name), load_merged_cells=True), []
    visible = [sheet.name for sheet in about if sheet.visible == calamine.SheetVisibleEnum.Visible]
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=True) for name in visible]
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


def _rows(sheet: calamine.CalamineSheet) -> Iterator[Row]:
    top, left = sheet.start or (0, 0)
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True, empty_as_none=True)
    for (first, column), (last, _) in sheet.merged_cell_ranges:  # A cell merged downwards speaks for each row.
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            for cells in rows[first - top : last - top + 1]:
                cells[column - left] = rows[first - top][column - left]
    for line, cells in enumerate(rows, top + 1):
        if calamine.CellError in map(type, cells):
            cells = [cell.value if isinstance(cell, calamine.CellError) else cell for cell in cells]
        yield Row(line, cells)
