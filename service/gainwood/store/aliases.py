"""Names for trees. Every move, by a request or by the end of a training, passes `checked_move` and then `point`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from gainwood.errors import Busy, GainwoodError, NotFound, PreconditionFailed, TooManyAliases
from gainwood.store import counters
from gainwood.store.alias_rules import Rules, Successor, vet
from gainwood.store.database import Database, Row
from gainwood.store.schema import UNFINISHED, alias_moves, aliases, now, trees

NAME_PATTERN = re.compile(r"\w[\w.-]{0,99}")
MOST_MOVES_KEPT = 100
_MOST_CHECKS = 20
_COUNT = sa.select(sa.func.count()).select_from(aliases)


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


def find(connection: sa.Connection, name: str) -> Row | None:
    if not NAME_PATTERN.fullmatch(name):
        return None
    return connection.execute(aliases.select().where(aliases.c.name == name)).first()


def get(database: Database, name: str) -> tuple[Row, list[Row]]:
    with database.connect() as connection:
        return with_history(connection, name)


def with_history(connection: sa.Connection, name: str) -> tuple[Row, list[Row]]:
    """The alias and its moves, the newest first."""
    alias = _require(connection, name)
    moves = alias_moves.select().where(alias_moves.c.alias == name, alias_moves.c.version <= alias.version)
    return alias, list(connection.execute(moves.order_by(alias_moves.c.version.desc())))


def page(database: Database, limit: int, cursor: str | None) -> tuple[list[Row], str | None]:
    summaries = sa.select(*(column for column in aliases.c if column.name != "rules"))
    rows = database.rows(summaries.where(aliases.c.name > (cursor or "")).order_by("name").limit(limit + 1))
    return rows[:limit], rows[limit - 1].name if len(rows) > limit else None


def targets(database: Database) -> dict[str, str]:
    return {row.name: row.tree for row in database.rows(sa.select(aliases.c.name, aliases.c.tree))}


@contextmanager
def checked_move(
    database: Database,
    name: str | None,
    successor: Successor,
    *,
    force: bool,
    max_aliases: int,
    rules: Rules | None = None,
) -> Iterator[tuple[sa.Connection, GainwoodError | None]]:
    """An exclusive transaction, and what speaks against the move, if one is asked for.

    `rules` stand in for the alias's own, if the move is to replace those.

    A proof may be slow, so it runs before the transaction, and again if the rules have changed in between.
    """
    if name is None:
        with database.exclusive() as connection:
            yield connection, None
        return
    proved = rules
    for _ in range(_MOST_CHECKS):
        findings = successor.unproved(proved) if proved else []
        with database.exclusive() as connection:
            alias = find(connection, name)
            if rules is None and (due := alias.rules if alias else None) != proved:
                proved = due
                continue
            current = alias and connection.execute(trees.select().where(trees.c.id == alias.tree)).first()
            objection = vet(name, current, findings, successor, force=force)
            if alias is None and connection.execute(_COUNT).scalar_one() >= max_aliases:
                objection = TooManyAliases(f"There are {max_aliases:,} aliases. Delete one, or raise max_aliases.")
            yield connection, objection
            return
    raise Busy(f"The rules of the alias '{name}' keep changing. Try again.")


def point(connection: sa.Connection, name: str, tree_id: str, *, forced: bool, chosen_by: Row | None = None) -> None:
    """`chosen_by` is the tree whose request asked for the move, if the choice was made back then and not now."""
    _supersede_trainings(connection, name, chosen_by)
    version, moved_at = int(counters.add(connection, counters.REVISION)), now()
    values = {"tree": tree_id, "version": version, "updated_at": moved_at}
    if not connection.execute(aliases.update().where(aliases.c.name == name).values(values)).rowcount:
        connection.execute(aliases.insert(), {"name": name, **values})
    move = {"alias": name, "version": version, "tree": tree_id, "moved_at": moved_at, "forced": forced}
    connection.execute(alias_moves.insert(), move)
    ours = alias_moves.c.alias == name
    kept = sa.select(alias_moves.c.version).where(ours).order_by(alias_moves.c.version.desc()).limit(MOST_MOVES_KEPT)
    connection.execute(alias_moves.delete().where(ours, alias_moves.c.version.not_in(kept)))


def set_rules(connection: sa.Connection, name: str, rules: Rules) -> None:
    values = {"rules": rules or None, "version": int(counters.add(connection, counters.REVISION)), "updated_at": now()}
    connection.execute(aliases.update().where(aliases.c.name == name).values(values))


def delete(database: Database, name: str, expectation: Expectation) -> None:
    with database.exclusive() as connection:
        expectation.check(name, _require(connection, name))
        _supersede_trainings(connection, name, None)
        connection.execute(aliases.delete().where(aliases.c.name == name))
        counters.add(connection, counters.REVISION)


def _require(connection: sa.Connection, name: str) -> Row:
    if alias := find(connection, name):
        return alias
    raise NotFound(f"There is no alias '{name[:100]}'. GET /aliases lists them.")


def _supersede_trainings(connection: sa.Connection, name: str, chosen_by: Row | None) -> None:
    """Trainings that asked for the alias before this choice was made no longer get it."""
    earlier = trees.update().where(UNFINISHED, trees.c.alias == name)
    if chosen_by is not None:
        earlier = earlier.where(trees.c.number < chosen_by.number)
    detail = "The alias was moved or deleted after this training was requested, and that newer choice stands."
    connection.execute(earlier.values(alias_status="superseded", alias_detail=detail))
