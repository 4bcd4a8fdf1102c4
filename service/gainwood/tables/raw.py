"""A table as it was sent: named columns whose cells have no type yet."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from gainwood.errors import GainwoodError, InvalidTable, Notice, UnknownColumn, did_you_mean
from gainwood.tables.values.cells import ABSENT, Cells, as_sent, clean, shown

Format = Literal["csv", "json", "jsonl", "parquet", "arrow", "xlsx", "xls", "ods", "arff", "spss", "stata", "sas"]
FORMAT_NAMES = "CSV, JSON, xlsx, xls, ods, Parquet, Arrow, ARFF, SPSS, Stata or SAS"

MOST_ROWS_NAMED = 20
RENAME = "Rename one of them."


@dataclass(frozen=True)
class Reading:
    """How a table was read. Lines and sheet rows count from 1, as in an editor."""

    format: Format
    gzipped: bool = False
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    skipped_rows: int = 0  # Titles, units, blank lines among the data, totals and notes.
    skipped_columns: list[str] = field(default_factory=list)  # An index, and empty columns without a name.
    member: str | None = None  # The file that was read, of those in a zip archive.


@dataclass(frozen=True)
class Declared:
    """What a format says of a column that its cells do not show."""

    is_categorical: bool = True
    levels: Sequence[Any] = ()  # If the cells' values have an order: from low to high.
    labels: Mapping[Any, str] = field(default_factory=dict)  # By plain value, what it stands for.


@dataclass(frozen=True)
class RawTable:
    names: list[str]  # Trimmed, NFC and distinct.
    cells: list[Cells]
    n_rows: int
    reading: Reading
    warnings: list[Notice] = field(default_factory=list)
    lines: Sequence[int] | None = None  # Where each row starts in the file or sheet.
    declared: Mapping[str, Declared] = field(default_factory=dict)  # By name.

    @property
    def has_types(self) -> bool:
        """Whether the format tells the text "1" from the number 1. A spreadsheet does, but not by design."""
        return self.reading.format not in ("csv", "arff") and self.reading.sheet is None

    def position(self, name: str) -> int:
        found = find_name(name, self.names)
        if found is None:
            raise UnknownColumn(f"The table has no column '{name}'.{did_you_mean(name, self.names)}", column=name)
        return self.names.index(found)

    def column(self, name: str) -> Any:
        """The cells as they were sent, in a list or an Arrow array."""
        cells = as_sent(self.cells[self.position(name)])
        return [None if cell is ABSENT else cell for cell in cells] if isinstance(cells, list) else cells

    def where(self, row: int) -> str:
        if self.lines is None:
            return f"row {row}"
        return f"row {row} ({line_word(self.reading)} {self.lines[row]})"

    def fault(self, kind: type[GainwoodError], name: str, row: int, value: Any, problem: str) -> GainwoodError:
        """`problem` carries on from the cell's value, and ends with the way out."""
        return kind(f"In column '{name}', {self.where(row)} has {shown(value)}, {problem}", column=name, row=row)


def line_word(reading: Reading) -> str:
    return "line" if reading.sheet is None else "sheet row"


def find_name(name: str, known: Collection[str]) -> str | None:
    """The known name that this is, or else the only one that it is but for case."""
    name = clean(name)
    if name in known:
        return name
    alike = [other for other in known if other.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def unnamed(position: int) -> str:
    return f"column_{position + 1}"


def checked_names(names: Iterable[str], advice: str = RENAME) -> list[str]:
    cleaned = [clean(name) or unnamed(position) for position, name in enumerate(names)]
    for name, count in Counter(cleaned).items():
        if count > 1:
            first = cleaned.index(name)
            second = cleaned.index(name, first + 1)
            raise InvalidTable(
                f"Columns {first + 1} and {second + 1} are both named {shown(name)}. {advice}", column=name
            )
    return cleaned
