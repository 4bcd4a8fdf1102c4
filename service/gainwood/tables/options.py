"""What a sender may say about a table, and how large a table may be."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from gainwood.errors import TooLarge

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


class ReadOptions(BaseModel):
    """How to read a table. Whatever is left out is found from the table itself."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    categorical: list[str] | None = Field(None, description="Columns to read as categories, whatever they hold.")
    numeric: list[str] | None = Field(None, description="Columns to read as numbers, such as 007 as 7.")
    missing: list[str | int | float] | None = Field(
        None, description="Markers of a missing value, such as `-999`, besides empty cells, `null` and `?`."
    )
    delimiter: str | None = Field(
        None, description="The character between the cells of a text file, `tab`, or `space` for runs of spaces."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark of numbers written as text.")
    encoding: str | None = Field(None, description="The encoding of a text file, such as `cp1251`.")
    date_format: str | None = Field(None, description="How dates are written, in `strptime` codes: `%d/%m/%Y`.")
    header_row: int | None = Field(
        None, ge=0, description="The line or sheet row that names the columns, counted from 1. 0 if there is none."
    )
    sheet: str | int | None = Field(None, description="A workbook's sheet, by name or by position counted from 1.")

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(delimiter.lower(), delimiter)
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
                raise ValueError("give one ASCII character that is no quote or line end, or 'tab'")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _text_encoding(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError("give the name of a text encoding, such as 'utf-8' or 'cp1252'") from None
        return codecs.lookup(encoding).name

    @field_validator("date_format")
    @classmethod
    def _readable_format(cls, date_format: str | None) -> str | None:
        try:
            if date_format is None or (
                "%" in date_format
                and datetime.strptime(datetime(2024, 1, 31, tzinfo=UTC).strftime(date_format), date_format)
            ):
                return date_format
        except (ValueError, re.error):
            pass
        raise ValueError("give strptime codes, such as '%d/%m/%Y' or '%m/%d/%Y %H:%M'")


@dataclass(frozen=True)
class Limits:
    """Sizes count after decompression."""

    max_file_bytes: int = 2**30
    max_json_bytes: int = 256 * 2**20
    max_columns: int = 10_000
    max_cells: int = 250_000_000
    shares_process: bool = False  # With other requests, as a small table does.
    note_parsing: Callable[[bool], None] | None = None  # Tells the parent whether a crash would be the file's fault.

    @contextmanager
    def own_process(self) -> Iterator[None]:
        """Around a parser that a damaged file can crash or stall. A small request starts again as a large one."""
        if self.shares_process:
            raise TooLarge("This format is read in a process of its own.")
        note = self.note_parsing or (lambda _: None)
        note(True)
        try:
            yield
        finally:
            note(False)

    def check_shape(self, n_rows: int, n_columns: int, what: str = "table") -> None:
        if n_columns > self.max_columns:
            raise TooLarge(
                f"The {what} has {n_columns:,} columns, and the limit is {self.max_columns:,}. "
                "Send fewer columns, or raise the setting max_columns."
            )
        if n_rows * n_columns > self.max_cells:
            raise TooLarge(
                f"The {what} has at least {n_rows * n_columns:,} cells, and the limit is {self.max_cells:,}. "
                "Send fewer rows or columns, or raise the setting max_cells."
            )

    def check_bytes(self, n_bytes: int, setting: Literal["max_file_bytes", "max_json_bytes"]) -> None:
        if n_bytes > getattr(self, setting):
            raise TooLarge(
                f"The table takes more than {getattr(self, setting):,} bytes when unpacked. "
                f"Send a smaller one, or raise the setting {setting}."
            )
