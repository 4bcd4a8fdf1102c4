"""Names and tags of trees and datasets, and finding them again.

SQLite ignores case only in ASCII, and Postgres by its locale. So each row keeps its words with the case already folded.
"""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from gainwood.store.database import Row
from gainwood.store.schema import aliases, trees

_AROUND_TAG = "\x1f"


def search_text(resource_id: str, summary: Mapping[str, Any], name: str | None, tags: Sequence[str] | None) -> str:
    words = resource_id, name, summary.get("target"), (summary.get("origin") or {}).get("name")
    return " ".join([*map(_folded, filter(None, words)), *map(_marked, tags or ())])


def matching(table: sa.Table, search: str | None, tags: Sequence[str]) -> Iterator[sa.ColumnElement[bool]]:
    """Conditions for the rows that have every word of `search` somewhere, and every tag."""
    for word in _folded(search or "").split():
        found = table.c.search_text.contains(word, autoescape=True)
        if table is trees:
            found |= trees.c.id.in_(sa.select(aliases.c.tree).where(aliases.c.name.icontains(word, autoescape=True)))
        yield found
    for tag in tags:
        yield table.c.search_text.contains(_marked(tag), autoescape=True)


def rename(connection: sa.Connection, table: sa.Table, row: Row, changes: Mapping[str, Any]) -> Row:
    """`changes` has a `name`, `tags` or both."""
    values = {"name": row.name, "tags": row.tags, **changes}
    update = table.update().where(table.c.id == row.id).returning(table)
    return connection.execute(update.values(**values, search_text=search_text(row.id, row.summary, **values))).one()


def _marked(tag: str) -> str:
    return f"{_AROUND_TAG}{_folded(tag)}{_AROUND_TAG}"


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\0", " ").split())
