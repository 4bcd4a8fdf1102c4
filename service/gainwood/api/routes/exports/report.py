"""The export `report`, which needs more than the tree: its aliases' rules, and a dataset to score it on."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from fastapi import Query

from gainwood.api.routes.evaluation import EvaluateRequest, rows_to_score
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.service import Service
from gainwood.errors import InvalidOption, NotFound, Notice
from gainwood.evaluate.labelled import dividing_columns, score_table
from gainwood.evaluate.scored import WeightKind
from gainwood.evaluate.subgroups import Period
from gainwood.explain.rules.types import Rule
from gainwood.export.formats import checked_options
from gainwood.jobs.children import TaskContext
from gainwood.report.subject import Subject, Trial
from gainwood.store import datasets
from gainwood.store.database import Row
from gainwood.store.keys import Caller
from gainwood.store.promotion.rules import Rules
from gainwood.store.promotion.standing_rules import tree_with_rules
from gainwood.tree.forest.members import narrowed
from gainwood.tree.model import Tree

MOST_BY = 10


def _as_in_evaluating(option: str) -> Any:
    description = EvaluateRequest.model_fields[option].description or ""
    return Query(description=f"For `report`: {description[0].lower()}{description[1:]}")


@dataclass(frozen=True)
class ReportOptions:
    dataset: Annotated[str | None, Query(description="For `report`: a stored, labelled table to score on.")] = None
    by: Annotated[
        list[str] | None, Query(max_length=MOST_BY, description="For `report`: columns to also score by.")
    ] = None
    period: Annotated[Period | None, _as_in_evaluating("period")] = None
    target: Annotated[str | None, _as_in_evaluating("target")] = None
    weight: Annotated[str | None, _as_in_evaluating("weight")] = None
    weight_kind: Annotated[WeightKind | None, _as_in_evaluating("weight_kind")] = None
    group: Annotated[str | None, _as_in_evaluating("group")] = None
    allow_absent: Annotated[bool | None, _as_in_evaluating("allow_absent")] = None

    @property
    def given(self) -> dict[str, Any]:
        """An empty field is one that a form's user left alone."""
        options = vars(self) | {"by": [name for name in self.by or () if name]}
        return {name: value for name, value in options.items() if value}


async def report_of(
    service: Service, caller: Caller, name: str, member: int | None, given: dict[str, Any]
) -> tuple[str, bytes]:
    """The tree's id, and its report."""
    row, rules = await service.query(tree_with_rules, name, caller)
    loaded = await service.trees.get(row.id)
    options = checked_options(narrowed(loaded.tree, member), "report", given)
    if "dataset" not in options and (option := min(options.keys() - {"depth"}, default=None)):
        detail = f"`{option}` is about the table that the report scores the tree on. Name one as `dataset`."
        raise InvalidOption(detail, option=option)
    dataset = await service.query(datasets.get, options["dataset"]) if "dataset" in options else None
    return row.id, await service.offload.run(_write, loaded, member, row, rules, dataset, options, small=False)


def _write(
    context: TaskContext,
    loaded: LoadedTree,
    member: int | None,
    row: Row,
    rules: dict[str, Rules],
    dataset: Row | None,
    options: dict[str, Any],
) -> bytes:
    from gainwood.report.document import to_report  # Only a child that writes a report loads the templates.

    tree = narrowed(loaded.tree, member)
    assert isinstance(tree, Tree)
    by_alias = {alias: [Rule.model_validate(rule) for rule in each] for alias, each in rules.items()}
    warnings = _reading_warnings(context, loaded, row)
    subject = Subject(tree, row.id, member, row.created_at, row.parent, row.dataset, by_alias, warnings)
    return to_report(
        subject, _trial(context, loaded, tree, dataset, options) if dataset else None, options.get("depth")
    )


def _reading_warnings(context: TaskContext, loaded: LoadedTree, row: Row) -> list[Notice]:
    """A trained tree's row has them beside its own. For one that was edited or pruned, only its dataset has them."""
    found = row.details["warnings"]
    if row.parent and row.dataset:
        with suppress(NotFound):
            found = datasets.get(context.database, row.dataset).details["warnings"]
    return [each for each in msgspec.convert(found, list[Notice]) if each not in loaded.tree.about.warnings]


def _trial(context: TaskContext, loaded: LoadedTree, tree: Tree, dataset: Row, options: dict[str, Any]) -> Trial:
    table = datasets.load_table(context.database, dataset)
    rows = rows_to_score(context, loaded, table, EvaluateRequest(allow_absent=options.get("allow_absent", False)))
    columns: dict[str, Any] = {name: options.get(name) for name in ("target", "weight", "weight_kind", "group")}
    scored = score_table(tree, table, rows=rows, **columns)
    by = dividing_columns(scored, table, options.get("by", ()), options.get("period"))
    warnings = msgspec.convert(dataset.details["warnings"], list[Notice])
    return Trial(scored, datasets.origin_of(dataset), dataset.id, by, warnings)
