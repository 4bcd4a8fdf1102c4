"""Each column's live values against its training values."""

import math
from dataclasses import dataclass

import numpy as np

from gainwood.criteria.stability import psi
from gainwood.explain.drift import chance
from gainwood.explain.drift.bins import bins_by_code, edges_of
from gainwood.explain.drift.counts import counters_of
from gainwood.explain.drift.reference import Reference, reference_of
from gainwood.explain.drift.types import ColumnDrift, Increase
from gainwood.kernels import Floats, Longs
from gainwood.tables.spec import Column
from gainwood.tree.conditions import describe_label, describe_name
from gainwood.tree.model import Model

_UNSEEN, _MISSING = -2, -1  # They follow a column's bins.


@dataclass(frozen=True)
class Comparison:
    column: Column
    entry: ColumnDrift  # Before it is known how many columns are compared.
    training: Floats
    live: Floats
    psi: float = 0.0
    p_value: float | None = None


def compare_columns(model: Model, counts: Longs, scale: float | None) -> list[Comparison]:
    """Those that the tree tests, or that were sent and that training had. `scale` is as for `reference_of`."""
    tested, n_rows = set(model.required_columns), int(counts[: counters_of(model).n_nodes].sum())
    found = (
        _compare(model, column, counts, n_rows, reference_of(model, column, scale), column.name in tested)
        for column in model.columns
    )
    return [each for each in found if each.entry["tested"] or (each.entry["row_count"] and _had_values(each))]


def _had_values(comparison: Comparison) -> bool:
    """A column has none if it was empty in training, or absent from the table that the tree was recounted on."""
    return not comparison.column.is_void and comparison.entry["training_missing_rate"] != 1


def judged(model: Model, comparisons: list[Comparison]) -> list[ColumnDrift]:
    """Those that have drifted, by how far; then the others, by how unlikely their change is by chance."""
    n_compared, ranked = sum(each.p_value is not None for each in comparisons), []
    for each in comparisons:
        entry = each.entry.copy()
        if each.p_value is not None:
            entry["p_value"] = p_value = min(each.p_value * n_compared, 1.0)
            entry["drifted"] = p_value <= chance.FALSE_ALARM_RATE and each.psi >= chance.LEAST_PSI
        if entry["drifted"]:
            entry["largest_increase"] = _largest_increase(model, each)
        surprise = 2.0 if each.p_value is None else each.p_value
        ranked.append(((-1.0 if entry["drifted"] else surprise, -each.psi), entry))
    return [entry for _, entry in sorted(ranked, key=lambda pair: pair[0])]


def _compare(model: Model, column: Column, counts: Longs, n_all: int, reference: Reference, tested: bool) -> Comparison:
    counters = counters_of(model)
    own, (n_binned, n_effective) = counters.of_column(counts, column.name), counters.binned(counts)
    # To leave out a column that the tree tests is to send it as missing.
    n_known, n_missing = n_all - own.missing, own.missing if tested else own.sent_missing
    n_rows = n_known + n_missing
    training, live = _histograms(reference, own.bins, n_known, own.unseen, n_missing, own.missing)
    has_range = not column.is_categorical and column.minimum is not None
    entry = ColumnDrift(
        name=column.name,
        tested=tested,
        row_count=n_rows,
        drifted=False,
        psi=None,
        p_value=None,
        largest_increase=None,
        missing_rate=rate(n_missing, n_rows),
        unseen_rate=rate(own.unseen, n_rows),
        out_of_range_rate=rate(own.out_of_range * n_all, n_rows * n_binned) if has_range else None,
        training_missing_rate=None if reference.missing is None else rate(reference.missing, training.sum()),
    )
    if n_rows < chance.FEWEST_ROWS or not training.any():
        return Comparison(column, entry, training, live)
    if reference.missing is None:
        live[_MISSING] = 0.0
    index = psi(training, live)
    entry["psi"] = index if reference.is_detailed and n_binned else None
    sampled = live[:_MISSING] * (n_effective / n_all if n_binned else 1.0)
    p_value = chance.histograms_p(training[:_MISSING], sampled, ordered=not column.is_categorical)
    if training[_MISSING] or live[_MISSING]:
        z = chance.share_z(training[_MISSING], training.sum(), live[_MISSING], live.sum())
        p_value = min(2 * p_value, 2 * chance.two_sided(float(z)), 1.0)
    return Comparison(column, entry, training, live, index, p_value)


def _histograms(
    reference: Reference, bins: Longs, n_known: int, n_unseen: int, fewest_missing: int, most_missing: int
) -> tuple[Floats, Floats]:
    """Training's and the live one. What the counts leave open is settled so that they differ least."""
    n_trained = reference.bins.sum() + reference.trimmed
    n_new = n_unseen / (n_known or 1) * n_trained - reference.trimmed
    as_unseen = reference.maybe_unseen * np.clip(n_new / (reference.maybe_unseen.sum() or 1), 0, 1)
    training = np.append(reference.bins - as_unseen, [reference.trimmed + as_unseen.sum(), reference.missing or 0])
    seen = bins if bins.any() and len(bins) == len(reference.bins) else reference.bins
    # Some callers leave out a value that they do not know, and others a column that the tree does not need.
    n_missing = np.clip(n_known * training[_MISSING] / (n_trained or 1), fewest_missing, most_missing)
    return training, np.append(seen / (seen.sum() or 1) * (n_known - n_unseen), [n_unseen, n_missing])


def _largest_increase(model: Model, comparison: Comparison) -> Increase:
    """Among the bins and, for numbers, among all values up to an edge or beyond it."""
    column, name = comparison.column, describe_name(comparison.column)
    shares = np.array([comparison.live / comparison.live.sum(), comparison.training / comparison.training.sum()])
    conditions = {f"{name} is new to the tree": shares[:, _UNSEEN], f"{name} is missing": shares[:, _MISSING]}
    bins = shares[:, :_UNSEEN]
    if not column.is_categorical:
        for at, edge in enumerate(edges_of(model.about, column).tolist(), 1):
            conditions |= dict(zip(_sides(column, edge), (bins[:, :at].sum(1), bins[:, at:].sum(1)), strict=False))
    elif bins.shape[1] == 1:
        conditions[f"{name} is known"] = bins[:, 0]
    else:
        codes = np.flatnonzero(bins_by_code(model.about, column) == (at := int((bins[0] - bins[1]).argmax())))
        one = f"= {describe_label(column.categories[codes[0]])}" if len(codes) == 1 else ""
        conditions[f"{name} {one or f'is one of {len(codes):,} rarer values'}"] = bins[:, at]
    condition, (live, training) = max(conditions.items(), key=lambda item: item[1][0] - item[1][1])
    return Increase(condition=condition, live_share=float(live), training_share=float(training))


def _sides(column: Column, edge: float) -> list[str]:
    """The conditions for being up to an edge and beyond it. An edge just below a value is told by that value."""
    following = math.nextafter(edge, math.inf)
    signs, value = (("<", ">="), following) if len(repr(following)) < len(repr(edge)) else (("<=", ">"), edge)
    try:
        return [f"{describe_name(column)} {sign} {column.label(value)}" for sign in signs if math.isfinite(value)]
    except OverflowError:  # An imported edge that is no date.
        return []


def rate(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
