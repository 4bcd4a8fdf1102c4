"""Which of a table's columns are no data: an index, and empty columns without a name."""

import re

import pyarrow as pa

from gainwood.tables.raw import RENAME, checked_names, unnamed
from gainwood.tables.values.cells import Cells, ParsedText, distinct
from gainwood.tables.values.numbers import exact_integer

_INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__")


def named_columns(
    names: list[str], columns: list[Cells], advice: str = RENAME
) -> tuple[list[str], list[Cells], list[str]]:
    """The names and cells of the columns that hold data, and the names of the others."""
    kept, skipped = list[int](), list[str]()
    for at, (name, cells) in enumerate(zip(names, columns, strict=True)):
        if _INDEX_NAME.fullmatch(name) and _is_index_or_empty(cells, leads=bool(name) or not kept):
            skipped.append(name or unnamed(at))
        else:
            kept.append(at)
    return checked_names([names[at] or unnamed(at) for at in kept], advice), [columns[at] for at in kept], skipped


def _is_index_or_empty(cells: Cells, *, leads: bool) -> bool:
    if isinstance(cells, ParsedText):
        return False
    if leads and not isinstance(cells, list):
        try:
            cells.cast(pa.int64())
        except pa.ArrowException:
            pass
        else:
            return True
    values = distinct(cells).values
    return all(value is None or (leads and exact_integer(value) is not None) for value in values)
