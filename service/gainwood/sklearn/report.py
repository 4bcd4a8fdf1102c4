"""The validation report, with a labelled frame where the service takes a stored dataset."""

from collections.abc import Mapping
from typing import Any

from gainwood.errors import InvalidOption
from gainwood.evaluate.labelled import dividing_columns, score_table
from gainwood.export.formats import checked_options
from gainwood.report.subject import Subject, Trial
from gainwood.sklearn.fitted import Fitted
from gainwood.sklearn.options import EvaluationOptions, part_of, plain_options
from gainwood.tables.options import ReadOptions
from gainwood.tree.forest.members import narrowed
from gainwood.tree.report import Origin


def write_report(fitted: Fitted, member: int | None, given: Mapping[str, Any], reading: ReadOptions) -> bytes:
    from gainwood.report.document import to_report  # Its templates are slow to load.

    options = checked_options(narrowed(fitted.model, member), "report", given)
    dataset, depth, trial = options.pop("dataset", None), options.pop("depth", None), None
    tree = fitted.one_tree("A report is of one tree, so add `member=0` for its first.", member)
    if dataset is not None:
        raw, options = fitted.read(dataset), plain_options(options, fitted.names)
        by = options.pop("by", [])
        asked = part_of(options, EvaluationOptions)
        rows = fitted.encoder.encode(raw, reading, allow_absent=options.get("allow_absent", False))
        columns = asked.model_dump(exclude={"by", "period"})
        scored = score_table(tree, raw, reading, target=options.get("target"), rows=rows, **columns)
        dividing = dividing_columns(scored, raw, by if isinstance(by, list) else [by], asked.period, reading)
        trial = Trial(scored, Origin(None, None, raw.n_rows), by=dividing)
    elif options:
        raise InvalidOption(
            f"`{min(options)}` is for scoring. Give a labelled frame as `dataset`.", option=min(options)
        )
    return to_report(Subject(tree, member=member), trial, depth)
