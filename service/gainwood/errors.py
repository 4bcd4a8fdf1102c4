"""Everything that can go wrong, named for what happened. The API turns each into one problem reply."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, ClassVar


class GainwoodError(Exception):
    """`detail` names the cause and the way out; `facts`, such as `column` and `row`, join the reply."""

    code: ClassVar[str] = "internal_error"
    status: ClassVar[int] = 500

    def __init__(self, detail: str, **facts: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.facts = facts


class InvalidOption(GainwoodError):
    """An option is unknown, out of range or in conflict with another."""

    code, status = "invalid_option", 422


class InvalidTable(GainwoodError):
    """The body cannot be read as a table."""

    code, status = "invalid_table", 422


class AmbiguousTable(GainwoodError):
    """The table can be read in more than one way; an option settles it."""

    code, status = "ambiguous_table", 422


class InvalidValue(GainwoodError):
    """A cell does not fit its column."""

    code, status = "invalid_value", 422


class UnknownColumn(GainwoodError):
    """An option names a column that the table does not have."""

    code, status = "unknown_column", 422


class AbsentColumn(GainwoodError):
    """A row lacks a column that the tree needs."""

    code, status = "absent_column", 422


class UncertainValue(GainwoodError):
    """Under `strict`, a row has a missing or unseen value on its path."""

    code, status = "uncertain_value", 422


class TooLarge(GainwoodError):
    """The request, the table or the reply is past a limit."""

    code, status = "too_large", 413


class TreeTooLarge(GainwoodError):
    """The tree grew past `max_nodes`."""

    code, status = "tree_too_large", 422


class InvalidTree(GainwoodError):
    """An imported tree is not a well-formed tree."""

    code, status = "invalid_tree", 422


class NotExpressible(GainwoodError):
    """The format cannot express this tree exactly."""

    code, status = "not_expressible", 422


class DamagedData(GainwoodError):
    """A stored tree or dataset fails its checksum or its validation."""

    code, status = "damaged_data", 500


class NewerFormat(GainwoodError):
    """The data was written by a newer Gainwood."""

    code, status = "newer_format", 409


@dataclass(frozen=True)
class Notice:
    """A warning: the request succeeded, and there is something that its sender should know."""

    code: str
    detail: str
    column: str | None = None
    rows: list[int] | None = None  # The first few, counted from 0.
    row_count: int | None = None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append that offers the nearest known name, if one is near."""
    nearest = get_close_matches(name, list(known), n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""
