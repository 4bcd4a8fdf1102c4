"""Names for trees. A move must have passed `promotion.moves.checked_move`."""

from dataclasses import dataclass

import sqlalchemy as sa

from gainwood.errors import NotFound, PreconditionFailed
from gainwood.store import resources
from gainwood.store.database import Database, Row
from gainwood.store.decisions import Recording
from gainwood.store.keys import Caller
from gainwood.store.promotion import history
from gainwood.store.schema import UNFINISHED, aliases, trees

NAME_PATTERN = history.NAME_PATTERN
MOST_CHANGES_SHOWN = 100


@dataclass(frozen=True)
class Expectation:
    """The `If-Match` and `If-None-Match` headers of a request."""

    match: str | None = None
    none_match: str | None = None

    def check(self, name: str, alias: Row | None) -> None:
        def names_it(header: str) -> bool:
            tags = {tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")}
            return alias is not None and bool(tags & {"*", str(alias.version)})

        if (self.match is not None and not names_it(self.match)) or (self.none_match and names_it(self.none_match)):
            state = f'points at {alias.tree}, with the ETag "{alias.version}"' if alias else "does not exist"
            raise PreconditionFailed(f"The alias '{name}' {state}. Read it again, and decide anew.")


def require_as_expected(connection: sa.Connection, name: str | None, expectation: Expectation) -> None:
    """For a request that asks for the alias `name`, if it asks for one."""
    if name is not None:
        expectation.check(name, find(connection, name))


def find(connection: sa.Connection, name: str) -> Row | None:
    if not NAME_PATTERN.fullmatch(name):
        return None
    return connection.execute(aliases.select().where(aliases.c.name == name)).first()


def get(database: Database, name: str) -> tuple[Row, list[Row]]:
    with database.connect() as connection:
        return with_history(connection, name)


def with_history(connection: sa.Connection, name: str) -> tuple[Row, list[Row]]:
    """The alias and its last changes, the newest first."""
    alias = _require(connection, name)
    return alias, history.latest(connection, name, MOST_CHANGES_SHOWN, before=alias.version + 1)


def with_versions(database: Database, name: str) -> tuple[Row, list[str]]:
    with database.connect() as connection:
        return _require(connection, name), history.versions(connection, name)


def history_page(database: Database, name: str, limit: int, cursor: str | None) -> tuple[list[Row], str | None]:
    """Also of an alias that has been deleted."""
    with database.connect() as connection:
        history.require_any(connection, name)
        entries = history.latest(connection, name, limit + 1, None if cursor is None else int(cursor))
    return resources.cut_page(entries, limit, "version")


def page(database: Database, limit: int, cursor: str | None, caller: Caller) -> tuple[list[Row], str | None]:
    summaries = sa.select(aliases.c.name, aliases.c.tree, aliases.c.version, aliases.c.updated_at)
    if caller.aliases is not None:
        summaries = summaries.where(aliases.c.name.in_(caller.aliases))
    return resources.page_by_name(database, summaries, limit, cursor)


def count(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(aliases)).scalar_one()


def targets(database: Database) -> tuple[dict[str, str], dict[str, Recording]]:
    """By alias: its tree, and its record if it has one."""
    rows = database.rows(sa.select(aliases.c.name, aliases.c.tree, aliases.c.record))
    recordings = {row.name: Recording(row.name, **row.record) for row in rows if row.record}
    return {row.name: row.tree for row in rows}, recordings


def point(
    connection: sa.Connection,
    name: str,
    tree_id: str,
    by: str | None,
    *,
    forced: bool,
    settings: history.Settings | None = None,
    chosen_by: Row | None = None,
) -> None:
    """`chosen_by` is the tree whose request asked for the move, if the choice was made back then and not now."""
    _supersede_trainings(connection, name, chosen_by)
    _apply(connection, history.add(connection, name, "move", tree_id, by, forced=forced, settings=settings))


def configure(connection: sa.Connection, name: str, settings: history.Settings, by: str | None) -> None:
    tree_id = _require(connection, name).tree
    _apply(connection, history.add(connection, name, "settings", tree_id, by, settings=settings))


def delete(database: Database, name: str, expectation: Expectation, by: str | None) -> None:
    with database.deleting() as connection:
        alias = _require(connection, name)
        expectation.check(name, alias)
        _supersede_trainings(connection, name, None)
        connection.execute(aliases.delete().where(aliases.c.name == name))
        history.add(connection, name, "delete", alias.tree, by)


def _apply(connection: sa.Connection, entry: Row) -> None:
    """An alias changes only as an entry of its history says."""
    values = {"tree": entry.tree, "version": entry.version, "updated_at": entry.changed_at}
    values |= {setting: value or None for setting, value in (entry.settings or {}).items()}
    if not connection.execute(aliases.update().where(aliases.c.name == entry.alias).values(values)).rowcount:
        connection.execute(aliases.insert(), {"name": entry.alias, **values})


def _require(connection: sa.Connection, name: str) -> Row:
    if alias := find(connection, name):
        return alias
    if NAME_PATTERN.fullmatch(name) and history.latest(connection, name, 1):
        raise NotFound(f"The alias '{name}' was deleted. GET /aliases/{name}/history says when, and by whom.")
    raise NotFound(f"There is no alias '{name[:100]}'. GET /aliases lists them.")


def _supersede_trainings(connection: sa.Connection, name: str, chosen_by: Row | None) -> None:
    """Trainings that asked for the alias before this choice was made no longer get it."""
    earlier = trees.update().where(UNFINISHED, trees.c.alias == name)
    if chosen_by is not None:
        earlier = earlier.where(trees.c.number < chosen_by.number)
    detail = "The alias was moved or deleted after this training was requested, and that newer choice stands."
    connection.execute(earlier.values(alias_status="superseded", alias_detail=detail))
