"""How a tree stores which rows it refuses."""

import math
from dataclasses import dataclass
from typing import Literal

# Of the rows that end at a node: those whose tested value is missing, those whose category has no branch, or all.
Refused = Literal["missing", "unlisted", "all"]


@dataclass(frozen=True)
class Accepted:
    """The values of a column that its tests take. A row that meets one with another value is refused."""

    minimum: float | None = None
    maximum: float | None = None
    step: float = 0.0  # Unless it is 0, only its multiples: 1 for integers, and a day's seconds for dates.
    missing: bool = True
    unseen: bool = True

    @property
    def span(self) -> tuple[float, float]:
        """As regions have it: low < number <= high."""
        low, high = -math.inf, math.inf if self.maximum is None else self.maximum
        if self.minimum is not None:
            low = self.minimum - self.step if self.step else math.nextafter(self.minimum, -math.inf)
        return low, high
