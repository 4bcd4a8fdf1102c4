"""The outline of an xls workbook. xlrd measures it, as it pads no row and copies no text."""

import io

from gainwood.errors import GainwoodError, InvalidTable
from gainwood.tables.formats.sheets.outline import Outline
from gainwood.tables.options import Limits


def outline_of_xls(data: bytes, limits: Limits) -> Outline:
    import xlrd  # Slow to import, and seldom needed.

    outline = Outline(limits)
    try:
        with xlrd.open_workbook_xls(
            file_contents=data, logfile=io.StringIO(), on_demand=True, ragged_rows=True, ignore_workbook_corruption=True
        ) as workbook:
            for at in range(workbook.nsheets):
                sheet, n_filled = workbook.sheet_by_index(at), 0
                for cells in map(sheet.row_values, range(sheet.nrows)):
                    n_filled += len(cells) - cells.count("")
                    outline.add_text(sum(len(cell) for cell in cells if isinstance(cell, str)))
                outline.add_sheet(sheet.nrows, sheet.ncols, n_filled)
                workbook.unload_sheet(at)
    except (GainwoodError, MemoryError):
        raise
    except Exception as error:  # A damaged file can make xlrd raise almost anything.
        raise InvalidTable(
            f"The file is a workbook that is damaged or has a password, or another Office document ({error}). "
            "Save it as xlsx or CSV, without a password."
        ) from error
    return outline
