"""The options of training and of pruning, each with its legal range. Importing this compiles nothing."""

from typing import Annotated, Any, Literal, Self

import msgspec
from pydantic import BaseModel, ConfigDict, Field, model_validator

from gainwood.tables.spec import Label

PruningMethod = Literal["none", "min_gain", "entropy_loss", "error_based", "cost_complexity"]
Criterion = Literal["gini", "entropy", "squared_error"]

MOST_TREES = 2_000
CUTOFF = "Predict the positive class from this probability up. It changes no test and no probability. Not with `costs`."

_Size = Annotated[int, Field(gt=0, lt=2**31)]
_Cost = Annotated[float, Field(ge=0, le=1e12)]


class ForcedSplit(BaseModel):
    """A test that is given, and not learnt. With neither `threshold` nor `groups`, it is the feature's best."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    feature: str = Field(description="The column to test.")
    threshold: Label | None = Field(
        None, description="A number, a date or an `ordered` level. Branch 0 takes values up to and including it."
    )
    groups: list[list[Label | None]] | None = Field(
        None, min_length=2, description="The categories of each branch. Missing values go where null is listed."
    )
    missing_branch: int | None = Field(
        None, ge=0, description="Where missing values go. Default: down the heaviest branch, or for C4.5 down all."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        """A query and a form hold it as JSON."""
        try:
            return msgspec.json.decode(given) if isinstance(given, str) else given
        except (msgspec.DecodeError, RecursionError):
            raise ValueError('it should be a JSON object, such as {"feature": "age", "threshold": 30}') from None

    @model_validator(mode="after")
    def _is_one_test(self) -> Self:
        if self.threshold is not None and self.groups:
            raise ValueError("a test has a `threshold` or `groups`, and not both")
        if self.missing_branch is not None and self.threshold is None and not self.groups:
            raise ValueError("`missing_branch` goes with a `threshold` or `groups`")
        if (self.missing_branch or 0) >= len(self.groups or range(2)):
            raise ValueError("`missing_branch` is none of its branches, which count from 0")
        return self


class PruningOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    pruning: PruningMethod | None = Field(
        None,
        description="Default: `none` for ID3, `error_based` for C4.5, and `cost_complexity` for CART, "
        "or `entropy_loss` if one of two classes is rare.",
    )
    min_gain: float | None = Field(
        None, ge=0, description="Merge, from the bottom up, splits that gain less. Selects `min_gain` pruning."
    )
    alpha: float | None = Field(
        None,
        ge=0,
        description="The price of a leaf in `cost_complexity` (which it selects) or `entropy_loss` pruning. "
        "Cross-validated if left out of a training.",
    )
    confidence_factor: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Lower prunes more; default 0.25, or 0.1 with `costs`. Selects `error_based` pruning.",
    )
    max_depth: _Size | None = Field(None, description="The root has depth 0.")
    max_leaves: _Size | None = Field(None, description="The best splits are kept first.")

    @property
    def value(self) -> float | None:
        """How far along the pruning path to cut, if that is given."""
        return self.min_gain if self.alpha is None else self.alpha


class TrainingOptions(PruningOptions):
    target: str = Field(description="The column to predict.")
    algorithm: Literal["auto", "id3", "c4.5", "cart", "forest"] = Field(
        "auto", description="`auto` is the best tree that cross-validation finds. `forest` is a random forest."
    )
    tree_count: int | None = Field(None, gt=0, le=MOST_TREES, description="The trees of a forest. Default: 100.")
    features_per_split: _Size | None = Field(
        None,
        description="How many columns, drawn at random, each split of a forest chooses among. "
        "Default: the square root of their number, or half of them for regression.",
    )
    task: Literal["classification", "regression"] | None = Field(
        None, description="Default: regression for a numeric target with fractions or over 20 distinct values."
    )
    features: list[str] | None = Field(None, description="The columns to use. Default: all others.")
    ignore: list[str] | None = Field(None, description="Columns to leave out.")
    weight: str | None = Field(None, description="A column of row weights.")
    weight_kind: Literal["frequency", "sampling"] | None = Field(
        None, description="`frequency` (default): a row counts that many times. `sampling`: rescaled to mean 1."
    )
    costs: dict[str, dict[str, _Cost]] | Literal["balanced"] | None = Field(
        None, description="Actual class → predicted class → cost, or `balanced`. A mistake not listed costs 1."
    )
    cutoff: float | None = Field(None, ge=0, le=1, description=CUTOFF)
    first_split: ForcedSplit | None = Field(None, description="The root's test. No pruning removes it.")
    criterion: Criterion | None = Field(
        None, description="For CART and forests: `gini` (default) or `entropy`; `squared_error` for regression."
    )
    positive_class: Label | None = Field(
        None,
        description="Of two classes, the one that `cutoff`, `monotonic`, rates and ranking figures speak of. "
        "Default: 1, true or yes where the labels are such, otherwise the rarer.",
    )
    metric: Literal["accuracy", "roc_auc", "log_loss"] | None = Field(
        None, description="What cross-validation chooses by. The default serves all three."
    )
    group: str | None = Field(
        None, description="A column. Rows that share its value stay in one fold. It is no feature."
    )
    time: str | None = Field(
        None, description="A column. Each fold trains on the past and tests on what follows. It is no feature."
    )
    ordered: dict[str, list[Label]] | None = Field(
        None, description="Categorical column → its levels from low to high. Splits keep neighbours together."
    )
    min_leaf_count: float | None = Field(
        None, gt=0, description="The least weight in a leaf. Default: 2 for C4.5 (5 with `costs`), otherwise no limit."
    )
    monotonic: dict[str, Literal["increasing", "decreasing"]] | None = Field(
        None, description="For CART and forests: how the value, or the positive class's chance, may move with a column."
    )
    fixed: list[str] | None = Field(None, description="Columns that counterfactuals may not change.")
    increase_only: list[str] | None = Field(None, description="Columns that counterfactuals may only raise.")
    decrease_only: list[str] | None = Field(None, description="Columns that counterfactuals may only lower.")
    cross_validate: bool | None = Field(
        None, description="Report cross-validated scores even if there is nothing for them to choose."
    )
    seed: int = Field(
        0, ge=0, lt=2**32, description="Decides which rows go into which fold, and all else that is drawn at random."
    )
