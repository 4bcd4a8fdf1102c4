"""The service's replies, for type checkers. They are dictionaries, exactly as the API documents them."""

from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

Label = str | bool | int | float
Role = Literal["admin", "train", "predict"]


class Notice(TypedDict):
    code: str
    detail: str
    column: str | None
    rows: list[int] | None
    row_count: int | None


class TreeSummary(TypedDict):
    id: str
    name: str | None
    tags: list[str]
    status: Literal["queued", "training", "ready", "failed"]
    progress: float
    algorithm: Literal["auto", "id3", "c4.5", "cart", "forest"]
    task: Literal["classification", "regression"]
    target: str
    dataset: str | None
    origin: dict[str, Any] | None
    counted_on: dict[str, Any] | None
    parent: str | None
    tree_count: int | None
    node_count: int | None
    leaf_count: int | None
    depth: int | None
    fingerprint: str | None
    scores: dict[str, Any]
    timings: dict[str, float]
    alias: str | None
    alias_status: Literal["pending", "moved", "refused", "superseded"] | None
    alias_detail: str | None
    error: dict[str, Any] | None
    created_at: str
    finished_at: str | None


class Tree(TreeSummary):
    classes: list[Label] | None
    positive_class: Label | None
    cutoff: float | None
    edits: list[dict[str, Any]]
    columns: list[dict[str, Any]]
    required_columns: list[str]
    importance: dict[str, float] | None  # Of a forest. A tree's is in its node report.
    parameters: dict[str, Any]
    pruning_path: list[dict[str, Any]]
    comparison: list[dict[str, Any]]
    warnings: list[Notice]


class Prediction(TypedDict):
    tree: str
    predictions: list[Label]
    classes: NotRequired[list[Label]]
    probabilities: NotRequired[list[list[float]]]
    node_ids: NotRequired[list[int]]  # A forest has none.
    kept: NotRequired[dict[str, list[Any]]]
    warnings: list[Notice]


class PredictionFile(NamedTuple):
    content: bytes
    tree: str
    warnings: list[dict[str, Any]]  # The first ten, each with `code`, `column` and `row_count`.


class DatasetSummary(TypedDict):
    id: str
    name: str | None
    tags: list[str]
    sha256: str | None
    source: str | None
    created_at: str
    row_count: int
    column_count: int


class Dataset(DatasetSummary):
    columns: list[dict[str, Any]]
    reading: dict[str, Any]
    warnings: list[Notice]


class AliasSummary(TypedDict):
    name: str
    tree: str
    version: int
    updated_at: str


class Alias(AliasSummary):
    rules: list[dict[str, Any]]
    gate: dict[str, Any] | None
    record: dict[str, Any] | None
    history: list[dict[str, Any]]


class Key(TypedDict):
    name: str
    role: Role
    aliases: list[str] | None
    created_at: str
    created_by: str | None


class NewKey(Key):
    key: str
    warnings: list[Notice]
