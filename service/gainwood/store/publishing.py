"""Storing a finished tree. Its bytes are written first; one transaction then makes it ready and moves its alias."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa

from gainwood.errors import GainwoodError
from gainwood.store import aliases, blobs, resources, trainings
from gainwood.store.database import Database, Row
from gainwood.store.promotion.moves import checked_move
from gainwood.store.promotion.rules import Successor
from gainwood.store.schema import now, trees
from gainwood.tables.spec import Column, ColumnType, Label
from gainwood.tree.forest.model import Forest
from gainwood.tree.forest.stored import pack_model
from gainwood.tree.model import Tree

MOST_CATEGORIES_SHOWN = 200  # Of one column.
_CATEGORY_CHARACTERS_SHOWN = 200_000  # Of all columns together.


@dataclass(frozen=True)
class TreeColumn:
    """Enough to build a form from. `categories` is cut short where there are many; `distinct_count` has them all."""

    name: str
    type: ColumnType
    missing_count: int
    distinct_count: int | None
    categories: list[Label] | None = None
    minimum: Label | None = None
    maximum: Label | None = None
    whole: bool | None = None


def publish_trained(database: Database, row: Row, tree: Tree | Forest, max_aliases: int) -> None:
    """Does nothing if the training has been deleted, or finished by another worker."""
    with _publication(database, tree, row.alias, row.force_alias, max_aliases) as (connection, values, objection):
        if current := trainings.find_unfinished(connection, row.id):
            values["details"]["warnings"][:0] = current.details["warnings"]  # Those from reading the table.
            trainings.finish(connection, current, "ready", **values)
            _settle_alias(connection, current, objection)


def publish_new(
    database: Database,
    tree: Tree | Forest,
    max_aliases: int,
    retry: resources.Retry | None,
    **own: Any,
) -> Row:
    """Store a tree that took no training: a pruned or an imported one, or one that was edited without rows.

    `own` has the values of its row that the tree does not tell, `alias` and `force_alias` among them.
    """
    with _publication(database, tree, own["alias"], own["force_alias"], max_aliases) as (connection, values, objection):
        if earlier := resources.created_before(connection, trees, retry):
            return earlier
        values |= own
        tree_id = resources.new_id("tr")
        row = resources.insert(connection, trees, retry, id=tree_id, status="ready", finished_at=now(), **values)
        _settle_alias(connection, row, objection)
        return connection.execute(trees.select().where(trees.c.id == tree_id)).one()


@contextmanager
def _publication(
    database: Database, tree: Tree | Forest, alias: str | None, force: bool, max_aliases: int
) -> Iterator[tuple[sa.Connection, dict[str, Any], GainwoodError | None]]:
    """An exclusive transaction, the values of the ready tree's row, and what speaks against moving the alias."""
    summary, details = _describe(tree)
    with blobs.staged(database, pack_model(tree)) as blob:
        values = {"progress": 1.0, "tree_blob": blob, "summary": summary, "details": details}
        move = checked_move(database, alias, Successor(tree), force=force, max_aliases=max_aliases)
        with move as (connection, objection):
            blobs.require_whole(connection, blob)
            yield connection, values, objection


def _settle_alias(connection: sa.Connection, row: Row, objection: GainwoodError | None) -> None:
    if row.alias_status != "pending":
        return
    if objection is None:
        aliases.point(connection, row.alias, row.id, row.created_by, forced=row.force_alias, chosen_by=row)
    # The detail may quote a rule, and Postgres takes no NUL.
    status, detail = ("refused", objection.detail.replace("\0", "\ufffd")) if objection else ("moved", None)
    connection.execute(trees.update().where(trees.c.id == row.id).values(alias_status=status, alias_detail=detail))


def _describe(tree: Tree | Forest) -> tuple[dict[str, Any], dict[str, Any]]:
    about = tree.about
    summary = {
        "algorithm": about.algorithm,
        "task": tree.task,
        "target": about.target.name,
        "node_count": tree.node_count,
        "leaf_count": tree.leaf_count,
        "depth": tree.depth,
        "fingerprint": tree.fingerprint,
        "origin": about.origin,
        "counted_on": about.counted_on,
        "scores": about.scores,
        "timings": {"fit_seconds": about.fit_seconds},
    }
    room = _CATEGORY_CHARACTERS_SHOWN // max(1, sum(column.is_categorical for column in tree.columns))
    details = {
        "classes": list(tree.classes) or None,
        "positive_class": None if tree.positive_class is None else tree.classes[tree.positive_class],
        "cutoff": about.cutoff,
        "edits": about.edits,
        "columns": [_describe_column(column, room) for column in tree.columns],
        "required_columns": tree.required_columns,
        "parameters": about.parameters,
        "pruning_path": about.pruning_path,
        "comparison": about.comparison,
        "warnings": list(about.warnings),
    }
    if isinstance(tree, Forest):
        summary["tree_count"], details["importance"] = tree.tree_count, tree.importance
    return msgspec.to_builtins(summary), msgspec.to_builtins(details)


def _describe_column(column: Column, room: int) -> TreeColumn:
    head = column.name, column.type, column.missing_count, column.distinct_count
    if not column.is_categorical:
        low, high = (None if value is None else column.label(value) for value in (column.minimum, column.maximum))
        return TreeColumn(*head, minimum=low, maximum=high, whole=column.whole)
    shown = []
    for category in column.categories[:MOST_CATEGORIES_SHOWN]:
        room -= len(str(category))
        if room < 0:
            break
        shown.append(category)
    return TreeColumn(*head, categories=shown)
