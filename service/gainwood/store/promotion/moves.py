"""The one place that decides whether an alias may move. Requests and the ends of trainings all pass `checked_move`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from gainwood.errors import (
    Busy,
    DamagedData,
    GainwoodError,
    IncompatibleTree,
    NewerFormat,
    NotFound,
    TooManyAliases,
)
from gainwood.store import aliases, datasets, trees
from gainwood.store.database import Database, Row
from gainwood.store.keys import Caller
from gainwood.store.promotion.alias_settings import changed_settings, in_force
from gainwood.store.promotion.compatibility import differences
from gainwood.store.promotion.gate import Gate, failed_gate, unusable_gate, with_metric
from gainwood.store.promotion.history import Settings
from gainwood.store.promotion.rules import Rules, Successor, unproved_rule

if TYPE_CHECKING:
    from gainwood.tree.forest.model import Forest
    from gainwood.tree.model import Model, Tree

_MOST_CHECKS = 20
_NO_SETTINGS: Settings = {}
_MOST_DIFFERENCES_TOLD, _MOST_DIFFERENCES_LISTED = 10, 1_000


class _Terms(NamedTuple):
    """All of an alias that the slow checks of a move depend on."""

    rules: Rules | None
    gate: Gate | None
    is_new_gate: bool
    rival: str | None  # Under a gate, the id of the tree to match.

    @classmethod
    def of(cls, alias: Row | None, settings: Settings, successor: Successor) -> "_Terms":
        gate = in_force(alias, settings, "gate")
        rival = alias.tree if gate and alias and alias.tree != successor.id else None
        is_new_gate = gate is not None and gate != in_force(alias, {}, "gate")
        return cls(in_force(alias, settings, "rules"), Gate(**gate) if gate else None, is_new_gate, rival)


@contextmanager
def checked_move(
    database: Database,
    name: str | None,
    successor: Successor,
    *,
    force: bool,
    max_aliases: int,
    settings: Settings = _NO_SETTINGS,
) -> Iterator[tuple[sa.Connection, GainwoodError | None]]:
    """An exclusive transaction, and what speaks against the move, if one is asked for.

    `settings` stand in for the alias's own, if the move is to replace those.

    Proofs and scores may be slow, so they come before the transaction, and again if their terms change in between.
    The alias's present tree is loaded beforehand too, and within the transaction only if it has just changed.
    """
    if name is None:
        with database.exclusive() as connection:
            yield connection, None
        return
    load = lru_cache(1)(partial(_readable_tree, database))
    with database.connect() as connection:
        alias = aliases.find(connection, name)
    for _ in range(_MOST_CHECKS):
        terms = _Terms.of(alias, settings, successor)
        findings = successor.unproved(terms.rules) if terms.rules else []
        failure = None if findings else _gate_failure(database, name, terms, successor, load)
        if alias and not force:
            load(alias.tree)
        with database.exclusive() as connection:
            alias = aliases.find(connection, name)
            if _Terms.of(alias, settings, successor) != terms:
                continue
            if alias and (kept := [rule for rule in alias.rules or () if rule in (terms.rules or ())]):
                findings = successor.changed_in_meaning(load(alias.tree), kept) or findings
            if terms.gate and terms.is_new_gate:
                datasets.find(connection, terms.gate.dataset)  # It may have been deleted since the tree was scored.
            objection: GainwoodError | None = failure
            if alias is None and aliases.count(connection) >= max_aliases:
                objection = TooManyAliases(f"There are {max_aliases:,} aliases. Delete one, or raise max_aliases.")
            elif findings:
                objection = unproved_rule(name, findings)
            elif alias is not None and not force and not failure:
                objection = _incompatibility(alias, load(alias.tree), successor.tree)
            yield connection, objection
            return
    raise Busy(f"The alias '{name}' keeps changing. Try again.")


def _gate_failure(
    database: Database, name: str, terms: _Terms, successor: Successor, load: Callable[[str], "Tree | Forest | None"]
) -> GainwoodError | None:
    if terms.gate is None or not (terms.is_new_gate or terms.rival):
        return None
    successor.require_child()
    if terms.is_new_gate and (unusable := unusable_gate(database, terms.gate, successor.tree)):
        return unusable
    return failed_gate(database, name, terms.gate, load(terms.rival), successor.tree) if terms.rival else None


@dataclass(frozen=True)
class AliasChange:
    """`tree` is an id or an alias. The alias keeps the settings that are not among `settings`."""

    alias: str
    tree: str
    settings: Settings
    force: bool
    expectation: aliases.Expectation
    caller: Caller


def give_alias(database: Database, change: AliasChange, *, max_aliases: int, in_child: bool) -> tuple[Row, list[Row]]:
    """Returns the alias and its history. Outside a child, raises `SlowCheck` if there is anything to prove or score."""
    name, wanted, row = change.alias, change.settings, trees.get_ready(database, change.tree)
    tree, _ = trees.load(database, row)  # An alias must not leave a working tree for a damaged one.
    if wanted.get("gate"):
        wanted = {**wanted, "gate": with_metric(wanted["gate"], tree)}
    successor = Successor(tree, row.id, in_child=in_child)
    move = checked_move(database, name, successor, force=change.force, max_aliases=max_aliases, settings=wanted)
    with move as (connection, objection):
        alias = aliases.find(connection, name)
        change.expectation.check(name, alias)
        settings, stays = changed_settings(alias, wanted, change.caller), alias is not None and alias.tree == row.id
        if change.tree == name and not stays:  # The request was to leave it where it is, not to move it back.
            raise Busy(f"The alias '{name}' has changed meanwhile. Try again.")
        if objection:
            raise objection
        if not wanted or not stays:
            trees.find(connection, row.id)  # It may have been deleted since it was loaded.
            aliases.point(connection, name, row.id, change.caller.name, forced=change.force, settings=settings)
        elif settings:
            aliases.configure(connection, name, settings, change.caller.name)
        return aliases.with_history(connection, name)


def _readable_tree(database: Database, tree_id: str) -> "Tree | Forest | None":
    try:
        return trees.load(database, trees.get(database, tree_id))[0]
    except (DamagedData, NewerFormat, NotFound):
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
        differences=found[:_MOST_DIFFERENCES_LISTED],
    )
