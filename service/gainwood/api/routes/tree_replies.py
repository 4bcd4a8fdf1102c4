"""How a tree describes itself."""

from contextlib import suppress
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from gainwood.api.http.pagination import Page
from gainwood.api.http.problems import Problem
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.service import Service
from gainwood.errors import DamagedData, NewerFormat, Notice
from gainwood.store.database import Row
from gainwood.store.publishing import TreeColumn
from gainwood.tables.spec import Label
from gainwood.tree.report import Comparison, Origin, PruningStep, TreeScores


class Timings(BaseModel):
    fit_seconds: float | None = Field(None, description="From typed columns in memory to the finished tree.")


class TreeSummary(BaseModel):
    """What only training can tell is null or empty until the tree is ready."""

    id: str
    name: str | None
    tags: list[str]
    status: Literal["queued", "training", "ready", "failed"]
    progress: float = Field(description="From 0 to 1.")
    algorithm: Literal["auto", "id3", "c4.5", "cart", "forest"] = Field(description="`auto` only until it has chosen.")
    task: Literal["classification", "regression"]
    target: str
    dataset: str | None = Field(description="The stored table that its counts are of. It may have been deleted since.")
    origin: Origin | None = Field(description="The training table. A tree that is made from another inherits it.")
    counted_on: Origin | None = Field(
        description="The table that its counts are of, if an edit took them from another."
    )
    parent: str | None = Field(description="The tree that this one was pruned or edited from.")
    tree_count: int | None = Field(description="Of a forest. Null for a single tree.")
    node_count: int | None = Field(description="For a forest, of all its members together, as is `leaf_count`.")
    leaf_count: int | None
    depth: int | None = Field(description="For a forest, that of its deepest member.")
    fingerprint: str | None = Field(description="A hash of the tree's tests and leaves.")
    scores: TreeScores
    timings: Timings
    alias: str | None = Field(description="The alias that was asked for with the tree.")
    alias_status: Literal["pending", "moved", "refused", "superseded"] | None
    alias_detail: str | None = Field(description="Why the alias did not move.")
    error: Problem | None
    created_at: datetime
    finished_at: datetime | None


class MadeEdit(BaseModel):
    """A change as it was asked for, with the fields of its request."""

    model_config = ConfigDict(extra="allow")

    tree: str | None = Field(None, description="The tree that it was made on. Its `node` is an id in that tree.")
    description: str = Field(description="The change in one sentence, which names a node by its conditions.")
    origin: Origin | None = Field(None, description="The table that it read, if it read one.")


class Tree(TreeSummary):
    classes: list[Label] | None
    positive_class: Label | None = Field(
        description="Of two classes, the one that rates and ranking figures speak of. Null for any other tree."
    )
    cutoff: float | None = Field(description="The positive class is predicted from this probability up.")
    edits: list[MadeEdit] = Field(description="Every change since training, the first one first.")
    columns: list[TreeColumn] = Field(description="The features that training could use.")
    required_columns: list[str] = Field(description="Those that the tree tests.")
    importance: dict[str, float] | None = Field(description="Of a forest. A single tree's is in its node report.")
    parameters: dict[str, Any] = Field(description="The training options, resolved.")
    pruning_path: list[PruningStep]
    comparison: list[Comparison] = Field(description="What `auto` tried.")
    warnings: list[Notice]


class TreePage(Page[TreeSummary]):
    """The newest first."""


_FROM_ROW = ("id", "name", "status", "progress", "dataset", "parent", "alias", "alias_status", "alias_detail", "error")
_UNTIL_READY: dict[str, Any] = dict.fromkeys(("tree_count", "node_count", "leaf_count", "depth", "fingerprint"))
_DETAILS_UNTIL_READY = {"classes": None, "positive_class": None, "cutoff": None, "importance": None} | dict.fromkeys(
    ("columns", "required_columns", "pruning_path", "comparison", "edits"), ()
)


def summary_of(row: Row) -> dict[str, Any]:
    times = {"created_at": row.created_at, "finished_at": row.finished_at}
    own = {name: getattr(row, name) for name in _FROM_ROW}
    return {
        **own,
        "tags": row.tags or [],
        **_UNTIL_READY,
        "origin": None,
        "counted_on": None,
        "scores": {},
        "timings": {},
        **row.summary,
        **times,
    }


async def tree_reply(service: Service, row: Row, status: int = 200) -> Reply:
    if row.alias_status == "moved":
        await service.trees.notice(row.alias, row.id)
    fields = summary_of(row) | _DETAILS_UNTIL_READY | row.details
    if fields["positive_class"] is None and len(fields["classes"] or ()) == 2:  # Rows from 0.1.0 do not have it.
        with suppress(DamagedData, NewerFormat):
            tree = (await service.trees.get(row.id)).tree
            fields["positive_class"] = tree.classes[tree.positive_class or 0]
    reply = json_reply(fields, status)
    return reply if status == 200 else reply.with_headers({"Location": f"/trees/{row.id}"})
