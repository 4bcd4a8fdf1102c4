"""The shape of a diff."""

from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gainwood.errors import Notice
from gainwood.tables.spec import Label


class ColumnValues(TypedDict):
    """Exactly the values that a region allows one column. With neither bounds nor lists, every known value."""

    column: str
    above: NotRequired[Label]
    at_most: NotRequired[Label]
    categories: NotRequired[Annotated[list[Label], Field(description="Only these. Empty if no known value is.")]]
    excluded: NotRequired[Annotated[list[Label], Field(description="All but these, unseen categories included.")]]
    missing: bool


class ChangedRegion(TypedDict):
    """Every row here gets `before` from the first tree and `after` from the other."""

    rule: str
    conditions: list[ColumnValues]
    before: Label
    after: Label
    node_ids: Annotated[tuple[int, int], Field(description="In each tree, the node that settles the decision.")]
    share: Annotated[float, Field(description="Of the first tree's training rows, if columns were independent.")]
    changed_rows: NotRequired[Annotated[int, Field(description="The dataset's rows here.")]]
    example: Annotated[dict[str, Label | None], Field(description="A row here.")]


class Diff(TypedDict):
    """Where two trees decide differently, the largest region first. Regions do not overlap."""

    tree: str
    other: str
    complete: Annotated[bool, Field(description="The trees agree on every row outside the regions. See `warnings`.")]
    region_count: int
    row_count: NotRequired[Annotated[int, Field(description="Of the dataset.")]]
    changed_rows: NotRequired[Annotated[int, Field(description="Exact, whether or not the diff is `complete`.")]]
    regions: list[ChangedRegion]
    next: Annotated[str | None, Field(description="The `cursor` of the next page.")]
    warnings: list[Notice]
