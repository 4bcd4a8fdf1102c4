"""What each column is for: a feature, the group or the time of the folds, or an identifier that is left out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from gainwood.errors import InvalidValue, Notice
from gainwood.kernels import Ints
from gainwood.learn.checks import check_cutoff
from gainwood.learn.identifiers import count_values, names_groups, names_people, names_rows
from gainwood.learn.labels import index_of
from gainwood.learn.options import TrainingOptions
from gainwood.learn.ordered import as_ranks
from gainwood.learn.plan import Plan
from gainwood.learn.sample import Sample
from gainwood.learn.select.cases import cases_of, copies_are_one_case
from gainwood.learn.select.census import Census, Keys, TableCensus
from gainwood.learn.select.folds import Folds
from gainwood.tables.spec import Column
from gainwood.tables.table import Table
from gainwood.tree.model import Cutoff, default_positive_class

_REPEATED_SHARE_TO_MENTION = 0.1


class _Cases(NamedTuple):
    keys: Keys | None = None
    repeated: bool = False
    groups: Sequence[int] = ()  # The identifiers that were found to repeat, and whose rows stay together.
    warnings: Sequence[Notice] = ()


def assign_roles(
    sample: Sample, table: Table, plan: Plan, validated: bool
) -> tuple[Sample, Folds | None, list[Notice]]:
    """The sample without its identifiers, its folds, and what a user should know of them."""
    return assign_roles_by(TableCensus(table, sample), sample, table.columns, plan, validated)


def assign_roles_by(
    census: Census, sample: Sample, columns: Sequence[Column], plan: Plan, validated: bool
) -> tuple[Sample, Folds | None, list[Notice]]:
    """`columns` are the whole table's."""
    options, automatic = plan.options, plan.algorithm in ("auto", "forest")
    listed = {*(options.features or ()), *(options.monotonic or ()), *(options.ordered or ())}
    listed |= {options.first_split.feature} if options.first_split else set()
    others = sorted({*range(len(columns))} - {plan.target, plan.weight, plan.group, plan.time})
    spare = [index for index in others if columns[index].name not in listed]
    grouping = [index for index in others if index in spare or names_people(columns[index])] if validated else []
    groups = [index for index in grouping if names_groups(columns[index], census)]
    ids = [index for index in plan.features if names_rows(columns[index], census)]
    left_out = {*groups, *ids} & {*spare} & {*plan.features} if automatic else set()
    if len(left_out) == len(plan.features) == 1 and not sample.columns[0].is_categorical and not groups:
        left_out = set()  # A table's only feature is meant to be used, even if it counts the rows.
    sample = sample.without_features([at for at, index in enumerate(plan.features) if index in left_out])
    sample = replace(sample, directions=directions_of(options, sample), cutoff=_cutoff(options, sample))
    cases, folds = _Cases(), None
    if validated:
        ranked, names = as_ranks(sample), {columns[index].name for index in ids if index in spare}
        kept_ids = [at for at, column in enumerate(ranked.columns) if column.name in names]
        cases = _cases(ranked.without_features(kept_ids) if kept_ids else ranked, census, columns, plan, groups)
        folds = _folds(ranked, census, columns, plan, cases)
    warnings = [
        _id_warning(columns[index].name, index in left_out) for index in sorted({*ids, *left_out} - {*cases.groups})
    ]
    warnings += [_group_warning(columns[index].name, index in left_out) for index in cases.groups]
    return sample, folds, [*warnings, *cases.warnings]


def positive_class_of(options: TrainingOptions, sample: Sample) -> int:
    classes = sample.target_column.categories
    if options.positive_class is not None:
        return index_of(options.positive_class, classes, "positive_class", options.target)
    return default_positive_class(classes, sample.class_weights)


def _cutoff(options: TrainingOptions, sample: Sample) -> Cutoff | None:
    if options.cutoff is None:
        return None
    check_cutoff(sample.target_column.name, sample.n_classes, has_costs=sample.costs is not None)
    return Cutoff(options.cutoff, positive_class_of(options, sample))


def directions_of(options: TrainingOptions, sample: Sample) -> Ints | None:
    is_reversed = options.monotonic and sample.n_classes == 2 and positive_class_of(options, sample) == 0
    return signs_of(options, sample.columns, -1 if is_reversed else 1)


def signs_of(options: TrainingOptions, columns: Sequence[Column], up: int = 1) -> Ints | None:
    if not options.monotonic:
        return None
    signs = {name: up if way == "increasing" else -up for name, way in options.monotonic.items()}
    return np.array([signs.get(column.name, 0) for column in columns], np.int32)


def _cases(plain: Sample, census: Census, columns: Sequence[Column], plan: Plan, groups: list[int]) -> _Cases:
    """`plain` has no identifiers, which would make copies look different."""

    def n_cases(index: int) -> int:
        n_distinct, n_known = count_values(columns[index], census)
        return n_distinct + census.n_rows - n_known

    # By what matters most, should they not all fit: the named group, people, copies, and then shops and the like.
    groups, repeated = sorted(groups, key=n_cases), copies_are_one_case(plain, census)
    people = [index for index in groups if names_people(columns[index])]
    order: list[int | None] = [*([] if plan.group is None else [plan.group]), *people, *[None] * repeated]
    order += [index for index in groups if index not in people]
    if not order:
        return _Cases()
    keys, fits = cases_of(plain, census, [None if at is None else columns[at] for at in order], repeated)
    kept, warnings = list(compress(order, fits)), []
    n_different = census.count_keys(census.row_keys(plain)) if repeated else plain.n_copies
    if plain.n_copies - n_different >= _REPEATED_SHARE_TO_MENTION * plain.n_copies:
        detail = (
            f"The table counts {plain.n_copies:,} rows but has only {n_different:,} different ones, far fewer than "
            "chance would give. Copies of a row "
        )
        if None in kept:
            detail += "were taken for one case, and kept together in cross-validation."
        else:
            detail += "lie in different groups and so in different folds. The cross-validated scores may be too good."
        warnings.append(Notice("repeated_rows", detail, plan.options.weight))
    return _Cases(keys, repeated, [index for index in groups if index in kept], warnings)


def _folds(sample: Sample, census: Census, columns: Sequence[Column], plan: Plan, cases: _Cases) -> Folds:
    options = plan.options
    time = None if plan.time is None else columns[plan.time]
    if time and time.missing_count:
        raise InvalidValue(
            f"{time.missing_count:,} rows have no value in the time column '{options.time}'. Give each its time.",
            column=options.time,
        )
    folds = census.folds(sample, options.seed, cases.keys, time, cases.repeated)
    if not folds.n_folds and (name := options.time or options.group):
        raise InvalidValue(f"Column '{name}' has too few values to train on some and test on others.", column=name)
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
