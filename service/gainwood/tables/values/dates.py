"""Dates and times as people write them, to seconds since the epoch. One without a zone is taken as UTC."""

import math
import re
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gainwood.tables.spec import EPOCH
from gainwood.tables.values.cells import Cells, text_of, varied_text
from gainwood.tables.values.numbers import without_missing

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)? ?(?:(?P<zone_sign>[+-])(?P<zone_hour>[01]?\d):?(?P<zone_minute>[0-5]\d)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?"
_DAYS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?(?P<year>\d{4})(?P<either>)",
    r"(?P<day>\d\d?)(?P<mark>/)(?P<month>\d\d?)/(?P<year>\d\d)(?P<either>)",
    r"(?P<day>\d\d)(?P<mark>[-.])(?P<month>\d\d)(?P=mark)(?P<year>\d\d)(?P<either>)(?P<faint>)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})[.,]?[-/ ]?(?P<year>\d{4}|\d\d)",
    r"(?P<month>[a-z]{3,9})\.?[-/ ](?P<day>\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])(?P<year>\d{4})",
    r"(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일]",
)
_MONTHS_OF_YEARS = (
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)(?P<faint>)",
    r"(?P<month>[a-z]{3,9})[- ](?P<year>(?:19|20)\d\d)(?P<faint>)",
)
_SPELLINGS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        *(rf"{_WEEKDAY}{day}(?:(?:t|,? +){_CLOCK})?" for day in _DAYS),
        *_MONTHS_OF_YEARS,
        rf"{_CLOCK}(?P<faint>)",
    )
]
_COULD_BE_A_DATE = re.compile(r"\D{0,24}\d.{2,48}", re.DOTALL)
_EPOCH_DAY = EPOCH.toordinal()
_EARLIEST, _LATEST = (
    (moment - EPOCH).total_seconds() for moment in (datetime.min, datetime(9999, 12, 31, 23, 59, 59, 999_000))
)
_DAY = 86_400  # Rounding or a zone can carry the calendar's first and last moments this far beyond it.


class Moment(NamedTuple):
    """What a cell means with the day or the month first; NaN where it is no date in that order."""

    day_first: float
    month_first: float
    time_only: bool = False
    faint: bool = False  # 2011-12 or 3:10 may well be something else.
    dotted: bool = False  # Whoever writes 01.02.2024 puts the day first.

    def under(self, day_first: bool) -> float:
        return self.day_first if day_first else self.month_first

    @property
    def proves_day_first(self) -> bool | None:
        return True if math.isnan(self.month_first) else False if math.isnan(self.day_first) else None

    @property
    def is_ambiguous(self) -> bool:
        return self.day_first != self.month_first and self.proves_day_first is None


def read_moment(value: Any, date_format: str | None = None) -> Moment | None:
    """Of a plain value. Spellings that `date_format` does not fit are still read."""
    if isinstance(value, date | time):
        return _moment_of(value)
    if date_format is not None and (moment := read_formatted(value, date_format)):
        return moment
    if isinstance(value, str) and _COULD_BE_A_DATE.fullmatch(value):
        for spelling in _SPELLINGS:
            if match := spelling.fullmatch(value):
                return _read_parts(match.groupdict())
    return None


def read_formatted(value: Any, date_format: str) -> Moment | None:
    text = text_of(value)
    try:
        moment = datetime.strptime(text, date_format)
    except (ValueError, re.error):
        return None
    if text.isdigit() and len(moment.strftime(date_format)) != len(text):  # strptime would take 2024111 for %Y%m%d.
        return None
    return _moment_of(moment if re.search("%[YyGcx]", date_format) or "%M" not in date_format else moment.time())


def format_puts_day_first(date_format: str | None) -> bool | None:
    day, month = (date_format or "").find("%d"), (date_format or "").find("%m")
    return None if min(day, month) < 0 or (date_format or "").startswith(("%Y", "%y")) else day < month


def _moment_of(value: date | time) -> Moment:
    if isinstance(value, time):
        moment = datetime.combine(EPOCH, value, None)
    else:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    seconds = (moment - (EPOCH.replace(tzinfo=UTC) if moment.tzinfo else EPOCH)).total_seconds()
    seconds = min(max(seconds, _EARLIEST), _LATEST)
    return Moment(seconds, seconds, isinstance(value, time))


def _read_parts(parts: dict[str, Any]) -> Moment | None:
    microseconds = _clock_microseconds(parts) if parts.get("hour") else 0
    if microseconds is None:
        return None
    if "year" not in parts:
        seconds = microseconds % 86_400_000_000 / 1_000_000
        return Moment(seconds, seconds, time_only=True, faint=True)
    year, day = int(parts["year"]), int(parts.get("day", 1))
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # As in POSIX.
    month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.get(parts["month"].lower(), 0)
    day_first = _seconds(year, month, day, microseconds)
    month_first = _seconds(year, day, month, microseconds) if "either" in parts else day_first
    if math.isnan(day_first) and math.isnan(month_first):
        return None
    return Moment(day_first, month_first, faint="faint" in parts, dotted=parts.get("mark") == ".")


def _clock_microseconds(parts: dict[str, Any]) -> int | None:
    hour, minute, second = int(parts["hour"]), int(parts["minute"]), int(parts["second"] or 0)
    if hour > (12 if parts["half"] else 23) or minute > 59 or second > 59:
        return None
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] in "pP" else 0)
    zone = int(parts["zone_hour"] or 0) * 60 + int(parts["zone_minute"] or 0)
    minutes = hour * 60 + minute - (-zone if parts["zone_sign"] == "-" else zone)
    return (minutes * 60 + second) * 1_000_000 + int((parts["fraction"] or "")[:6].ljust(6, "0"))


def _seconds(year: int, month: int, day: int, microseconds: int) -> float:
    try:
        days = date(year, month, day).toordinal() - _EPOCH_DAY
    except ValueError:
        return math.nan
    seconds = (days * 86_400_000_000 + microseconds) / 1_000_000
    return min(max(seconds, _EARLIEST), _LATEST)


def plain_moments(cells: Cells) -> NDArray[np.float64] | None:
    """A whole Arrow column at once, if it holds timestamps, dates or ISO 8601 text."""
    if not isinstance(cells, pa.ChunkedArray):
        return None
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        try:  # Nanoseconds are cut off, but no coarser unit may overflow.
            stamps = cells.cast(
                pa.timestamp("us", getattr(cells.type, "tz", None)), safe=getattr(cells.type, "unit", "") != "ns"
            )
        except pa.ArrowInvalid:
            return None
    elif (text := varied_text(cells)) is not None:
        stamps = _cast_iso(text, None) or _cast_iso(text, "UTC")
    else:
        return None
    if stamps is None:
        return None
    seconds: NDArray[np.float64] = stamps.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy() / 1e6
    if not ((seconds < _EARLIEST) | (seconds > _LATEST)).any():
        return seconds
    is_beyond = (seconds < _EARLIEST - _DAY) | (seconds > _LATEST + _DAY)
    return None if is_beyond.any() else np.clip(seconds, _EARLIEST, _LATEST)


def _cast_iso(text: Any, zone: str | None) -> Any:
    try:
        without_missing(text[:100]).cast(pa.timestamp("us", zone))  # A cast that fails is slow.
        stamps = without_missing(text).cast(pa.timestamp("us", zone))
    except pa.ArrowInvalid:
        return None
    return stamps if stamps.null_count < len(stamps) else None
