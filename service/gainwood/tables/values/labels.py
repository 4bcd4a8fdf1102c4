"""Value labels, by which SPSS, Stata and SAS name the codes that they store."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable, find_name
from gainwood.tables.spec import UNSEEN, Column
from gainwood.tables.values.categories import Codes, Markers
from gainwood.tables.values.cells import Cells, distinct, plain


def labelled(cells: Cells, labels: Mapping[Any, str], markers: Markers) -> list[Any]:
    """A code that is a missing marker stays missing."""
    codes = markers.blank(distinct(cells))
    return codes.spread([labels.get(code, code) for code in codes.values], object).tolist()  # type: ignore[no-any-return]


def labelled_as(columns: Iterable[Column], raw: RawTable, options: ReadOptions) -> RawTable:
    """The table with labels where these columns were trained on labels, and with codes where they were not."""
    cells = list(raw.cells)
    for column in columns:
        name = find_name(column.name, raw.declared)
        labels, codes = raw.declared[name].labels if name else {}, Codes(column.categories)
        if name and any(codes.find(plain(label)) != UNSEEN for label in labels.values()):
            markers = Markers([*column.missing_markers, *(options.missing or ())])
            cells[raw.position(name)] = labelled(raw.cells[raw.position(name)], labels, markers)
    return replace(raw, cells=cells)
