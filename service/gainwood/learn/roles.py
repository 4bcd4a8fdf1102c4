"""What each column is for: a feature, the group or the time of the folds, or an identifier that is left out."""

from dataclasses import replace

import numpy as np

from gainwood.errors import InvalidValue, Notice
from gainwood.kernels import Ints
from gainwood.learn.identifiers import names_groups, names_rows
from gainwood.learn.labels import index_of
from gainwood.learn.options import TrainingOptions
from gainwood.learn.ordered import as_ranks
from gainwood.learn.plan import Plan
from gainwood.learn.sample import Sample
from gainwood.learn.select.cases import cases_of, copies_are_one_case
from gainwood.learn.select.folds import Folds
from gainwood.tables.table import Table
from gainwood.tree.model import default_positive_class

_REPEATED_SHARE_TO_MENTION = 0.1


def assign_roles(
    sample: Sample, table: Table, plan: Plan, validated: bool
) -> tuple[Sample, Folds | None, list[Notice]]:
    """The sample without its identifiers, its folds, and what a user should know of them."""
    options, automatic = plan.options, plan.algorithm in ("auto", "forest")
    listed = {*(options.features or ()), *(options.monotonic or ()), *(options.ordered or ())}
    spare = [
        index
        for index, column in enumerate(table.columns)
        if index not in (plan.target, plan.weight, plan.group, plan.time) and column.name not in listed
    ]
    groups = [index for index in spare if validated and names_groups(table.columns[index], table.cells(index))]
    ids = [index for index in plan.features if names_rows(table.columns[index], table.cells(index), sample.copies)]
    left_out = {*groups, *ids} & {*spare} & {*plan.features} if automatic else set()
    if len(left_out) == len(plan.features) == 1 and not sample.columns[0].is_categorical and not groups:
        left_out = set()  # A table's only feature is meant to be used, even if it counts the rows.
    group = plan.group
    if group is None and groups:  # Accounts belong to customers, so the coarsest keeps the others together too.
        group = min(groups, key=lambda index: table.columns[index].distinct_count or table.n_rows)
    warnings = [
        _id_warning(table.columns[index].name, index in left_out) for index in sorted({*ids, *left_out} - {group})
    ]
    if group is not None and plan.group is None:
        warnings.append(_group_warning(table.columns[group].name, group in left_out))
    sample = sample.without_features([at for at, index in enumerate(plan.features) if index in left_out])
    sample = replace(sample, directions=_directions(options, sample))
    return sample, _folds(as_ranks(sample), table, plan, group, warnings) if validated else None, warnings


def positive_class_of(options: TrainingOptions, sample: Sample) -> int:
    classes = sample.target_column.categories
    if options.positive_class is not None:
        return index_of(options.positive_class, classes, "positive_class", options.target)
    return default_positive_class(classes, sample.class_weights)


def _directions(options: TrainingOptions, sample: Sample) -> Ints | None:
    if not options.monotonic:
        return None
    up = -1 if sample.n_classes == 2 and positive_class_of(options, sample) == 0 else 1
    signs = {name: up if way == "increasing" else -up for name, way in options.monotonic.items()}
    return np.array([signs.get(column.name, 0) for column in sample.columns], np.int32)


def _folds(sample: Sample, table: Table, plan: Plan, group: int | None, warnings: list[Notice]) -> Folds:
    options, repeated = plan.options, copies_are_one_case(sample)
    cases = None
    if repeated or group is not None:
        cases = cases_of(sample, None if group is None else table.cells(group), repeated)
    times = None if plan.time is None else table.cells(plan.time)
    if times is not None and np.isnan(times).any():
        raise InvalidValue(
            f"{np.isnan(times).sum():,} rows have no value in the time column '{options.time}'. Give each its time.",
            column=options.time,
        )
    folds = Folds(sample, options.seed, cases, times, repeated=repeated)
    if not folds.n_folds and (name := options.time or options.group):
        raise InvalidValue(f"Column '{name}' has too few values to train on some and test on others.", column=name)
    if sample.n_copies - folds.n_rows >= _REPEATED_SHARE_TO_MENTION * sample.n_copies:
        detail = (
            f"The table counts {sample.n_copies:,} rows but has only {folds.n_rows:,} different ones, far fewer than "
            "chance would give. Copies of a row were taken for one case, and kept together in cross-validation."
        )
        warnings.append(Notice("repeated_rows", detail, options.weight))
    return folds


def _id_warning(name: str, left_out: bool) -> Notice:
    advice = "A tree that splits on it will not carry over to new rows: `ignore` it."
    if left_out:
        advice = "It was left out. To use it, list it in `features`."
    return Notice("id_column", f"Column '{name}' names or counts the rows, like an ID. {advice}", name)


def _group_warning(name: str, left_out: bool) -> Notice:
    detail = f"Column '{name}' looks like an identifier that repeats. Rows that share it were kept in one fold"
    return Notice(
        "group_column",
        detail + (", and it is no feature. To use it, list it in `features`." if left_out else "."),
        name,
    )
