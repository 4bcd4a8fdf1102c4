"""The shape of the node report. Plain dictionaries, since a page holds tens of thousands of them."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from gainwood.errors import Notice
from gainwood.tables.spec import Label

Verdict = Literal["chosen", "lower_score", "tied", "below_average_gain", "penalised", "overruled"]
TestKind = Literal["threshold", "categories", "presence"]


class Split(TypedDict):
    """A test and its figures, in bits. Regression has `variance_reduction` for the entropy and Gini figures."""

    feature: str
    test: Annotated[TestKind, Field(description="`presence` separates known numbers (branch 0) from missing ones.")]
    threshold: Annotated[Label | None, Field(description="Branch 0 takes values up to and including this.")]
    groups: Annotated[list[list[Label]] | None, Field(description="The categories of each branch.")]
    missing_branch: Annotated[int | None, Field(description="Null if the node answers for itself, or blends.")]
    blends_missing: Annotated[bool, Field(description="A missing value goes down every branch, as in C4.5.")]
    conditional_entropy: NotRequired[float]
    gain: NotRequired[float]
    split_information: float
    gain_ratio: NotRequired[float]
    conditional_gini: NotRequired[float]
    variance_reduction: NotRequired[float]
    known_fraction: NotRequired[Annotated[float, Field(description="C4.5: the share of the count with a value.")]]


class ChosenSplit(Split):
    """The test that a node makes."""

    forced: NotRequired[Annotated[bool, Field(description="The test was given by an edit or by `first_split`.")]]
    unseen_branch: Annotated[int | None, Field(description="For a category in no group. Null if the node answers.")]
    empty_branches: NotRequired[Annotated[int, Field(description="C4.5: branches that no row took. They have no id.")]]


class Branch(TypedDict):
    """The training rows that a candidate would send one way. C4.5's blended rows are not among them."""

    count: float
    class_counts: NotRequired[list[float]]
    entropy: NotRequired[float]
    mean: NotRequired[float]


class Candidate(Split):
    """The split in use at a node, or a feature's best there."""

    score: Annotated[float, Field(description="What the algorithm compared, with costs and C4.5's penalty.")]
    threshold_penalty: NotRequired[Annotated[float, Field(description="C4.5: the bits taken off the gain.")]]
    verdict: Verdict
    reason: Annotated[str | None, Field(description="Why it lost. Null for the split in use.")]
    branches: list[Branch]


class Estimate(TypedDict):
    """How a node's probability or value comes from its training rows.

    `unadjusted` = (`count` × `observed` + `shrinkage` × `prior`) / (`count` + `shrinkage`).
    """

    for_class: NotRequired[Annotated[Label, Field(description="The class that the figures are about.")]]
    count: Annotated[float, Field(description="The weight of the node's training rows.")]
    class_count: NotRequired[Annotated[float, Field(description="The weight of those that have the class.")]]
    observed: Annotated[float, Field(description="The class's share of those rows; for regression, their mean.")]
    shrinkage: Annotated[float, Field(description="m: the prior weighs as much as this many rows. 0 without one.")]
    prior: NotRequired[
        Annotated[float, Field(description="The probability or value that the answer is drawn towards.")]
    ]
    prior_source: NotRequired[
        Annotated[
            Literal["parent", "forest"],
            Field(
                description="`parent`: the prior is the parent node's answer. `forest`: it is the mean answer, in this "
                "node's region, of the forest that the tree learned from."
            ),
        ]
    ]
    unadjusted: Annotated[float, Field(description="What the counts and the prior give.")]
    adjustment: NotRequired[
        Annotated[
            Literal["monotonic", "fixed", "imported"],
            Field(description="Why `answer` is not `unadjusted`: it keeps an order, or an edit or a file has set it."),
        ]
    ]
    answer: Annotated[float, Field(description="The probability or value that the node gives.")]
    expected_costs: NotRequired[
        Annotated[list[float], Field(description="With `costs`: that of predicting each class. The least decides.")]
    ]
    detail: Annotated[str, Field(description="All of this in words.")]


class Condition(TypedDict):
    """All the tests of one column on the way to a node, merged. It names every category."""

    feature: str
    condition: str


class Node(TypedDict):
    """Counts are sums of weights. Regression has `mean` and `variance` for the figures by class."""

    id: int
    parent: int | None
    depth: int
    condition: Annotated[str | None, Field(description="What leads here from the parent.")]
    conditions: NotRequired[
        Annotated[list[Condition], Field(description="If asked for: what leads here from the root.")]
    ]
    children: list[int]
    prediction: Label
    fixed: NotRequired[Annotated[bool, Field(description="An edit has set the leaf's prediction.")]]
    count: float
    class_counts: NotRequired[Annotated[list[float], Field(description="The true counts of the training rows.")]]
    probabilities: NotRequired[Annotated[list[float], Field(description="What the node answers: see `estimate`.")]]
    estimate: Annotated[Estimate, Field(description="Of the positive class, or else of the prediction.")]
    entropy: NotRequired[float]
    gini: NotRequired[float]
    mean: NotRequired[float]
    variance: NotRequired[float]
    split: ChosenSplit | None
    candidates: Annotated[list[Candidate], Field(description="The split in use, then the others by score.")]


class NodeReport(TypedDict):
    """A page of a tree's nodes, in preorder. Those of a `search` come the heaviest first."""

    tree: str
    classes: NotRequired[list[Label]]
    positive_class: NotRequired[Annotated[Label, Field(description="Only for two classes.")]]
    importance: Annotated[dict[str, float], Field(description="Each column's share of the impurity removed.")]
    next: Annotated[str | None, Field(description="The `cursor` of the next page.")]
    nodes: list[Node]
    warnings: Annotated[list[Notice], Field(description="What this page leaves out, or cannot vouch for.")]
