"""The drift report."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from gainwood.errors import Notice


class NodeDrift(TypedDict):
    """Shares are of all rows. The live one is null while there are none."""

    id: int
    live_count: int
    live_share: float | None
    training_share: float


class BranchDrift(TypedDict):
    """Shares are of the rows at the split."""

    id: Annotated[int, Field(description="The child, or the split's own id for rows that it answers or blends.")]
    condition: str | None
    live_share: float
    training_share: float


class SplitDrift(TypedDict):
    id: int
    feature: str
    live_count: int
    distance: Annotated[float, Field(description="The part of its rows that would have to change branch, 0 to 1.")]
    moved_share: Annotated[float, Field(description="The same as a part of all live rows.")]
    branches: Annotated[list[BranchDrift], Field(description="Those that moved most first.")]


class Increase(TypedDict):
    """The values whose share of the column's rows has grown most."""

    condition: str
    live_share: float
    training_share: float


class ColumnDrift(TypedDict):
    """Rates are of `row_count`, and null while that is 0."""

    name: str
    tested: Annotated[bool, Field(description="Whether any split tests it.")]
    row_count: Annotated[int, Field(description="The live rows that sent it. If it is tested: all live rows.")]
    drifted: Annotated[bool, Field(description="Whether it has moved beyond chance, and far enough to matter.")]
    psi: Annotated[
        float | None,
        Field(description="The population stability index. Null with too few rows, or without training's bins."),
    ]
    p_value: Annotated[
        float | None, Field(description="At most how often chance alone would move one of the columns so far.")
    ]
    largest_increase: Annotated[Increase | None, Field(description="Null unless it has drifted.")]
    missing_rate: float | None
    unseen_rate: Annotated[float | None, Field(description="Of categories that the tree does not know.")]
    out_of_range_rate: Annotated[
        float | None, Field(description="Of numbers or dates outside training's range. Null for categories.")
    ]
    training_missing_rate: Annotated[float | None, Field(description="Null if row weights leave it unknown.")]


class Drift(TypedDict):
    """A forest has no `distance`, `splits` or `nodes`: they are null or empty."""

    tree: str
    row_count: int
    drifted: Annotated[bool, Field(description="Whether any column or split has moved beyond chance.")]
    distance: Annotated[
        float | None,
        Field(description="The part of the rows that would have to end elsewhere. Null with too few rows."),
    ]
    chance_distance: Annotated[float | None, Field(description="About the `distance` that chance alone would give.")]
    columns: Annotated[list[ColumnDrift], Field(description="Every feature that was sent, the most moved first.")]
    splits: Annotated[list[SplitDrift], Field(description="Those that moved beyond chance, the most rows first.")]
    nodes: list[NodeDrift]
    next: Annotated[str | None, Field(description="The `cursor` of the next page of nodes.")]
    warnings: Annotated[list[Notice], Field(description="What could not be compared, such as `too_few_rows`.")]
