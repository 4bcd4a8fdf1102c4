"""The drift report, from the counts of a tree or a forest."""

from collections.abc import Iterator

from gainwood.errors import Notice
from gainwood.explain.drift.chance import FEWEST_ROWS
from gainwood.explain.drift.columns import compare_columns, judged, rate
from gainwood.explain.drift.counts import counters_of
from gainwood.explain.drift.reference import (
    counts_are_rows,
    is_from_another_tool,
    is_weighted,
    rows_per_weight,
    weights_are_copies,
)
from gainwood.explain.drift.splits import Flows
from gainwood.explain.drift.types import Drift, NodeDrift
from gainwood.kernels import Longs
from gainwood.tree.forest.model import single_leaf_of
from gainwood.tree.model import Model, Tree


def drift(model: Model, tree_id: str, counts: Longs, *, limit: int = 1000, start: int = 0) -> Drift:
    decided, scale = counts[: counters_of(model).n_nodes], rows_per_weight(model) or 1.0
    n_rows, comparisons, is_unweighted = int(decided.sum()), compare_columns(model, counts, scale), False
    if is_weighted(model) and not weights_are_copies(model):
        # Such weights may turn a sample into the population that live rows come from, or only stress some rows.
        unweighted = compare_columns(model, counts, None)
        is_unweighted = sum(each.psi for each in unweighted) < sum(each.psi for each in comparisons)
        comparisons = unweighted if is_unweighted else comparisons
    report = Drift(
        tree=tree_id,
        row_count=n_rows,
        drifted=False,
        distance=None,
        chance_distance=None,
        columns=judged(model, comparisons),
        splits=[],
        nodes=[],
        next=None,
        warnings=list(_warnings(model, n_rows, is_unweighted)),
    )
    if isinstance(model, Tree):
        flows, stop = Flows(model, decided), min(start + limit, len(decided))
        report["nodes"] = [
            NodeDrift(
                id=node,
                live_count=int(flows.live[node]),
                live_share=rate(flows.live[node], n_rows),
                training_share=float(flows.training[node] / flows.training[0]),
            )
            for node in range(start, stop)
        ]
        report["next"] = str(stop) if stop < len(decided) else None
        if n_rows >= FEWEST_ROWS and not is_unweighted and counts_are_rows(model):
            report["distance"], report["chance_distance"] = flows.distances(scale)
            report["splits"] = flows.drifted_splits(scale)
    report["drifted"] = bool(report["splits"]) or any(column["drifted"] for column in report["columns"])
    return report


def _warnings(model: Model, n_rows: int, is_unweighted: bool) -> Iterator[Notice]:
    if n_rows < FEWEST_ROWS:
        yield Notice(
            "too_few_rows",
            f"Too few rows to tell drift from chance: it takes {FEWEST_ROWS}, and there {_are(n_rows)}. "
            "Compare a longer period or a larger table.",
            row_count=n_rows,
        )
    elif (n_trained := single_leaf_of(model).count) < FEWEST_ROWS:
        yield Notice("few_training_rows", f"Training had only {n_trained:g} rows, so only a very large change shows.")
    if is_from_another_tool(model):
        splits = "" if counts_are_rows(model) else " Its counts are not of rows, so its splits are not compared."
        yield Notice(
            "no_distributions",
            "The tree comes from another tool, whose file does not say how its training values were spread. Columns "
            f"are judged only by a range that the file gives.{splits} Recount it on its training table for the rest.",
        )
    elif model.columns and not model.about.distributions:
        yield Notice(
            "no_distributions",
            "The tree has not kept how its training values were spread, so columns have no `psi`, and are judged only "
            "by their missing, unseen and out-of-range values. Train it again for the rest.",
        )
    if is_unweighted:
        splits = " The tree's own counts are weighted, so its splits are not compared." * isinstance(model, Tree)
        yield Notice(
            "compared_without_weights",
            f"The rows are more like the training rows without their weights, and are compared with those.{splits}",
        )


def _are(count: int) -> str:
    return "is 1" if count == 1 else f"are {count}"
