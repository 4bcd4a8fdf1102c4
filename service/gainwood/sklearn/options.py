"""Keyword arguments as the API's options. Python may also name a column by its position, and a class by its value."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from gainwood.errors import InvalidOption, UnknownColumn, did_you_mean
from gainwood.evaluate.scored import WeightKind
from gainwood.evaluate.subgroups import Period
from gainwood.frames import as_plain
from gainwood.learn.labels import spelling
from gainwood.validation import Options, validated

_ONE_COLUMN = ("weight", "group", "time", "by")
_COLUMNS = ("features", "ignore", "categorical", "numeric", "fixed", "increase_only", "decrease_only")
_BY_COLUMN = ("ordered", "monotonic")


class EvaluationOptions(BaseModel):
    weight: str | None = None
    weight_kind: WeightKind | None = None
    group: str | None = None
    by: str | None = None
    period: Period | None = None


def plain_options(given: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """None is the default. `names` are those of X's columns."""
    options = {}
    for option, value in given.items():
        if value is None:
            continue
        if option in _BY_COLUMN and isinstance(value, Mapping):
            value = {_column(option, as_plain(column), names): each for column, each in value.items()}
        value = as_plain(_with_text_keys(value))
        if option in (*_COLUMNS, "missing") and not isinstance(value, list):
            value = [value]
        if option in _ONE_COLUMN:
            value = _column(option, value, names)
        elif option in _COLUMNS:
            value = [_column(option, column, names) for column in value]
        elif option == "first_split" and isinstance(value, dict) and "feature" in value:
            value["feature"] = _column(option, value["feature"], names)
        options[option] = value
    return options


def part_of(options: Mapping[str, Any], model: type[Options]) -> Options:
    return validated(model, {name: value for name, value in options.items() if name in model.model_fields})


def refuse_unknown(given: Collection[str], known: Collection[str], what: str = "option") -> None:
    for name in given:
        if name not in known:
            advice = did_you_mean(str(name), known) or f" The {what}s are {', '.join(known)}."
            raise InvalidOption(f"There is no {what} '{name}' here.{advice}", option=name)


def _with_text_keys(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return {spelling(as_plain(key)): _with_text_keys(each) for key, each in value.items()}


def _column(option: str, column: Any, names: Sequence[str]) -> Any:
    if type(column) is not int:
        return column
    if str(column) in names:  # pandas' labels may be numbers.
        return str(column)
    if not -len(names) <= column < len(names):
        detail = f"`{option}` names column {column}, but X has the columns 0 to {len(names) - 1}."
        raise UnknownColumn(detail, option=option)
    return names[column]
