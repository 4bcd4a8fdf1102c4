"""What a tree says of its own quality. The API shows these as they are."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class TreeScores:
    """By metric: `accuracy`, `log_loss` and, with costs, the mean `cost`; for regression `rmse` and `r2`."""

    training: dict[str, float] = field(default_factory=dict)
    cross_validated: dict[str, float] | None = None
    baseline: dict[str, float] = field(default_factory=dict)  # Of a single leaf, on the training rows.
    folds: int | None = None
    out_of_bag: dict[str, float] | None = None  # Of a forest: each row is answered by the members that never saw it.


@dataclass(frozen=True)
class PruningStep:
    """The tree that pruning leaves when its parameter is `value`."""

    parameter: str
    value: float
    leaf_count: int
    training: dict[str, float]
    cross_validated: dict[str, float] | None
    chosen: bool


@dataclass(frozen=True)
class Comparison:
    """One way of growing a tree that `auto` tried, at its best pruning."""

    algorithm: str
    parameters: dict[str, str | float | int | bool | None]
    leaf_count: int
    cross_validated: dict[str, float]
    folds: int  # On a large table, methods are compared on the first folds only.
    chosen: bool


@dataclass(frozen=True)
class Origin:
    """A table that a tree learnt from. `sha256` is that of the file, or of the JSON body, as it was sent."""

    name: str | None
    sha256: str | None  # Unknown for a dataset that 0.1.0 stored.
    row_count: int


@dataclass(frozen=True)
class BlendedRows:
    """Training rows of one class that C4.5 shared out among the same leaves. It has none of their cells."""

    label: int
    weight: float
    leaves: list[int]
    shares: list[float]
