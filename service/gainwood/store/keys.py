"""Named keys, and the admin key that a service makes for itself. Only their digests are kept."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from gainwood.errors import Forbidden, KeyExists, NotFound
from gainwood.logs import announce
from gainwood.store import counters
from gainwood.store.database import Database, Row
from gainwood.store.schema import UNFINISHED, keys, named_keys, trees

Role = Literal["admin", "train", "predict"]

NAME_PATTERN = re.compile(r"\w[\w.@-]{0,99}")
NAMED_KEY_PREFIX = "gwk_"


@dataclass(frozen=True)
class Caller:
    """Whoever sent a request, as their key has it."""

    name: str | None  # None without a key.
    role: Role | None
    aliases: frozenset[str] | None = None  # The only ones that it may use or move.
    digest: bytes | None = None  # Of a named key.

    @property
    def is_unlimited(self) -> bool:
        return self.role == "admin" and self.aliases is None

    @property
    def may_read_training_data(self) -> bool:
        return self.role in ("admin", "train")

    def may_use(self, alias: str) -> bool:
        return self.aliases is None or alias in self.aliases

    def require_may_change(self, resource: Row) -> None:
        if not self.is_unlimited and resource.created_by != self.name:
            raise Forbidden(f"This key may rename or delete only what it made, and it did not make {resource.id}.")


def digest_of(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()


def shared_admin_digest(database: Database) -> bytes:
    """The first replica to ask makes the key and prints it, once."""
    with database.exclusive() as connection:
        digest: bytes | None = connection.scalar(sa.select(keys.c.digest).where(keys.c.role == "admin"))
        if digest is not None:
            return digest
        key = f"gw_{secrets.token_urlsafe(32)}"
        connection.execute(keys.insert(), {"role": "admin", "digest": digest_of(key.encode())})
    announce(
        f"This service needs a key, and GAINWOOD_ADMIN_KEY is not set, so it made one. It is shown only now:\n\n"
        f"    {key}\n\nSend it as 'Authorization: Bearer KEY'."
    )
    return digest_of(key.encode())


def add(database: Database, name: str, role: Role, aliases: Sequence[str] | None, by: str | None) -> tuple[Row, str]:
    """Returns the key's row, and the key itself."""
    key = NAMED_KEY_PREFIX + secrets.token_urlsafe(32)
    values = {"name": name, "role": role, "aliases": aliases, "digest": digest_of(key.encode()), "created_by": by}
    with database.exclusive() as connection:
        if connection.scalar(sa.select(named_keys.c.name).where(named_keys.c.name == name)):
            raise KeyExists(f"There is a key '{name}' already. Choose another name, or delete that key first.")
        counters.add(connection, counters.KEYS_REVISION)
        return connection.execute(named_keys.insert().returning(named_keys), values).one(), key


def delete(database: Database, name: str) -> None:
    """The moves that its unfinished trainings asked for are called off."""
    with database.deleting() as connection:
        ours = named_keys.c.name == name
        if not NAME_PATTERN.fullmatch(name) or not connection.execute(named_keys.delete().where(ours)).rowcount:
            raise NotFound(f"There is no key '{name[:100]}'. GET /keys lists them.")
        pending = trees.update().where(UNFINISHED, trees.c.created_by == name, trees.c.alias_status == "pending")
        detail = f"The key '{name}', which asked for the move, was deleted."
        connection.execute(pending.values(alias_status="refused", alias_detail=detail))
        counters.add(connection, counters.KEYS_REVISION)


def callers_by_digest(database: Database) -> dict[bytes, Caller]:
    return {
        row.digest: Caller(row.name, row.role, None if row.aliases is None else frozenset(row.aliases), row.digest)
        for row in database.rows(named_keys.select())
    }
