"""One change to a tree, and every check of it that needs no rows. Importing this compiles nothing."""

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gainwood.errors import InvalidOption, InvalidTree
from gainwood.learn.checks import check_cutoff, split_feature
from gainwood.learn.options import CUTOFF, ForcedSplit, TrainingOptions
from gainwood.learn.plan import Plan, memory_needed, pruning_method, with_defaults
from gainwood.tables.spec import Label
from gainwood.tree.model import Model

_OF_A_NODE = ("split", "leaf", "prediction", "grow")


class Edit(BaseModel):
    """One of `split`, `leaf`, `prediction` or `grow`, with its `node`; or `cutoff`; or `dataset` alone."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    node: int | None = Field(None, ge=0, description="The id of the node to change. All that is below it is replaced.")
    split: ForcedSplit | None = Field(None, description="Force this test, and grow below it with the tree's options.")
    leaf: bool | None = Field(None, description="Make the node a leaf that decides by its own rows.")
    prediction: Label | None = Field(
        None, description="Make the node a leaf with this class, or this value. What was measured there stays."
    )
    grow: bool | None = Field(None, description="Grow below the node anew, with the tree's options.")
    cutoff: float | None = Field(None, ge=0, le=1, description=CUTOFF)
    dataset: str | None = Field(
        None,
        description="The stored table that all statistics are taken from. Alone, it keeps the tests. "
        "Default for `split` and `grow`: the tree's own.",
    )

    @property
    def changes(self) -> list[str]:
        asked = {"leaf": self.leaf or None, "grow": self.grow or None}
        return [name for name in (*_OF_A_NODE, "cutoff") if asked.get(name, getattr(self, name)) is not None]

    @property
    def grows(self) -> bool:
        return bool(self.split or self.grow)


def check_edit(model: Model, edit: Edit) -> None:
    if len(edit.changes) > 1:
        first, second, *_ = edit.changes
        raise InvalidOption(f"An edit makes one change. Send `{first}` and `{second}` one after the other.")
    if not (edit.changes or edit.dataset) or (edit.node is not None) != bool({*edit.changes} & {*_OF_A_NODE}):
        raise InvalidOption(
            "Say what to change: a `node` with one of `split`, `leaf`, `prediction` and `grow`; or `cutoff`; or "
            "`dataset` alone."
        )
    if (edit.node or 0) >= len(model.nodes.test):
        detail = f"The tree has no node {edit.node}. Its ids run from 0 to {len(model.nodes.test) - 1}."
        raise InvalidOption(detail, option="node")
    if edit.split:
        split_feature(edit.split, model.columns, "split")
    if edit.cutoff is not None:
        check_cutoff(model.about.target.name, len(model.classes), has_costs=model.about.costs is not None)


def options_of(model: Model) -> TrainingOptions:
    """Those that the model was trained with. An imported one may have none, and then gets its algorithm's defaults."""
    about = model.about
    given = {name: value for name, value in about.parameters.items() if name in TrainingOptions.model_fields}
    given |= {"target": about.target.name, "algorithm": about.algorithm, "task": model.task, "cutoff": about.cutoff}
    given["positive_class"] = None if model.positive_class is None else model.classes[model.positive_class]
    try:
        options = TrainingOptions.model_validate(given)
    except ValidationError as error:
        name = error.errors()[0]["loc"][0]
        raise InvalidTree(f"The tree's parameter `{name}` is not valid. Import it again without that.") from None
    regression = model.task == "regression"
    misfits = {
        "algorithm": regression and about.algorithm in ("id3", "c4.5"),
        "criterion": options.criterion and regression != (options.criterion == "squared_error"),
        "monotonic": options.monotonic and (len(model.classes) > 2 or about.algorithm in ("id3", "c4.5")),
    }
    for name in filter(misfits.get, misfits):
        raise InvalidTree(f"The tree's `{name}` does not suit its target or its algorithm. Import it again corrected.")
    return with_defaults(options.model_copy(update={"pruning": pruning_method(options, regression=regression)}))


def memory_to_edit(model: Model, n_rows: int) -> int:
    """The dataset is held twice: as it was stored, and through the tree's columns."""
    n_features = len(model.columns)
    columns = (*model.columns, model.about.target)
    plan = Plan(options_of(model), columns, n_features, None, None, None, tuple(range(n_features)), ())
    return memory_needed(plan, n_rows) + 8 * n_rows * len(columns)
