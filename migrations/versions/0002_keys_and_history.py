"""Named keys, and for aliases a lasting history, a gate, a record of decisions and the columns that callers omit."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Time = sa.DateTime(timezone=True)


def upgrade():
    op.create_table(
        "named_keys",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("aliases", sa.JSON),
        sa.Column("digest", sa.LargeBinary, nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.Column("created_by", sa.Text),
    )
    for table in ("datasets", "trees"):
        op.add_column(table, sa.Column("created_by", sa.Text))
    for column in ("gate", "record", "absent_columns"):
        op.add_column("aliases", sa.Column(column, sa.JSON))
    op.create_table(
        "alias_history",
        sa.Column("alias", sa.Text, primary_key=True),
        sa.Column("version", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("change", sa.Text, nullable=False),
        sa.Column("tree", sa.Text, nullable=False, index=True),
        sa.Column("changed_at", Time, nullable=False),
        sa.Column("changed_by", sa.Text),
        sa.Column("forced", sa.Boolean, nullable=False),
        sa.Column("settings", sa.JSON),
    )
    op.execute(
        "INSERT INTO alias_history (alias, version, change, tree, changed_at, forced) "
        "SELECT alias, version, 'move', tree, moved_at, forced FROM alias_moves"
    )
    op.drop_table("alias_moves")
    op.create_table(
        "decisions",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("alias", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("decided_at", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False, index=True),
        sa.Column("tree", sa.Text, nullable=False),
        sa.Column("cells", sa.Text, nullable=False),
        sa.Column("answer", sa.Text, nullable=False),
    )
    op.create_index("ix_decisions_key", "decisions", ["alias", "key", "decided_at", "number"])
    op.create_index("ix_decisions_decided_at", "decisions", ["alias", "decided_at", "number"])
    op.create_index("ix_decisions_tree", "decisions", ["tree", "expires_at"])
