"""Rules that a tree must keep, and the shape of the findings."""

from typing import Annotated, Any, Literal, NotRequired, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from typing_extensions import TypedDict

from gainwood.errors import did_you_mean
from gainwood.tables.spec import Label

MOST_RULES = 50
_MOST_ITEMS = 10_000

Operator = Literal["<", "<=", ">", ">=", "=", "!=", "in", "not in", "known", "missing", "unseen"]
Status = Literal["proved", "refuted", "undecided"]
_Labels = Label | Annotated[list[Label], Field(min_length=1, max_length=_MOST_ITEMS)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_and_not_null(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        for name in fields.keys() - cls.model_fields.keys():
            advice = did_you_mean(name[:100], cls.model_fields) or f" The fields are {', '.join(cls.model_fields)}"
            raise ValueError(f"there is no field {name[:100]!r}.{advice.removesuffix('?')}")
        return {name: value for name, value in fields.items() if value is not None}


class RuleCondition(_Strict):
    """A comparison holds only for known values. `!=` and `not in` also hold for categories that training never saw."""

    column: str
    op: Operator
    value: _Labels | None = Field(None, description="A list for `in` and `not in`; none for the last three operators.")
    or_missing: bool = Field(False, description="The condition also holds if the value is missing.")

    @model_validator(mode="after")
    def _value_suits_operator(self) -> Self:
        wanted = "a list as its" if "in" in self.op.split() else "one"
        wanted = "no" if self.op in ("known", "missing", "unseen") else wanted
        if wanted != ("no" if self.value is None else "a list as its" if isinstance(self.value, list) else "one"):
            raise ValueError(f"the operator '{self.op}' takes {wanted} `value`")
        return self


class Rule(_Strict):
    """One claim about all rows that meet `when`: `never`, `always`, `monotonic`, or bounds."""

    name: str | None = Field(None, max_length=200)
    when: list[RuleCondition] = Field([], max_length=100, description="All must hold. Default: every row.")
    never: _Labels | None = Field(None, description="The prediction is not this class, or none of these.")
    always: _Labels | None = Field(None, description="The prediction is this class, or one of these.")
    at_least: float | None = Field(None, description="A lower bound on the value, or the probability of `for_class`.")
    at_most: float | None = Field(None, description="An upper bound on the same.")
    monotonic: dict[str, Literal["increasing", "decreasing"]] | None = Field(
        None,
        min_length=1,
        max_length=20,
        description="Raising the column, with all else equal, never lowers (or raises) that value or probability.",
    )
    for_class: Label | None = Field(
        None,
        description="For bounds and `monotonic`. Default: the `positive_class` if training named one, or else the "
        "second of two classes.",
    )
    complete_rows: bool = Field(False, description="Leave out rows that have a missing value.")
    whole_numbers: bool = Field(False, description="Leave out fractions in columns that had none in training.")

    @model_validator(mode="after")
    def _makes_one_claim(self) -> Self:
        bounds = self.at_most if self.at_least is None else self.at_least
        if sum(claim is not None for claim in (self.never, self.always, self.monotonic, bounds)) != 1:
            raise ValueError("a rule has exactly one of `never`, `always`, `monotonic`, and `at_least` or `at_most`")
        if self.for_class is not None and self.monotonic is None and bounds is None:
            raise ValueError("`for_class` goes with `monotonic`, `at_least` or `at_most`")
        return self


class CheckOptions(_Strict):
    rules: list[Rule] = Field(min_length=1, max_length=MOST_RULES, description="Each is proved or refuted by itself.")


class Counterexample(TypedDict):
    """Rows that break a rule, with the predictor's answers. For `monotonic` there are two, the lower one first."""

    rows: list[dict[str, Label | None]]
    predictions: list[Label]
    probabilities: NotRequired[list[list[float]]]
    node_ids: list[int]


class Finding(TypedDict):
    name: str | None
    statement: Annotated[str, Field(description="The rule in words, as it was understood.")]
    status: Annotated[Status, Field(description="`undecided` is no proof: `detail` says what was not covered.")]
    detail: str
    counterexample: Counterexample | None


class Findings(TypedDict):
    tree: str
    holds: Annotated[bool, Field(description="Every rule is proved.")]
    results: list[Finding]
