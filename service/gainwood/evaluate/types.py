"""The shape of an evaluation. The API shows these as they are."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from gainwood.errors import Notice
from gainwood.evaluate.intervals import Interval
from gainwood.evaluate.scored import WeightKind
from gainwood.tables.spec import Label

Score = float | None
Count = Annotated[float, Field(description="The rows' weight.")]
Predicted = Annotated[
    Score,
    Field(description="The mean value, or probability of the positive class or, with more classes, of the prediction."),
]
Observed = Annotated[Score, Field(description="The mean true value, or the share of the rows that have that class.")]
ObservedInterval = Annotated[Interval | None, Field(description="The 95% interval of `observed`.")]
FlaggedShare = Annotated[Score, Field(description="The share of the rows that are predicted positive.")]
Precision = Annotated[Score, Field(description="Of the rows predicted positive, the share that are positive.")]
Recall = Annotated[Score, Field(description="Of the positive rows, the share that are predicted so.")]
FalsePositiveRate = Annotated[Score, Field(description="Of the other rows, the share that are predicted positive.")]


@dataclass(frozen=True)
class ClassScores:
    """A score is null where it would be 0/0."""

    label: Label | None
    count: Count
    precision: Score
    recall: Score
    f1: Score
    roc_auc: Annotated[Score, Field(description="Of this class against the rest.")]


@dataclass(frozen=True, kw_only=True)
class MainScores:
    accuracy: Score = None
    log_loss: Annotated[Score, Field(description="In nats.")] = None
    roc_auc: Annotated[Score, Field(description="Of the positive class or, with more classes, their mean.")] = None
    cost: Annotated[Score, Field(description="The mean over the rows, for a tree with `costs`.")] = None
    ks: Annotated[Score, Field(description="The widest gap between the true and the false positive rate.")] = None
    average_precision: Annotated[Score, Field(description="The precision, averaged over the positive rows.")] = None
    brier: Annotated[Score, Field(description="The mean squared error of the positive class's probability.")] = None
    flagged_share: FlaggedShare = None
    precision: Precision = None
    recall: Recall = None
    false_positive_rate: FalsePositiveRate = None
    rmse: Score = None
    mae: Score = None
    r2: Score = None


@dataclass(frozen=True, kw_only=True)
class Scores(MainScores):
    """Those that do not apply to the task or to the number of classes are null, as are those that would be 0/0."""

    confusion_matrix: Annotated[list[list[float]] | None, Field(description="[actual][predicted]")] = None
    by_class: list[ClassScores] | None = None


@dataclass(frozen=True, kw_only=True)
class Summary(MainScores):
    row_count: int
    count: Count
    roc_auc_interval: Annotated[Interval | None, Field(description="The 95% interval of `roc_auc`, for two classes.")]
    predicted: Predicted
    observed: Observed
    observed_interval: ObservedInterval
    psi: Annotated[Score, Field(description="The population stability index of the leaves' shares against training.")]


@dataclass(frozen=True, kw_only=True)
class Group(Summary):
    """The rows that share a value, a period or a band of values in the column `by`."""

    value: Annotated[Label | None, Field(description="Such as `north`, `2026-03` or `18 to 25`. Null if missing.")]
    low: Annotated[Label | None, Field(description="The least value in a band or a period.")] = None
    high: Annotated[Label | None, Field(description="The greatest.")] = None


@dataclass(frozen=True)
class Band:
    """The rows whose probability is from `low` to `high`."""

    low: float
    high: float
    count: Count
    predicted: Predicted
    observed: Observed
    observed_interval: ObservedInterval


@dataclass(frozen=True)
class CutoffScores:
    """What the tree would do with this `cutoff`. A leaf with a fixed prediction keeps it."""

    cutoff: float
    flagged_share: FlaggedShare
    precision: Precision
    recall: Recall
    lift: Annotated[Score, Field(description="`precision` divided by the positive share of all rows.")]
    false_positive_rate: FalsePositiveRate
    chosen: Annotated[bool, Field(description="It flags the rows that the tree flags now.")]


@dataclass(frozen=True)
class LeafScores:
    """A leaf, or an inner node that answered rows because a value was missing or new to it."""

    node_id: int
    count: Annotated[float, Field(description="The weight of the rows whose prediction has this `node_id`.")]
    predicted: Predicted
    observed: Observed
    observed_interval: ObservedInterval
    prediction: Annotated[Label | None, Field(description="Null where C4.5 blends rows, each to its own answer.")]
    share: Annotated[float, Field(description="Of all rows. Blended ones are shared among leaves, as in training.")]
    training_share: Annotated[float, Field(description="The same of the training rows.")]
    fixed: Annotated[bool, Field(description="An edit has set its prediction, which no cut-off changes.")] = False


@dataclass(frozen=True, kw_only=True)
class Evaluation(Summary, Scores):
    weight: Annotated[str | None, Field(description="The column of weights.")]
    weight_kind: Annotated[WeightKind | None, Field(description="How the intervals took the weights.")]
    group: Annotated[str | None, Field(description="The intervals took rows that share this column for one case.")]
    classes: Annotated[list[Label | None] | None, Field(description="The tree's, then those that only the rows have.")]
    positive_class: Annotated[Label | None, Field(description="Of two classes, the one that the figures speak of.")]
    baseline: Scores
    calibration: Annotated[list[Band] | None, Field(description="For two classes, from the lowest probability up.")]
    cutoffs: Annotated[list[CutoffScores] | None, Field(description="For two classes, from the highest down.")]
    leaves: Annotated[list[LeafScores] | None, Field(description="By `node_id`. Null for a forest.")]
    by: Annotated[str | None, Field(description="The column that `groups` divides the rows by.")]
    groups: list[Group] | None
    warnings: list[Notice]
