"""Value labels, by which SPSS, Stata and SAS name the codes that they store."""

from collections.abc import Mapping
from typing import Any

from gainwood.tables.spec import Column
from gainwood.tables.values.categories import Markers
from gainwood.tables.values.cells import Cells, clean, distinct
from gainwood.tables.values.codes import loose_key


def was_trained_on(labels: Mapping[Any, str], column: Column) -> bool:
    """Whether a tree's column holds these labels, and not their codes."""
    return not {loose_key(clean(label)) for label in labels.values()}.isdisjoint(map(loose_key, column.categories))


def labelled(cells: Cells, labels: Mapping[Any, str], markers: Markers) -> list[Any]:
    """A code that is a missing marker stays missing."""
    codes = markers.blank(distinct(cells))
    return codes.spread([labels.get(code, code) for code in codes.values], object).tolist()  # type: ignore[no-any-return]
