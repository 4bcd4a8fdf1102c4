"""Datasets, trees, aliases, traffic and workers."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Time = sa.DateTime(timezone=True)


def resource_columns():
    return [
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("created_at", Time, nullable=False),
        sa.Column("idempotency_key", sa.Text, unique=True),
        sa.Column("request_digest", sa.Text),
    ]


def upgrade():
    op.create_table(
        "pieces",
        sa.Column("blob", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("written_at", Time, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":  # Compressing arrays of floats takes long and saves little.
        op.execute("ALTER TABLE pieces ALTER COLUMN data SET STORAGE EXTERNAL")
    op.create_table(
        "datasets",
        *resource_columns(),
        sa.Column("table_blob", sa.Text, nullable=False, index=True),
        sa.Column("columns_blob", sa.Text, nullable=False, index=True),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
    )
    op.create_table(
        "trees",
        *resource_columns(),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("lane", sa.Text),
        sa.Column("started_at", Time),
        sa.Column("finished_at", Time),
        sa.Column("dataset", sa.Text),
        sa.Column("parent", sa.Text),
        sa.Column("table_blob", sa.Text, index=True),
        sa.Column("tree_blob", sa.Text, index=True),
        sa.Column("alias", sa.Text),
        sa.Column("force_alias", sa.Boolean, nullable=False),
        sa.Column("alias_status", sa.Text),
        sa.Column("alias_detail", sa.Text),
        sa.Column("options", sa.JSON),
        sa.Column("error", sa.JSON),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
    )
    op.create_table(
        "aliases",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("tree", sa.Text, sa.ForeignKey("trees.id"), nullable=False, index=True),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("updated_at", Time, nullable=False),
        sa.Column("rules", sa.JSON),
    )
    op.create_table(
        "alias_moves",
        sa.Column("alias", sa.Text, sa.ForeignKey("aliases.name", ondelete="CASCADE"), primary_key=True),
        sa.Column("version", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("tree", sa.Text, nullable=False, index=True),
        sa.Column("moved_at", Time, nullable=False),
        sa.Column("forced", sa.Boolean, nullable=False),
    )
    op.create_table(
        "traffic",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("tree", sa.Text, sa.ForeignKey("trees.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("since", sa.BigInteger, nullable=False, index=True),
        sa.Column("counts", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("seen_at", Time, nullable=False),
        sa.Column("training_memory_bytes", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "counters",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Double, nullable=False),
    )
    op.create_table(
        "keys",
        sa.Column("role", sa.Text, primary_key=True),
        sa.Column("digest", sa.LargeBinary, nullable=False),
    )
