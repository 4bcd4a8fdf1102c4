"""Classes and categories as options name them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from gainwood.errors import InvalidOption, did_you_mean
from gainwood.learn.options import TrainingOptions
from gainwood.tables.spec import Column, Label, label_order


def index_of(name: Label, labels: Sequence[Label], option: str, column: str) -> int:
    """A query and a JSON key hold only text, so a label that is not text also goes by its JSON spelling."""
    spellings = spellings_of(labels)
    if (spelt := spelling(name)) not in spellings:
        advice = did_you_mean(spelt, spellings) or f" Its values are {', '.join(list(spellings)[:20])}."
        raise InvalidOption(f"`{option}` names '{spelt}', which is no class of '{column}'.{advice}", option=option)
    return spellings[spelt]


def spellings_of(labels: Sequence[Label]) -> dict[str, int]:
    """Text sorts last, and so wins a clash."""
    return {spelling(label): index for index, label in enumerate(labels)}


def spelling(label: Label) -> str:
    return label if isinstance(label, str) else msgspec.json.encode(label).decode().removesuffix(".0")


def with_levels(column: Column, options: TrainingOptions) -> Column:
    """The column in the order that `ordered` gives it. A level that no row has becomes a category too."""
    if (given := (options.ordered or {}).get(column.name)) is None:
        return column
    if not column.is_categorical:
        detail = f"`ordered` names '{column.name}', which is {column.type} and has its own order."
        raise InvalidOption(f"{detail} Leave it out, or list the column in `categorical` too.", column=column.name)
    places = spellings_of(given)
    if len(places) < len(given):
        raise InvalidOption(f"`ordered` lists a level of '{column.name}' twice. List each once.", column=column.name)
    if unlisted := [spelling(label) for label in column.categories if spelling(label) not in places]:
        raise InvalidOption(
            f"`ordered` gives '{unlisted[0]}' no place among the levels of '{column.name}'. List them all."
            f"{did_you_mean(unlisted[0], places)}",
            column=column.name,
        )
    known = {*spellings_of(column.categories), *column.missing_markers, ""}
    categories = [*column.categories, *(_like(column, level) for level in given if spelling(level) not in known)]
    levels = sorted(categories, key=lambda label: places[spelling(label)])
    return replace(column, categories=tuple(sorted(categories, key=label_order)), levels=tuple(levels))


def _like(column: Column, level: Label) -> Label:
    """A level in the type of the column's own."""
    if any(isinstance(label, str) for label in column.categories):
        return spelling(level)
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(spelling(level), type=Label)
    return level
