"""Dates that a format stores as a count of days, months or other periods."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

_MOST_YEARS = 10_000
_SECONDS = {"M": 2_629_746, "D": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


class Period(NamedTuple):
    unit: str  # As numpy names it.
    origin: str = "1970-01-01"  # Where period 0 starts.
    length: int = 1  # In units.


def starts_of(counts: Any, period: Period) -> Any:
    """Arrow timestamps from Arrow numbers. A count that is beyond the calendar gives a timestamp that is too."""
    furthest = 3 * _MOST_YEARS * 12 * _SECONDS["M"] / _SECONDS[period.unit]
    units = np.clip(counts.cast(pa.float64(), safe=False).to_numpy() * period.length, -furthest, furthest)
    is_missing = np.isnan(units)
    units[is_missing] = 0
    if period.unit == "M":
        starts = (np.datetime64(period.origin, "M") + units.astype(np.int64)).astype("datetime64[us]")
    else:
        seconds = np.floor(units * _SECONDS[period.unit])  # Apart from the fraction, so that no digit is lost.
        fractions = np.rint((units - seconds / _SECONDS[period.unit]) * _SECONDS[period.unit] * 1e6)
        starts = np.datetime64(period.origin, "us") + seconds.astype(np.int64) * 1_000_000 + fractions.astype(np.int64)
    return pa.chunked_array([pa.array(starts, mask=is_missing)])
