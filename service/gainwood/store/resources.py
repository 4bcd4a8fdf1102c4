"""What datasets and trees have in common: ids, pages and safe retries."""

import re
import secrets
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from gainwood.errors import IdempotencyKeyReused
from gainwood.store.database import Database, Row
from gainwood.store.naming import search_text

ID_PATTERN = re.compile(r"(tr|ds)_[0-9a-f]{20}")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


@dataclass(frozen=True)
class Retry:
    """An `Idempotency-Key`, and a digest of the request that it came with. It lasts as long as what it created."""

    idempotency_key: str
    request_digest: str


def created_before(connection: sa.Connection, table: sa.Table, retry: Retry | None) -> Row | None:
    if retry is None:
        return None
    row = connection.execute(table.select().where(table.c.idempotency_key == retry.idempotency_key)).first()
    if row is not None and row.request_digest != retry.request_digest:
        raise IdempotencyKeyReused(
            f"This Idempotency-Key was used for a different request, which created {row.id}. Send a new key."
        )
    return row


def replay(database: Database, table: sa.Table, retry: Retry) -> Row | None:
    with database.connect() as connection:
        return created_before(connection, table, retry)


def insert(connection: sa.Connection, table: sa.Table, retry: Retry | None, **values: Any) -> Row:
    values["search_text"] = search_text(values["id"], values["summary"], values.get("name"), values.get("tags"))
    return connection.execute(table.insert().returning(table), values | (asdict(retry) if retry else {})).one()


def page(
    database: Database, table: sa.Table, limit: int, cursor: str | None, *conditions: sa.ColumnElement[bool]
) -> tuple[list[Row], str | None]:
    """Rows without their details, newest first, and the cursor of the next page."""
    query = sa.select(*(column for column in table.c if column.name != "details")).where(*conditions)
    if cursor is not None:
        query = query.where(table.c.number < sa.literal(int(cursor), sa.BigInteger))
    return cut_page(database.rows(query.order_by(table.c.number.desc()).limit(limit + 1)), limit, "number")


def page_by_name(
    database: Database, query: sa.Select[*tuple[Any, ...]], limit: int, cursor: str | None
) -> tuple[list[Row], str | None]:
    name = query.selected_columns.name
    return cut_page(database.rows(query.where(name > (cursor or "")).order_by(name).limit(limit + 1)), limit, "name")


def cut_page(rows: list[Row], limit: int, ordered_by: str) -> tuple[list[Row], str | None]:
    """`rows` has one more than `limit` if there is a next page."""
    return rows[:limit], str(getattr(rows[limit - 1], ordered_by)) if len(rows) > limit else None
