"""Lists, a page at a time."""

from typing import Annotated, Generic, TypeVar

from fastapi import Query
from pydantic import BaseModel, Field

Item = TypeVar("Item")

DEFAULT_LIMIT, MOST_LIMIT = 100, 1_000

Limit = Annotated[int, Query(ge=1, le=MOST_LIMIT, description="The most items on the page.")]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$", description="`next` of the page before.")]
NameCursor = Annotated[str | None, Query(pattern=r"^[^\x00]{1,100}$", description="`next` of the page before.")]
Search = Annotated[
    str | None, Query(max_length=200, description="Only those that have each of these words somewhere, in any case.")
]
Tagged = Annotated[
    list[str] | None, Query(max_length=20, description="Only those with this tag. If repeated, with all of them.")
]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The cursor of the next page, or null after the last.")
