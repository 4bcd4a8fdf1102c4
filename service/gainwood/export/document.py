"""The shape of the `json` export. A change that an older reader would misread needs a new `VERSION`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from gainwood.tables.spec import Label

FORMAT = "gainwood-tree"
VERSION = 2

Index = Annotated[int, Meta(ge=0, lt=2**31)]
Count = Annotated[float, Meta(ge=0, le=1e18)]
Test = Literal["threshold", "categories", "presence"]
Route = Index | Literal["stop", "blend"]
Verdict = Literal["chosen", "lower_score", "tied", "below_average_gain", "penalised", "overruled"]


class _Part(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    pass


class Question(_Part, kw_only=True):
    feature: str
    test: Test
    threshold: float | None = None
    groups: list[list[Label]] | None = None  # Each branch's categories.
    missing: Route


class Split(Question, kw_only=True):
    children: list[Index]
    unseen: Index | Literal["stop"] = "stop"
    empty_branches: Index = 0
    blended_counts: list[Count] | None = None


class Candidate(Question, kw_only=True):
    verdict: Verdict
    score: float
    threshold_penalty: float = 0.0
    conditional_entropy: float
    gain: float
    split_information: float
    gain_ratio: float
    conditional_gini: float
    known_fraction: float
    branches: list[list[float]]


class Node(_Part, kw_only=True):
    id: Index
    count: Count
    class_counts: list[Count] | None = None
    probabilities: list[float] | None = None
    mean: float | None = None
    variance: float | None = None
    value: float | None = None
    split: Split | None = None
    candidates: list[Candidate] = []


# The least that an import takes.
EXAMPLE = {
    "format": FORMAT,
    "version": VERSION,
    "algorithm": "cart",
    "target": {"name": "approved", "type": "categorical", "categories": ["no", "yes"]},
    "columns": [{"name": "income", "type": "numeric", "minimum": 10, "maximum": 90}],
    "nodes": [
        {
            "id": 0,
            "count": 10,
            "class_counts": [4, 6],
            "probabilities": [0.4, 0.6],
            "split": {"feature": "income", "test": "threshold", "threshold": 35, "missing": 1, "children": [1, 2]},
        },
        {"id": 1, "count": 4, "class_counts": [4, 0], "probabilities": [1, 0]},
        {"id": 2, "count": 6, "class_counts": [0, 6], "probabilities": [0, 1]},
    ],
}
