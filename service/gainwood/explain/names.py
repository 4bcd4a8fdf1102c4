"""The columns and classes that a request names."""

from gainwood.errors import InvalidOption, UnknownColumn, did_you_mean
from gainwood.tables.encode.encoder import parse_cell
from gainwood.tables.raw import find_name
from gainwood.tables.spec import Column, Label
from gainwood.tree.model import Model, Tree


def feature_named(tree: Tree, name: str, option: str) -> int:
    names = [column.name for column in tree.columns]
    if (found := find_name(name, names)) is None:
        detail = f"`{option}` names the column '{name}', which the tree does not have.{did_you_mean(name, names)}"
        raise UnknownColumn(detail, column=name, option=option)
    return names.index(found)


def code_named(column: Column, label: Label, option: str) -> int:
    """A category that training saw. Any other is refused, since it is most likely a slip."""
    code = int(parse_cell(column, label))
    if code < 0:
        nearest = did_you_mean(str(label), map(str, column.categories))
        detail = f"`{option}` names {label!r}, which training never saw in '{column.name}'.{nearest}"
        raise InvalidOption(detail, column=column.name, option=option)
    return code


def class_named(tree: Model, label: Label, option: str) -> int:
    if not tree.classes:
        raise InvalidOption(f"`{option}` names a class, but this is a regression tree. Leave it out.", option=option)
    return code_named(tree.about.target, label, option)
