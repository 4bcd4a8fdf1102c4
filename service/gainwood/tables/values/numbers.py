"""Numbers as people write them: 1,234.5 and 1.234,5, 12%, $30, (45) and 6−."""

import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gainwood.tables.spec import DecimalMark
from gainwood.tables.values.cells import (
    ABSENT,
    HALF_WIDTH,
    NO_QUANTITY,
    Cells,
    ParsedText,
    may_contain,
    plain,
    varied_text,
)
from gainwood.tables.values.floats import is_narrow_float, widened

_CELLS_AT_ONCE = 2**16
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫₱฿元円]|USD|EUR|GBP|CHF|JPY|CNY|RMB|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
_DRESSED = re.compile(
    rf"(?P<sign>[+-])? ?(?:(?P<before>{_CURRENCY}) ?)?(?P<inner_sign>-)?(?P<open>\()?(?:(?P<within>{_CURRENCY}) ?)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,400}[0-9])?\.?)(?:[eE](?P<exponent>[+-]?[0-9]{1,4}))?"
    rf"(?: ?(?P<after>%|{_CURRENCY}))?(?P<close>\))?(?P<last_sign>-)?"
)
_ACCOUNTING_ZERO = re.compile(rf"(?P<before>{_CURRENCY}) *-|- *(?P<after>{_CURRENCY})")
_PADDING = re.compile(r"(?<![0-9 ]) +| +(?![0-9 ])")  # Accounting formats set the currency far from the digits.
_NO_CENTS = re.compile(r"(?<=[0-9])([.,])--?(?![0-9])")  # 12,- is 12,00.
_PLAIN = re.compile(r"-?[0-9]{1,100}(?:\.(?:[0-9]{1,2}|[0-9]{4,100}))?")  # With no mark, or one that cannot group.
_DIGITS = {
    ".": re.compile(
        r"([0-9]*|[1-9][0-9]{0,2}([,' ])[0-9]{3}(\2[0-9]{3})*|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3})(\.[0-9]*)?"
    ),
    ",": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([.' ])[0-9]{3}(\2[0-9]{3})*)(,[0-9]*)?"),
}  # Thousands come in threes or, as in India, like 12,34,567.
_TO_FLOAT = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_TO_ASCII = HALF_WIDTH | str.maketrans("−–—’\u2009\u3000￥￡", "---'  ¥£")
_INFINITY = re.compile(r"[+-]?(?:inf|infinity|∞)", re.IGNORECASE)
_MOST_DIGITS = 400


class Number(NamedTuple):
    """What a cell means under each decimal mark; NaN where it is no number under that mark."""

    point: float
    comma: float
    unit: str = ""  # A currency or "%".

    def under(self, mark: DecimalMark) -> float:
        return self.point if mark == "." else self.comma

    @property
    def proves(self) -> DecimalMark | None:
        return "," if math.isnan(self.point) else "." if math.isnan(self.comma) else None

    @property
    def is_ambiguous(self) -> bool:
        return self.point != self.comma and self.proves is None


def read_number(value: Any) -> Number | None:
    """Of a plain value. A percentage is a fraction, as in a spreadsheet."""
    if isinstance(value, str):
        return _read_text(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    try:
        return Number(float(value), float(value))
    except OverflowError:
        return Number(math.inf, math.inf)


def _read_text(text: str) -> Number | None:
    if not text.isascii():
        text = text.translate(_TO_ASCII)
    elif _PLAIN.fullmatch(text):
        return Number(float(text), math.nan if "." in text else float(text))
    if "-" in text:
        if zero := _ACCOUNTING_ZERO.fullmatch(text):
            return Number(0.0, 0.0, zero["before"] or zero["after"])
        text = _NO_CENTS.sub(r"\g<1>00", text)
    match = _DRESSED.fullmatch(_PADDING.sub(" ", text) if "  " in text else text)
    if match is None:
        return Number(math.inf, math.inf) if _INFINITY.fullmatch(text) else None
    sign, before, inner_sign, opened, within, digits, exponent, after, closed, last_sign = match.groups()
    signs = [part for part in (sign, inner_sign, opened, last_sign) if part]
    units = [part for part in (before, within, after) if part]
    if len(signs) > 1 or len(units) > 1 or bool(opened) != bool(closed):
        return None
    minus = "-" if signs and sign != "+" else ""
    power = int(exponent or 0) - (2 if after == "%" else 0)
    point, comma = (
        float(f"{minus}{digits.translate(_TO_FLOAT[mark])}e{power}") if _DIGITS[mark].fullmatch(digits) else math.nan
        for mark in ".,"
    )
    if exponent and "." in digits and not math.isnan(point):  # Nobody groups the digits before an exponent.
        comma = math.nan
    return None if math.isnan(point) and math.isnan(comma) else Number(point, comma, "".join(units))


def proven_marks(values: Iterable[str]) -> set[DecimalMark] | None:
    """The decimal marks that some of these clean texts need, or None if one of them is a word."""
    marks: set[DecimalMark] = set()
    for value in values:
        number = read_number(value)
        if number is None and value not in NO_QUANTITY:
            return None
        if number is not None and number.proves:
            marks.add(number.proves)
    return marks


def exact_integer(value: Any) -> int | None:
    """The integer that a plain value spells, with no digit rounded."""
    if isinstance(value, str) and len(value) <= _MOST_DIGITS:
        match = re.fullmatch(r"([+-]?[0-9]+|[+-]?[0-9]{1,3}(?:[,.' ][0-9]{3}){2,})(?:\.0{1,2})?", value)
        return int(re.sub("[,.' ]", "", match[1])) if match else None
    return value if type(value) is int else None


def marked_numbers(markers: Iterable[str], mark: DecimalMark) -> list[float]:
    """The missing markers that are numbers: -999 also stands for -999.0."""
    numbers = filter(None, (read_number(plain(marker)) for marker in markers))
    return [number.under(number.proves or mark) for number in numbers]


def without_marked(numbers: NDArray[np.float64], marked: list[float]) -> NDArray[np.float64]:
    return np.where(np.isin(numbers, marked), np.nan, numbers) if marked else numbers


def plain_numbers(cells: Cells, mark: DecimalMark) -> NDArray[np.float64] | None:
    """A whole column at once, if each cell is missing or a finite, undressed number. It may be read-only."""
    try:
        if isinstance(cells, list):
            if cells and isinstance(cells[0], str):
                return None
            numbers = np.empty(len(cells))
            for start in range(0, len(cells), _CELLS_AT_ONCE):  # Each whole number becomes an object on the way.
                part = cells[start : start + _CELLS_AT_ONCE]
                known = [None if cell is ABSENT else cell for cell in part] if ABSENT in part else part
                numbers[start : start + len(part)] = msgspec.convert(known, list[float | None])
        elif isinstance(cells, pa.ChunkedArray) and pa.types.is_integer(cells.type):
            return cells.to_numpy().astype(np.float64)  # type: ignore[no-any-return]  # Arrow would keep the memory.
        else:
            floats = _arrow_floats(cells, mark)
            if floats is None:
                return None
            numbers = floats.chunk(0).to_numpy(zero_copy_only=False) if floats.num_chunks == 1 else floats.to_numpy()
    except (pa.ArrowInvalid, msgspec.ValidationError, OverflowError):
        return None
    return None if np.isinf(numbers).any() else numbers


def _arrow_floats(cells: Any, mark: DecimalMark) -> Any:
    if isinstance(cells, ParsedText):
        return cells.numbers if cells.decimal == mark else None
    kind = cells.type
    if is_narrow_float(kind):
        return pa.chunked_array([widened(cells.to_numpy())])
    if pa.types.is_floating(kind) or pa.types.is_null(kind):
        return cells if kind == pa.float64() else cells.cast(pa.float64(), safe=False)
    if pa.types.is_decimal(kind):  # Arrow's own cast does not give the nearest float.
        return cells.cast(pa.string()).cast(pa.float64())
    cells = varied_text(cells)
    if cells is None or (mark == "," and may_contain(cells, b".")):
        return None
    if mark == ",":
        cells = pc.replace_substring(cells, ",", ".")
    return pa.chunked_array([_cast_text(chunk) for chunk in cells.chunks], pa.float64())


def _cast_text(text: Any) -> Any:
    try:
        text[:100].cast(pa.float64())  # A cast that fails is slow, so try a little first.
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        text = without_missing(text)
        text[:100].cast(pa.float64())
        return text.cast(pa.float64())


def has_leading_zeros(text: Any) -> bool:
    """Whether Arrow text holds a code such as 007."""
    suspects = text.filter(pc.or_(pc.starts_with(text, "0"), pc.less(text, "!")))  # Spaces sort before "!".
    suspects = suspects.filter(pc.greater(pc.binary_length(suspects), 1))
    return bool(pc.any(pc.match_substring_regex(suspects, r"^\s*0[0-9]+\s*$")).as_py())


def without_missing(text: Any) -> Any:
    """Arrow text, trimmed, with null for whatever is missing among numbers and dates."""
    text = pc.ascii_trim_whitespace(text)
    return pc.if_else(pc.is_in(text, pa.array(NO_QUANTITY, text.type)), pa.scalar(None, text.type), text)
