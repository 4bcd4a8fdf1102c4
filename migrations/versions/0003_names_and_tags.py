"""Names and tags for trees and datasets, and the text that a search looks through."""

import sqlalchemy as sa
from alembic import op

from gainwood.store.naming import search_text

revision = "0003"
down_revision = "0002"


def upgrade():
    connection = op.get_bind()
    for kind in ("datasets", "trees"):
        op.add_column(kind, sa.Column("name", sa.Text))
        op.add_column(kind, sa.Column("tags", sa.JSON))
        op.add_column(kind, sa.Column("search_text", sa.Text))
        table = sa.table(kind, *map(sa.column, ("id", "name", "search_text")), sa.column("summary", sa.JSON))
        for row in connection.execute(sa.select(table.c.id, table.c.summary)).all():
            summary = dict(row.summary)
            name = summary.pop("name", None)
            values = {"name": name, "summary": summary, "search_text": search_text(row.id, summary, name, None)}
            connection.execute(table.update().where(table.c.id == row.id).values(values))
