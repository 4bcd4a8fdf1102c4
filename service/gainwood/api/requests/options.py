"""Options from a query, a form and a JSON object, merged and checked by one set of rules."""

import types
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import msgspec
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gainwood.api.requests.other_names import known_as
from gainwood.errors import InvalidOption, did_you_mean
from gainwood.store.aliases import NAME_PATTERN
from gainwood.tables.options import ReadOptions
from gainwood.validation import quoted, validated

Options = TypeVar("Options", bound=BaseModel)

MOST_WAIT_SECONDS = 600
LONGEST_NAME, LONGEST_TAG, MOST_TAGS = 200, 100, 20
_ROUTES = {"aliases", "datasets", "docs", "health", "import", "metrics", "predict", "ready", "static", "trees", "v2"}


def _alias_name(name: str) -> str:
    if not NAME_PATTERN.fullmatch(name):
        raise ValueError(
            "an alias has up to 100 letters, digits, '_', '-' and '.', and starts with neither of the last two"
        )
    if name.startswith(("tr_", "ds_")) or name in _ROUTES:
        raise ValueError("an alias may not look like an id or a route")
    return name


def _one_line(text: str) -> str:
    if not text.strip() or any(character < " " for character in text):
        raise ValueError("it must be one line of text")
    return text.strip()


AliasName = Annotated[str, AfterValidator(_alias_name)]
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME), AfterValidator(_one_line)]
_NameOrNone = Annotated[str, Field(max_length=LONGEST_NAME), AfterValidator(lambda name: name and _one_line(name))]
Tag = Annotated[str, Field(min_length=1, max_length=LONGEST_TAG), AfterValidator(_one_line)]
Tags = Annotated[list[Tag], Field(max_length=MOST_TAGS), AfterValidator(lambda tags: list(dict.fromkeys(tags)))]


class StrictOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TableOptions(ReadOptions):
    """The options of a route that takes a table."""

    dataset: str | None = Field(None, description="The id of a stored table, in place of sending one.")


class RowOptions(TableOptions):
    """The options of a route that puts rows through a tree."""

    allow_absent: bool = Field(False, description="If a row lacks a required column, treat it as missing.")


class Renaming(StrictOptions):
    """What is left out stays as it is."""

    name: _NameOrNone | None = Field(None, description="The new name. An empty one removes it.")
    tags: Tags | None = Field(None, description="All of its tags, in place of those that it has.")

    @property
    def changes(self) -> dict[str, Any]:
        return {field: value or None for field, value in self.model_dump(exclude_none=True).items()}


class NewTreeOptions(StrictOptions):
    """The options of a route that makes a tree."""

    name: Name | None = Field(None, description="What people call the tree. Programs use its id or an alias.")
    tags: Tags | None = Field(None, description="Words to find it by.")
    alias: AliasName | None = Field(None, description="Point this alias at the tree once it is ready.")
    force: bool = Field(False, description="Move the alias even if the tree would break its callers.")

    @property
    def row_values(self) -> dict[str, Any]:
        alias = {"alias": self.alias, "force_alias": self.force, "alias_status": self.alias and "pending"}
        return {"name": self.name, "tags": self.tags, **alias}


def parse_options(model: type[Options], fields: Iterable[tuple[str, str]], document: Mapping[str, Any]) -> Options:
    """`fields` come from the query and the form, and `document` from a JSON object."""
    kinds = _kinds(model)
    texts: dict[str, list[str]] = {}
    for name, text in fields:
        texts.setdefault(name, []).append(text)
    refuse_unknown([*texts, *document], kinds)
    values = {name: _from_texts(name, given, kinds[name]) for name, given in texts.items()}
    values = {name: value for name, value in values.items() if value is not None}
    from_json = {name: _from_json(name, value, kinds[name]) for name, value in document.items() if value is not None}
    options = validated(model, values | from_json)
    if twice := values.keys() & from_json.keys():
        other = validated(model, from_json | values)
        for name in twice:
            require_agreement(name, getattr(options, name), getattr(other, name))
    return options


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            advice = known_as(name[:100], known) or did_you_mean(
                name[:100], [*known, "rows"] if "delimiter" in known else known
            )
            advice = advice or (f" The options are {', '.join(sorted(known))}." if known else " This route has none.")
            raise InvalidOption(f"There is no option {quoted(name)} here.{advice}", option=name[:100])


def require_agreement(name: str, one: object, other: object) -> None:
    if one != other:
        raise InvalidOption(f"`{name}` is given as {quoted(one)} and as {quoted(other)}. Give it once.", option=name)


def _from_texts(name: str, texts: list[str], kinds: frozenset[Any]) -> Any:
    """An empty field is one that a form's user left alone."""
    texts = [text for text in texts if text]
    if not texts:
        return None
    if list in kinds:
        decoded = _decoded(texts[0]) if len(texts) == 1 and texts[0].startswith("[") else None
        if isinstance(decoded, list):
            return decoded
        return [(_decoded(text) or text) if text.startswith("{") else text for text in texts]
    for text in texts[1:]:
        require_agreement(name, texts[0], text)
    if dict in kinds and texts[0].lstrip().startswith("{"):
        if (decoded := _decoded(texts[0])) is None:
            raise InvalidOption(f"`{name}` is not valid JSON: {quoted(texts[0])}. Correct it.", option=name)
        return decoded
    return None if texts[0] == "null" and str not in kinds else texts[0]


def _from_json(name: str, value: Any, kinds: frozenset[Any]) -> Any:
    if isinstance(value, bool) and bool not in kinds:  # pydantic would take true for 1.
        raise InvalidOption(f"`{name}` cannot be true or false. See /docs for what it takes.", option=name)
    return [value] if list in kinds and not isinstance(value, list) else value


def _decoded(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None


@cache
def _kinds(model: type[BaseModel]) -> dict[str, frozenset[Any]]:
    """For each option the outermost types that it takes, such as `list`, `dict` or `bool`."""

    def outermost(annotation: Any) -> frozenset[Any]:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return outermost(arguments[0])
        if origin in (Union, types.UnionType):
            return frozenset().union(*map(outermost, arguments))
        return frozenset({origin or annotation})

    return {name: outermost(field.annotation) for name, field in model.model_fields.items()}
