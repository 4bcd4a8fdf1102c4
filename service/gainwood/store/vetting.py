"""The one place that decides whether an alias may move to a tree."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gainwood.errors import GainwoodError, IncompatibleTree
from gainwood.store.database import Row
from gainwood.tables.spec import label_order

if TYPE_CHECKING:
    from gainwood.tree.model import Tree

_MOST_NAMED = 10


@dataclass(frozen=True)
class Successor:
    """The tree that an alias is to point at. `load` is for checks that need its nodes."""

    details: Mapping[str, Any]
    load: Callable[[], "Tree"]


def vet(alias: Row, current: Row, successor: Successor, *, force: bool) -> GainwoodError | None:
    """What speaks against moving `alias` from the tree `current`. Runs outside any transaction."""
    if force or not (breach := _breach(current.details, successor.details)):
        return None
    return IncompatibleTree(
        f"Callers of '{alias.name}' rely on {current.id}, and the new tree {breach}. "
        "Update the callers, then move the alias with force.",
        alias=alias.name,
    )


def _breach(old: Mapping[str, Any], new: Mapping[str, Any]) -> str | None:
    known = {column["name"] for column in old["columns"]}
    if unknown := [name for name in new["required_columns"] if name not in known]:
        return f"needs columns that the old one did not know: {_listed(unknown)}"
    old_classes, new_classes = old["classes"] or [], new["classes"] or []
    if list(map(label_order, old_classes)) != list(map(label_order, new_classes)):
        return f"predicts {_listed(new_classes) or 'numbers'} in place of {_listed(old_classes) or 'numbers'}"
    return None


def _listed(values: list[Any]) -> str:
    return ", ".join(map(repr, values[:_MOST_NAMED])) + (", …" if len(values) > _MOST_NAMED else "")
