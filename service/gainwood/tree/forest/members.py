"""The option `member`, which selects one tree of a forest."""

from gainwood.errors import InvalidOption
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree


def narrowed(model: Tree | Forest, member: int | None) -> Tree | Forest:
    """The whole model, unless a forest's member is asked for."""
    if member is None:
        return model
    if isinstance(model, Tree):
        raise InvalidOption("This is a single tree, and has no members. Leave out `member`.", option="member")
    if member not in range(model.tree_count):
        detail = f"The forest has no member {member}. Give one from 0 to {model.tree_count - 1}."
        raise InvalidOption(detail, option="member")
    return model.member(member)
