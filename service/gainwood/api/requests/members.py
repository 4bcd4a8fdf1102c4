"""The one way from a stored model to code that knows only single trees."""

from typing import Annotated

from fastapi import Query

from gainwood.api.runtime.loaded import LoadedTree
from gainwood.errors import NeedsOneTree
from gainwood.tree.forest.members import narrowed
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree

MEMBER = "Of a forest, only this tree. The first is 0."
Member = Annotated[int | None, Query(ge=0, description=MEMBER)]


def one_tree(loaded: LoadedTree, reason: str, member: int | None = None) -> Tree:
    """`reason` says why a whole forest will not do, and what will."""
    if isinstance(model := narrowed(loaded.tree, member), Forest):
        raise NeedsOneTree(f"{loaded.id} is a forest. {reason}", tree=loaded.id)
    return model
