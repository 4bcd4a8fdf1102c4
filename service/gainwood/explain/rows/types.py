"""What to ask about a row's prediction, and the shape of the answer."""

from typing import Annotated, NotRequired

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from gainwood.errors import Notice
from gainwood.explain.report_types import Estimate
from gainwood.tables.spec import Label

MOST_COUNTERFACTUALS = 20


class ExplainOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    for_class: Label | None = Field(
        None, description="The class whose probability `contributions` add up to. Default: the predicted one."
    )
    desired: Label | None = Field(
        None,
        description="The class that counterfactuals must give. For regression, a value to reach or pass. "
        "Default: any other prediction.",
    )
    counterfactuals: int = Field(3, ge=0, le=MOST_COUNTERFACTUALS, description="At most this many for each row.")
    fixed: list[str] | None = Field(None, description="Columns that may not change, besides the tree's own list.")
    increase_only: list[str] | None = Field(None, description="Columns that may only go up, likewise.")
    decrease_only: list[str] | None = Field(None, description="Columns that may only go down, likewise.")


class Step(TypedDict):
    """A node on a row's path, with the condition that led to it and the row's value for that condition."""

    id: int
    condition: str | None
    feature: str | None
    value: Annotated[Label | None, Field(description="Null at the root, and if it is missing or `unseen`.")]
    unseen: NotRequired[Annotated[bool, Field(description="The value is a category that training never saw.")]]
    count: float
    entropy: NotRequired[float]
    variance: NotRequired[float]


class Reason(TypedDict):
    """The path's tests of one column that led to the prediction, as one condition. Of a forest, the row's value."""

    feature: str
    condition: str
    value: Label | None
    unseen: NotRequired[bool]
    contribution: Annotated[float, Field(description="The column's Shapley value for the prediction.")]


class BlendedLeaf(TypedDict):
    """A node whose answer is a part of a blend."""

    id: int
    share: float
    prediction: Label
    probabilities: NotRequired[list[float]]
    fixed: NotRequired[Annotated[bool, Field(description="In the decision, it counts as certain of its prediction.")]]


class Counterfactual(TypedDict):
    """Changes that the predictor has confirmed."""

    changes: Annotated[dict[str, Label], Field(description="Empty if the row has the `desired` prediction already.")]
    distance: Annotated[float, Field(description="Σ |change| / training range; a new category adds 1.")]
    prediction: Label
    probabilities: NotRequired[list[float]]
    node_id: int


class Explanation(TypedDict):
    """Why one row got its prediction. Regression has no probabilities and no class.

    A forest has no `node_id`, `path`, `rule`, interval, `estimate` or `counterfactuals`.
    """

    prediction: Label
    probabilities: NotRequired[list[float]]
    node_id: NotRequired[int]
    path: NotRequired[list[Step]]
    rule: NotRequired[str]
    leaves: NotRequired[Annotated[list[BlendedLeaf], Field(description="Only for a blend: the largest 100 parts.")]]
    probability_interval: NotRequired[
        Annotated[tuple[float, float], Field(description="Wilson's 95% interval for the explained class.")]
    ]
    estimate: NotRequired[
        Annotated[
            Estimate,
            Field(
                description="Of `for_class`, the positive class or else the prediction. A blend has `leaves` instead."
            ),
        ]
    ]
    explained_class: NotRequired[Label]
    base: Annotated[float, Field(description="The mean probability, or value, over the training rows.")]
    contributions: Annotated[
        dict[str, float], Field(description="For each column that the tree tests, the largest in size first.")
    ]
    reasons: Annotated[
        list[Reason],
        Field(description="Only the conditions that moved the row towards its prediction, the strongest first."),
    ]
    counterfactuals: NotRequired[
        Annotated[list[Counterfactual], Field(description="Nearest first. Empty if there is none.")]
    ]


class Explanations(TypedDict):
    tree: str
    classes: NotRequired[list[Label]]
    explanations: list[Explanation]
    warnings: list[Notice]
