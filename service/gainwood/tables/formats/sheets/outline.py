"""What is learnt about a workbook before calamine loads it."""

from dataclasses import dataclass, field

from gainwood.errors import TooLarge
from gainwood.tables.options import Limits

Position = tuple[int, int]  # A row and a column, counted from 0.

_MOST_EMPTY_PER_FILLED = 20
_MOST_EMPTY_CELLS = 10_000_000


@dataclass
class Outline:
    """A sheet is loaded as a full rectangle, with a copy of a text for each cell that shows it."""

    limits: Limits
    merged: dict[str, list[tuple[Position, Position]]] = field(default_factory=dict)  # By sheet. For ods only.
    uncalculated: dict[str, list[Position]] = field(default_factory=dict)  # By sheet, the formulas without a result.
    _n_empty: int = 0
    _n_text_bytes: int = 0

    def add_sheet(self, height: int, width: int, n_filled: int) -> None:
        self.limits.check_shape(height - 1, width, "sheet")
        self._n_empty += max(height * width - _MOST_EMPTY_PER_FILLED * n_filled, 0)
        if self._n_empty > _MOST_EMPTY_CELLS:
            raise TooLarge(
                f"The sheets span over {self._n_empty:,} empty cells. Delete the cells that lie far from the table."
            )

    def add_text(self, n_bytes: int) -> None:
        self._n_text_bytes += n_bytes
        self.limits.check_bytes(self._n_text_bytes, "max_file_bytes")
