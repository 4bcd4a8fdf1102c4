"""The one place that decides whether an alias may move. Requests and the ends of trainings all pass `checked_move`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import sqlalchemy as sa

from gainwood.errors import (
    Busy,
    DamagedData,
    Forbidden,
    GainwoodError,
    IncompatibleTree,
    NewerFormat,
    NotFound,
    TooManyAliases,
)
from gainwood.store import aliases, trees
from gainwood.store.database import Database, Row
from gainwood.store.keys import Caller
from gainwood.store.promotion.compatibility import differences
from gainwood.store.promotion.rules import Rules, Successor, unproved_rule

if TYPE_CHECKING:
    from gainwood.tree.model import Model

_MOST_CHECKS = 20
_MOST_DIFFERENCES_TOLD = 10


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
    The alias's present tree is loaded beforehand too, and within the transaction only if it has just changed.
    """
    if name is None:
        with database.exclusive() as connection:
            yield connection, None
        return
    load, proved = lru_cache(1)(partial(_readable_tree, database)), rules
    if not force:
        with suppress(NotFound):
            load(trees.get(database, name).id)
    for _ in range(_MOST_CHECKS):
        findings = successor.unproved(proved) if proved else []
        with database.exclusive() as connection:
            alias = aliases.find(connection, name)
            if rules is None and (due := alias.rules if alias else None) != proved:
                proved = due
                continue
            if alias and (kept := [rule for rule in alias.rules or () if rule in (proved or ())]):
                findings = successor.changed_in_meaning(load(alias.tree), kept) or findings
            objection: GainwoodError | None = None
            if alias is None and aliases.count(connection) >= max_aliases:
                objection = TooManyAliases(f"There are {max_aliases:,} aliases. Delete one, or raise max_aliases.")
            elif findings:
                objection = unproved_rule(name, findings)
            elif alias is not None and not force:
                objection = _incompatibility(alias, load(alias.tree), successor.tree)
            yield connection, objection
            return
    raise Busy(f"The rules of the alias '{name}' keep changing. Try again.")


@dataclass(frozen=True)
class AliasChange:
    """`tree` is an id or an alias. Without `rules` the alias keeps its own."""

    alias: str
    tree: str
    rules: Rules | None
    force: bool
    expectation: aliases.Expectation
    caller: Caller


def give_alias(database: Database, change: AliasChange, *, max_aliases: int, may_prove: bool) -> tuple[Row, list[Row]]:
    """Returns the alias and its history. Raises `ProofNeeded` if there are rules, unless it `may_prove` them."""
    name, rules, row = change.alias, change.rules, trees.get_ready(database, change.tree)
    tree, _ = trees.load(database, row)  # An alias must not leave a working tree for a damaged one.
    successor = Successor(tree, may_prove=may_prove)
    move = checked_move(database, name, successor, force=change.force, max_aliases=max_aliases, rules=rules)
    with move as (connection, objection):
        alias = aliases.find(connection, name)
        change.expectation.check(name, alias)
        settings = _changed_settings(alias, change)
        if objection:
            raise objection
        stays = alias is not None and alias.tree == row.id
        if change.tree == name and not stays:  # The request was to leave it where it is, not to move it back.
            raise Busy(f"The alias '{name}' has changed meanwhile. Try again.")
        if rules is None or not stays:
            trees.find(connection, row.id)  # It may have been deleted since it was loaded.
            aliases.point(connection, name, row.id, change.caller.name, forced=change.force, settings=settings)
        elif settings:
            aliases.configure(connection, name, settings, change.caller.name)
        return aliases.with_history(connection, name)


def _changed_settings(alias: Row | None, change: AliasChange) -> dict[str, Rules]:
    present = (alias and alias.rules) or []
    if change.rules is None or change.rules == present:
        return {}
    if change.caller.role != "admin" and any(rule not in change.rules for rule in present):
        raise Forbidden("This key may add rules to an alias, but not change or remove one. Send an admin key.")
    return {"rules": change.rules}


def _readable_tree(database: Database, tree_id: str) -> "Model | None":
    try:
        return trees.load(database, trees.get(database, tree_id))[0]
    except (DamagedData, NewerFormat):
        return None


def _incompatibility(alias: Row, old: "Model | None", new: "Model") -> IncompatibleTree | None:
    """The detail stands alone, since it is all that a tree's `alias_detail` has."""
    if old is None:
        found = ["cannot be compared with it, as the old one cannot be loaded"]
    elif not (found := differences(old, new, alias.absent_columns)):
        return None
    told, n_more = "; and it ".join(found[:_MOST_DIFFERENCES_TOLD]), len(found) - _MOST_DIFFERENCES_TOLD
    more = f" There are {n_more:,} more differences." if n_more > 0 else ""
    return IncompatibleTree(
        f"Callers of '{alias.name}' rely on {alias.tree}, and the new tree {told}.{more} "
        "If the callers are ready for that, move the alias with `force`.",
        alias=alias.name,
    )
