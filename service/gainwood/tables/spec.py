"""What a column is. A tree stores the specs of its columns, and rows to predict are encoded through them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

Label = str | bool | int | float
ColumnType = Literal["numeric", "categorical", "datetime"]
DecimalMark = Literal[".", ","]

# A categorical cell holds its index into `Column.categories`, or one of these.
MISSING = -1
UNSEEN = -2

EPOCH = datetime(1970, 1, 1)
MOST_DISTINCT_COUNTED = 10_000


@dataclass(frozen=True)
class Column:
    """Numeric cells are floats, NaN if missing. Datetime cells are too: seconds since `EPOCH`, in UTC."""

    name: str
    type: ColumnType
    categories: tuple[Label, ...] = ()  # Each occurs in the column. Sorted by `label_order`.
    missing_count: int = 0
    distinct_count: int | None = None  # None for numbers past MOST_DISTINCT_COUNTED.
    minimum: float | None = None
    maximum: float | None = None
    whole: bool = False  # Every known number is an integer; for datetimes, a midnight.
    # How training's cells were written, so that rows to predict are read alike.
    missing_markers: tuple[str, ...] = ()
    decimal: DecimalMark = "."
    unit: str = ""  # A currency, or "%".
    date_format: str | None = None
    day_first: bool | None = None  # None if no date like 01/02/2024 was met.
    time_only: bool = False  # Times of day, held as moments of the epoch's first day.
    quoted: bool = False  # The numbers were sent as strings, and as classes come back so.
    booleans: bool = False  # Among numbers, true and false are 1 and 0, as to the source of an imported tree.
    levels: tuple[Label, ...] = ()  # If the categories have an order: all of them, from low to high.

    @property
    def is_categorical(self) -> bool:
        return self.type == "categorical"

    @property
    def is_void(self) -> bool:
        """Training saw no value in it, so its type is a guess and nothing depends on it."""
        return not self.is_categorical and self.minimum is None and self.missing_count > 0

    @property
    def some_categories(self) -> tuple[Label, ...]:
        """At most 50, evenly spaced: enough to tell their form."""
        return self.categories[:: len(self.categories) // 50 + 1]

    def label(self, value: float) -> Label:
        """A known cell, or a threshold, as users read it. A number reads back as the same float."""
        if self.is_categorical:
            return self.categories[int(value)]
        if self.type == "datetime":
            moment = EPOCH + timedelta(seconds=float(value))
            return moment.time().isoformat() if self.time_only else moment.isoformat().removesuffix("T00:00:00")
        return int(value) if float(value).is_integer() and abs(value) <= 2**53 else float(value)

    def class_label(self, value: float) -> Label:
        """A known cell as the name of a class, in the type that it was sent in."""
        return str(self.label(value)) if self.quoted else self.label(value)


def label_order(label: Label) -> tuple[int, Label]:
    """The key to sort and to look up labels by. It keeps `True`, `1` and `"1"` apart."""
    return (0 if isinstance(label, bool) else 2 if isinstance(label, str) else 1, label)


def levels_among(levels: Iterable[Label], categories: Iterable[Label]) -> tuple[Label, ...]:
    """The levels that are among these categories, in their order."""
    present = set(map(label_order, categories))
    return tuple(level for level in levels if label_order(level) in present)
