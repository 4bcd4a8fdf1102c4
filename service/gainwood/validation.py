"""Options checked by their pydantic model, with its complaint in our words."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from gainwood.errors import InvalidOption, did_you_mean

Options = TypeVar("Options", bound=BaseModel)

_MOST_CHARACTERS_QUOTED = 60


def validated(model: type[Options], values: Mapping[str, Any]) -> Options:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # Of a union's complaints, the one that got deepest knows most.
        faults = error.errors()
        first = [fault for fault in faults if fault["loc"][:1] == faults[0]["loc"][:1]]
        raise invalid_option(max(first, key=lambda fault: len(fault["loc"]))) from None


def invalid_option(fault: Mapping[str, Any]) -> InvalidOption:
    """`fault` is one of pydantic's."""
    name = str(fault["loc"][0])
    if fault["type"] == "missing" and len(fault["loc"]) == 1:
        return InvalidOption(f"`{name}` is required. Send it in the query, the form or the JSON object.", option=name)
    rule = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    advice = ""
    if fault["type"] == "literal_error" and isinstance(fault["input"], str):
        advice = did_you_mean(fault["input"][:100].lower(), fault["ctx"]["expected"].split("'")[1::2])
    detail = f"`{name}` cannot take {quoted(fault.get('input'))}: {rule[0].lower()}{rule[1:]}.{advice}"
    return InvalidOption(detail, option=name)


def quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _MOST_CHARACTERS_QUOTED else f"{text[:_MOST_CHARACTERS_QUOTED]}…"
