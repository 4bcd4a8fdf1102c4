"""A table of one column whose values plainly have several parts was probably split at the wrong delimiter."""

import re
from collections import Counter

from gainwood.errors import Notice
from gainwood.tables.spec import Column
from gainwood.tables.values.cells import shown

_VALUES_SAMPLED = 200
_SEPARATOR = re.compile(r"\s+|[,;|:~^#!¦\x01\x1f]")
_MOST_SHARE_WITHOUT = 0.2


def unsplit_lines(column: Column) -> list[Notice]:
    values = [value for value in column.categories[:_VALUES_SAMPLED] if isinstance(value, str)]
    counts = [_separators(value) for value in values]
    in_name = _separators(column.name)
    usual = Counter(mark for count in counts for mark in count)
    # A name and an address have spaces too, so these count only if the header has them, or the rows hold numbers.
    has_numbers = all(re.search(r"(^|\s)-?[\d.]+\s+-?[\d.]+(\s|$)", value) for value in values)
    marks = [
        mark
        for mark, n_values in usual.most_common()
        if n_values >= (1 - _MOST_SHARE_WITHOUT) * len(values)
        and (mark in in_name or (has_numbers if mark == " " else min(count[mark] for count in counts) > 1))
    ]
    if not marks:
        return []
    mark = min(marks, key=lambda mark: mark == " ")
    detail = (
        f"The table was read as one column, though values such as {shown(values[-1])} seem to have several parts. "
        f"If they are columns, set `delimiter` to {'space' if mark == ' ' else repr(mark)}, and do not put whole rows "
        "in quotes or in one cell."
    )
    return [Notice("one_column", detail, column.name)]


def _separators(text: str) -> Counter[str]:
    return Counter("\t" if "\t" in mark else mark.strip() or " " for mark in _SEPARATOR.findall(text))
