"""Value labels, by which SPSS, Stata and SAS name the codes that they store."""

from collections.abc import Mapping
from typing import Any

from gainwood.tables.values.categories import Markers
from gainwood.tables.values.cells import Cells, distinct


def labelled(cells: Cells, labels: Mapping[Any, str], markers: Markers) -> list[Any]:
    """A code that is a missing marker stays missing."""
    codes = markers.blank(distinct(cells))
    return codes.spread([labels.get(code, code) for code in codes.values], object).tolist()  # type: ignore[no-any-return]
