"""What a tree does over all possible rows: against another tree, and against rules."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request

from gainwood.api.http.openapi import TreeName, takes_options
from gainwood.api.http.pagination import DEFAULT_LIMIT, Cursor, Limit
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.intake import take_options
from gainwood.api.requests.members import one_tree
from gainwood.api.requests.options import RowOptions
from gainwood.api.requests.sources import rows_for
from gainwood.api.routes.examples import ALIAS
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.service import TheService
from gainwood.errors import Notice
from gainwood.explain.diff.regions import diff
from gainwood.explain.diff.types import Diff
from gainwood.explain.rules.checks import check
from gainwood.explain.rules.types import CheckOptions, Findings
from gainwood.jobs.children import TaskContext
from gainwood.store import datasets
from gainwood.store.database import Row
from gainwood.tables.raw import find_name

router = APIRouter(tags=["explanations"])

_OWNERS_ARE_APPROVED = {"rules": [{"when": [{"column": "owns_house", "op": "=", "value": "yes"}], "always": "yes"}]}
_NO_DIFF = "Its members together make too many regions to list. Evaluate both models on one table instead."
_NO_CHECK = "Its members together make too many regions to prove a rule over. Train a single tree instead."


@router.get("/trees/{tree}/diff/{other}", response_model=Diff)
async def diff_trees(
    tree: TreeName,
    other: Annotated[str, Path(description="The tree to compare with.", openapi_examples={ALIAS: {"value": ALIAS}})],
    service: TheService,
    dataset: Annotated[str | None, Query(description="A stored table, whose rows are counted in each region.")] = None,
    allow_absent: Annotated[bool, Query(description="Treat a column that the dataset lacks as missing.")] = False,
    tolerance: Annotated[
        float, Query(ge=0, allow_inf_nan=False, description="For regression: values this close are the same.")
    ] = 0.0,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Reply:
    """The regions where the two trees decide differently, as rules, the largest first."""
    trees = await service.trees.get(tree), await service.trees.get(other)
    stored = None if dataset is None else await service.query(datasets.get, dataset)
    reading = RowOptions(allow_absent=allow_absent)
    return await service.offload.run(_diff, *trees, stored, reading, tolerance, limit, int(cursor or 0), small=False)


def _diff(
    context: TaskContext,
    first: LoadedTree,
    second: LoadedTree,
    dataset: Row | None,
    reading: RowOptions,
    tolerance: float,
    limit: int,
    start: int,
) -> Reply:
    trees, rows = (one_tree(first, _NO_DIFF), one_tree(second, _NO_DIFF)), None
    if dataset is not None:
        table = datasets.load_table(context.database, dataset)
        rows = rows_for(context, first, table, reading), rows_for(context, second, table, reading)
    found = diff(trees, (first.id, second.id), rows, tolerance=tolerance, limit=limit, start=start)
    ours, theirs = (tree.about.target.name for tree in trees)
    if find_name(ours, [theirs]) is None:
        detail = f"One tree predicts {ours!r} and the other {theirs!r}, so they answer different questions."
        found["warnings"].insert(0, Notice("different_targets", detail))
    return json_reply(found)


@router.post(
    "/trees/{tree}/check", response_model=Findings, openapi_extra=takes_options(CheckOptions, _OWNERS_ARE_APPROVED)
)
async def check_tree(tree: TreeName, request: Request, service: TheService) -> Reply:
    """Prove each rule over all possible rows, or refute it with a counterexample."""
    options, _ = await take_options(service, request.scope, request.receive, CheckOptions)
    return await service.offload.run(_check, await service.trees.get(tree), options, small=False)


def _check(_: TaskContext, loaded: LoadedTree, options: CheckOptions) -> Reply:
    return json_reply(check(one_tree(loaded, _NO_CHECK), loaded.id, options.rules))
