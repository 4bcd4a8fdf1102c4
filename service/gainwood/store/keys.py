"""The admin key that a service makes for itself. Only its digest is kept."""

import hashlib
import secrets

import sqlalchemy as sa

from gainwood.logs import announce
from gainwood.store.database import Database
from gainwood.store.schema import keys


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
