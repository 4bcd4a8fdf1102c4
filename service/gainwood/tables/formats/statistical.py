"""The files of SPSS, Stata and SAS, through ReadStat."""

import io
import re
import struct
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gainwood.errors import GainwoodError, InvalidTable
from gainwood.tables.formats.periods import Period, starts_of
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import Declared, Format, RawTable, Reading, checked_names
from gainwood.tables.values.cells import Cells, distinct, plain


class Dialect(NamedTuple):
    format: Format
    start: re.Pattern[bytes]
    reader: str  # pyreadstat's function.


_DIALECTS = (
    Dialect("spss", re.compile(rb"\$FL[23]@\(#\)"), "read_sav"),
    Dialect("spss", re.compile(rb"(?s).{0,200}SPSS PORT FILE.{200,500}SPSSPORT"), "read_por"),
    Dialect("stata", re.compile(rb"<stata_dta>|[\x68\x69\x6c\x6e-\x73][\x01\x02]\x01"), "read_dta"),
    Dialect("sas", re.compile(rb"\0{12}\xc2\xea\x81\x60"), "read_sas7bdat"),
    Dialect("sas", re.compile(rb"HEADER RECORD\*{7}LIB"), "read_xport"),
)
_PROGRAMS = {"spss": "SPSS", "stata": "Stata", "sas": "SAS"}
_SPSS_ORIGIN, _ORIGIN = "1582-10-14", "1960-01-01"
_TIME_OF_DAY = Period("s")
# A date is a number with a display format. pyreadstat knows only some of these, and wraps long times at midnight.
_DATE_FORMATS: dict[str, dict[str, Period]] = {
    "spss": {
        r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*": Period("s", _SPSS_ORIGIN),
        r"TIME[\d.]*": _TIME_OF_DAY,
    },
    "stata": {
        r"%-?t[cC][hH]{2}:MM(:SS)?": Period("ms"),
        r"%-?t[cC].*": Period("ms", _ORIGIN),
        r"%-?t?d.*": Period("D", _ORIGIN),
        r"%-?tm.*": Period("M", _ORIGIN),
        r"%-?tq.*": Period("M", _ORIGIN, 3),
        r"%-?th.*": Period("M", _ORIGIN, 6),
    },
    "sas": {
        r"(DATETIME|DATEAMPM|MDYAMPM|DTDATE|DTMONYY|NLDATM\D*|(E|B|IS)8601D[TNZ])[\d.]*": Period("s", _ORIGIN),
        r"(DATE|NLDATE\D*|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]|JULIAN"
        r"|(E|B|IS)8601DA)[\d.]*": Period("D", _ORIGIN),
        r"(TIME|TIMEAMPM|TOD|HHMM|(E|B|IS)8601TM)[\d.]*": _TIME_OF_DAY,
    },
}
_ARROW_TYPES = {"string": pa.large_string(), "float": pa.float32(), "double": pa.float64()}
_XPORT_RECORD_BYTES = 80
_MOST_UNLABELLED_CATEGORIES = 50
_STATA_HEADER = re.compile(rb"(?s)<stata_dta>.{,50}(?P<order>[LM]SF)</byteorder><K>(?P<n_columns>.{2,4})</K>")
_LONG_TEXT = re.compile(rb"GSO.{8}(?:.{4})?[\x81\x82](.{4})", re.DOTALL)

Read = Callable[..., tuple[dict[str, list[Any]], Any]]  # To the columns and pyreadstat's metadata.


def statistical_dialect(start: bytes) -> Dialect | None:
    return next((dialect for dialect in _DIALECTS if dialect.start.match(start)), None)


def read_statistical(
    data: bytes, dialect: Dialect, options: ReadOptions, limits: Limits, catalog: bytes | None = None
) -> RawTable:
    """`catalog` is SAS's file of value labels."""
    if (dialect.reader == "read_por" and not data.rstrip(b"\r\n\x1a ").endswith(b"Z")) or (
        dialect.reader == "read_xport" and len(data) % _XPORT_RECORD_BYTES
    ):  # These two do not say how many rows they have.
        raise InvalidTable("The file is cut short. Send it again.")
    with limits.own_process():
        columns, about, label_sets = _parsed(data, dialect, options, limits, catalog)
    names, cells, declared = checked_names(name or "" for name in columns), list[Cells](), {}
    for name, variable in zip(names, list(columns), strict=True):
        kind = _ARROW_TYPES.get(about.readstat_variable_types[variable], pa.int64())
        values = pa.chunked_array([pa.array(columns.pop(variable), kind)])
        display = about.original_variable_types[variable] or ""
        period = None if kind == pa.large_string() else _period(dialect.format, display)
        labels = about.variable_value_labels.get(variable) or label_sets.get(_format_name(display), {})
        if not period and (found := _declared(values, labels, about.variable_measure.get(variable))):
            declared[name] = found
        cells.append(_moments(values, period) if period else values)
    reading = Reading(dialect.format, encoding=options.encoding or (about.file_encoding or "").lower() or None)
    return RawTable(names, cells, len(cells[0]) if cells else 0, reading, declared=declared)  # type: ignore[arg-type]


def _parsed(
    data: bytes, dialect: Dialect, options: ReadOptions, limits: Limits, catalog: bytes | None
) -> tuple[dict[str, list[Any]], Any, dict[str, dict[Any, str]]]:
    """The columns, pyreadstat's metadata, and the catalog's value labels by the name of their format."""
    import pyreadstat  # Slow to import, and seldom needed.

    encoding = {"encoding": options.encoding} if options.encoding and dialect.reader != "read_por" else {}

    def read(**how: Any) -> Any:
        reader = partial(getattr(pyreadstat, dialect.reader), disable_datetime_conversion=True, **encoding)
        return reader(io.BytesIO(data), output_format="dict", **how)

    try:
        _check_size(data, read, limits)
        columns, about = read()
        label_sets = {}
        if catalog:
            label_sets = pyreadstat.read_sas7bcat(io.BytesIO(catalog), output_format="dict", **encoding)[1].value_labels
        return columns, about, {_format_name(name): labels for name, labels in label_sets.items()}
    except (GainwoodError, MemoryError):
        raise
    except Exception as error:  # A damaged file can make pyreadstat raise almost anything.
        raise InvalidTable(
            f"The {_PROGRAMS[dialect.format]} file cannot be read ({error}). "
            "Save it again, or set `encoding` if its text is at fault."
        ) from error


def _check_size(data: bytes, read: Read, limits: Limits) -> None:
    if header := _STATA_HEADER.match(data):  # ReadStat makes room for the columns before it reads any.
        limits.check_shape(0, int.from_bytes(header["n_columns"], "big" if header["order"] == b"MSF" else "little"))
    about = read(metadataonly=True)[1]
    n_columns, widths = len(about.column_names), about.variable_storage_width
    row_bytes = max(sum(widths.values()), 1)
    limits.check_shape(about.number_rows or 0, n_columns)
    n_rows = about.number_rows
    if not n_rows and n_columns:  # Some files do not say, so count the rows of one column, as far as the limits go.
        most = min(limits.max_cells // n_columns, limits.max_file_bytes // row_bytes)
        n_rows = len(*read(usecols=[min(widths, key=widths.get)], row_limit=most + 1)[0].values())
        limits.check_shape(n_rows, n_columns)
    limits.check_bytes((n_rows or 0) * row_bytes, "max_file_bytes")
    if b"<strls>GSO" in data:
        _check_long_texts(data, read, about, limits)


def _check_long_texts(data: bytes, read: Read, about: Any, limits: Limits) -> None:
    """Stata holds a long text once, and each cell that has it gets a copy. They are measured a few rows at a time."""
    order = ">I" if b"<byteorder>MSF" in data[:100] else "<I"
    sizes = (struct.unpack(order, size)[0] for size in _LONG_TEXT.findall(data, data.index(b"<strls>GSO")))
    longest = min(max(sizes, default=len(data)), len(data))
    texts = [name for name, kind in about.readstat_variable_types.items() if kind == "string"]
    step, n_bytes = max(limits.max_file_bytes // max(longest * len(texts), 1), 1), 0
    for start in range(0, about.number_rows if step < about.number_rows else 0, step):
        columns = read(usecols=texts, row_offset=start, row_limit=step)[0]
        n_bytes += sum(len(text or "") for cells in columns.values() for text in cells)
        limits.check_bytes(n_bytes, "max_file_bytes")


def _format_name(display: str) -> str:
    """Without the width that follows it."""
    return display.rstrip("0123456789.").upper()


def _period(format: Format, display: str) -> Period | None:
    return next((period for pattern, period in _DATE_FORMATS[format].items() if re.fullmatch(pattern, display)), None)


def _moments(counts: Any, period: Period) -> Any:
    moments = starts_of(counts, period)
    if period.origin != _TIME_OF_DAY.origin:
        return moments
    is_duration = pc.any(pc.not_equal(moments.cast(pa.date32()).cast(pa.int32()), 0)).as_py()
    return counts if is_duration and period == _TIME_OF_DAY else moments.cast(pa.time64("us"))


def _declared(cells: Any, labels: Mapping[Any, str], measure: str | None) -> Declared | None:
    """An amount may have labels for a few values, such as 99 for "refused", and is still an amount."""
    if not labels and measure not in ("nominal", "ordinal"):
        return None
    values = sorted(set(distinct(cells).values) - {None})
    n_uses = Counter(map(plain, labels.values()))
    names = {
        plain(code): label if n_uses[plain(label)] == 1 else f"{label} ({plain(code)})"
        for code, label in labels.items()
        if label.strip()
    }
    n_labelled = sum(value in names for value in values)
    if measure == "scale":
        is_categorical = n_labelled == len(values)
    else:
        is_code = measure == "nominal" and all(isinstance(value, int) for value in values)
        is_categorical = 2 * n_labelled > len(values) or (is_code and len(values) <= _MOST_UNLABELLED_CATEGORIES)
    is_categorical = is_categorical or bool(names and cells.type == pa.large_string())
    return Declared(is_categorical, values if measure == "ordinal" and names else [], names)
