"""The database's tables. A change here needs a migration, and `REVISION` set to it."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

REVISION = "0003"

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)


def now() -> datetime:
    return datetime.now(UTC)


class _UtcTime(sa.TypeDecorator[datetime]):
    """SQLite forgets the zone, and Postgres answers in the session's."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


_Json = sa.JSON(none_as_null=True)
_Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _resource_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("number", _Serial, primary_key=True),  # The order of creation.
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("created_at", _UtcTime, nullable=False, default=now),
        sa.Column("idempotency_key", sa.Text, unique=True),
        sa.Column("request_digest", sa.Text),
        sa.Column("created_by", sa.Text),  # A key's name, as every `_by` is.
        sa.Column("name", sa.Text),
        sa.Column("tags", _Json),
        sa.Column("search_text", sa.Text),
    ]


# A blob is a large value, cut into pieces. Its name ends in its length, so a reader knows when it has all of it.
pieces = sa.Table(
    "pieces",
    metadata,
    sa.Column("blob", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("written_at", _UtcTime, nullable=False, default=now),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

datasets = sa.Table(
    "datasets",
    metadata,
    *_resource_columns(),
    sa.Column("table_blob", sa.Text, nullable=False, index=True),
    sa.Column("columns_blob", sa.Text, nullable=False, index=True),  # Enough to check a training's options.
    sa.Column("summary", _Json, nullable=False),  # What a list shows.
    sa.Column("details", _Json, nullable=False),  # What grows with the number of columns.
)

trees = sa.Table(
    "trees",
    metadata,
    *_resource_columns(),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("progress", sa.Double, nullable=False, default=0.0),
    sa.Column("lane", sa.Text),
    sa.Column("started_at", _UtcTime),
    sa.Column("finished_at", _UtcTime),
    sa.Column("dataset", sa.Text),  # No foreign keys: a tree outlives its dataset and its parent.
    sa.Column("parent", sa.Text),
    sa.Column("table_blob", sa.Text, index=True),  # Only until training ends.
    sa.Column("tree_blob", sa.Text, index=True),
    sa.Column("alias", sa.Text),
    sa.Column("force_alias", sa.Boolean, nullable=False, default=False),
    sa.Column("alias_status", sa.Text),
    sa.Column("alias_detail", sa.Text),
    sa.Column("options", _Json),
    sa.Column("error", _Json),
    sa.Column("summary", _Json, nullable=False),
    sa.Column("details", _Json, nullable=False),
)
UNFINISHED = trees.c.status.in_([sa.literal_column("'queued'"), sa.literal_column("'training'")])
BLOB_OWNERS = (datasets.c.table_blob, datasets.c.columns_blob, trees.c.table_blob, trees.c.tree_blob)

aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("tree", sa.Text, sa.ForeignKey("trees.id"), nullable=False, index=True),
    sa.Column("version", sa.BigInteger, nullable=False),  # The revision at which it last changed.
    sa.Column("updated_at", _UtcTime, nullable=False),
    sa.Column("rules", _Json),
    sa.Column("gate", _Json),
    sa.Column("record", _Json),
    sa.Column("absent_columns", _Json),  # When callers last left each one out.
)

# No foreign keys: it outlives the alias, the trees and the keys.
alias_history = sa.Table(
    "alias_history",
    metadata,
    sa.Column("alias", sa.Text, primary_key=True),
    sa.Column("version", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("change", sa.Text, nullable=False),
    sa.Column("tree", sa.Text, nullable=False, index=True),
    sa.Column("changed_at", _UtcTime, nullable=False),
    sa.Column("changed_by", sa.Text),
    sa.Column("forced", sa.Boolean, nullable=False),
    sa.Column("settings", _Json),  # The new value of each that changed, by the name of its column in `aliases`.
)

# No foreign keys: it outlives the alias, and a tree that is deleted by force. Times are microseconds of Unix time.
decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("number", _Serial, primary_key=True),
    sa.Column("alias", sa.Text, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("decided_at", sa.BigInteger, nullable=False),
    sa.Column("expires_at", sa.BigInteger, nullable=False, index=True),
    sa.Column("tree", sa.Text, nullable=False),
    sa.Column("cells", sa.Text, nullable=False),
    sa.Column("answer", sa.Text, nullable=False),
    sa.Index("ix_decisions_key", "alias", "key", "decided_at", "number"),
    sa.Index("ix_decisions_decided_at", "alias", "decided_at", "number"),
    sa.Index("ix_decisions_tree", "tree", "expires_at"),
)

traffic = sa.Table(
    "traffic",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("tree", sa.Text, sa.ForeignKey("trees.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("since", sa.BigInteger, nullable=False, index=True),  # Seconds of Unix time.
    sa.Column("counts", sa.LargeBinary, nullable=False),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("seen_at", _UtcTime, nullable=False),
    sa.Column("training_memory_bytes", sa.BigInteger, nullable=False),
)

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Double, nullable=False),
)

# The key that a service makes for itself.
keys = sa.Table(
    "keys",
    metadata,
    sa.Column("role", sa.Text, primary_key=True),
    sa.Column("digest", sa.LargeBinary, nullable=False),
)

named_keys = sa.Table(
    "named_keys",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("aliases", _Json),
    sa.Column("digest", sa.LargeBinary, nullable=False),
    sa.Column("created_at", _UtcTime, nullable=False, default=now),
    sa.Column("created_by", sa.Text),
)
