"""The one way from a stored model to code that knows only single trees."""

from typing import Annotated

from fastapi import Query

from gainwood.api.runtime.loaded import LoadedTree
from gainwood.errors import InvalidOption, NeedsOneTree
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree

MEMBER = "Of a forest, only this tree. The first is 0."
Member = Annotated[int | None, Query(ge=0, description=MEMBER)]


def one_tree(loaded: LoadedTree, reason: str, member: int | None = None) -> Tree:
    """`reason` says why a whole forest will not do, and what will."""
    if isinstance(model := narrowed(loaded, member), Forest):
        raise NeedsOneTree(f"{loaded.id} is a forest. {reason}", tree=loaded.id)
    return model


def narrowed(loaded: LoadedTree, member: int | None) -> Tree | Forest:
    """The whole model, unless a forest's member is asked for."""
    model = loaded.tree
    if member is None:
        return model
    if isinstance(model, Tree):
        raise InvalidOption(f"{loaded.id} is a single tree, and has no members. Leave out `member`.", option="member")
    if member >= model.tree_count:
        detail = f"The forest has no member {member}. Send one from 0 to {model.tree_count - 1}."
        raise InvalidOption(detail, option="member")
    return model.member(member)
