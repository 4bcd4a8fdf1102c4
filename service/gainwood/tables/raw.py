"""A table as it was sent: named columns whose cells have no type yet."""

from dataclasses import dataclass, field
from typing import Any, Literal

from gainwood.errors import UnknownColumn, did_you_mean

Format = Literal["csv", "json", "jsonl", "parquet", "arrow", "xlsx"]


@dataclass(frozen=True)
class Reading:
    """How a table was read. Lines and sheet rows count from 1, as in an editor."""

    format: Format
    gzipped: bool = False
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    skipped_rows: int = 0  # Titles, comments and empty rows.
    skipped_columns: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RawTable:
    names: list[str]
    cells: list[Any]
    n_rows: int
    reading: Reading

    def column(self, name: str) -> Any:
        if name not in self.names:
            raise UnknownColumn(f"The table has no column '{name}'.{did_you_mean(name, self.names)}", column=name)
        return self.cells[self.names.index(name)]
