"""Named keys, a history that outlives its alias, and the columns that an alias's callers leave out."""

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
    op.add_column("aliases", sa.Column("absent_columns", sa.JSON))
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
