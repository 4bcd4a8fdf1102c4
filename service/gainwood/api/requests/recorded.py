"""Choosing among an alias's decisions, and reading them as a table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from pydantic import BeforeValidator, WithJsonSchema

from gainwood.api.requests.recording import key_of
from gainwood.errors import InvalidTable, TooLarge
from gainwood.jobs.children import TaskContext
from gainwood.store import decisions, trees
from gainwood.store.database import Row
from gainwood.store.decisions import Selection
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import RawTable
from gainwood.tables.read import read_file

KEY = "Only the decisions under this key."
SINCE = "Only decisions from this time on. ISO 8601, in UTC unless it has a zone. A date means its midnight."
UNTIL = "Only decisions before this time."

_LOST_PLUS = re.compile(r"(:[0-9.]+) (?=[0-9]{2}:[0-9]{2}$)")  # A query reads the + of a zone as a space.


def _moment(text: Any) -> datetime:
    """pydantic would take 20270301 for seconds since 1970."""
    try:
        moment = datetime.fromisoformat(_LOST_PLUS.sub(r"\1+", text)) if not isinstance(text, datetime) else text
    except (TypeError, ValueError):
        raise ValueError("give a date or a time in ISO 8601, such as 2027-03-01 or 2027-03-01T14:30:00Z") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Key = Annotated[str, BeforeValidator(key_of), WithJsonSchema({"type": "string", "minLength": 1})]
Moment = Annotated[datetime, BeforeValidator(_moment)]


class RecordedRows:
    """Gathers the rows of decisions as JSON text, which takes a fraction of the memory that objects would."""

    def __init__(self, limits: Limits, *, oldest_first: bool = False) -> None:
        self._limits, self._step = replace(limits, max_json_bytes=limits.max_file_bytes), -1 if oldest_first else 1
        self._pages, self._n_bytes = list[bytes](), 0

    def add(self, page: Sequence[Row]) -> None:
        self._pages.append(",".join(decision.cells for decision in page[:: self._step]).encode())
        self._n_bytes += len(self._pages[-1])
        if self._n_bytes > self._limits.max_file_bytes:
            raise TooLarge(
                f"These decisions take more than {self._limits.max_file_bytes:,} bytes. Choose fewer with `since` and "
                "`until`, or raise the setting max_file_bytes."
            )

    def finish(self) -> tuple[bytes, RawTable]:
        """As JSON and as a table. There a nested value becomes its JSON text, since a cell holds one value."""
        body, self._pages = b"[%s]" % b",".join(filter(None, self._pages[:: self._step])), []
        table = read_file(body, ReadOptions(), self._limits)
        for cells in table.cells:
            if isinstance(cells, list) and {list, dict} & set(map(type, cells)):
                cells[:] = [_json_text(cell) if isinstance(cell, list | dict) else cell for cell in cells]
        return body, table


def _json_text(value: object) -> str:
    return msgspec.json.encode(value).decode()


def recorded_table(
    context: TaskContext, selection: Selection, options: ReadOptions
) -> tuple[bytes, RawTable, ReadOptions]:
    """The rows as JSON and as a table, and the options under which they mean what they did to their trees."""
    rows, tree_ids = RecordedRows(context.limits, oldest_first=True), set[str]()
    for found, _ in decisions.pages(context.database, selection):
        rows.add(found)
        tree_ids.update(decision.tree for decision in found)
    if not tree_ids:
        raise InvalidTable(
            f"The alias '{selection.alias}' has no such decisions. GET /aliases/{selection.alias}/decisions lists "
            "those that it has."
        )
    (body, table), categorical, markers = rows.finish(), set[str](), set[str]()
    for tree_id in trees.existing(context.database, tree_ids):
        for column in trees.load(context.database, trees.get(context.database, tree_id))[0].columns:
            markers.update(column.missing_markers)
            categorical.update([column.name] if column.is_categorical and column.name in table.names else [])
    settled = {
        "categorical": [*sorted(categorical - set(options.numeric or ())), *(options.categorical or ())],
        "missing": [*sorted(markers), *(options.missing or ())],
    }
    return body, table, options.model_copy(update=settled)
