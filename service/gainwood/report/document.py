"""The report as a whole: its parts are gathered here, and the templates lay them out."""

from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain

import jinja2

from gainwood.evaluate.cutoffs import calibration_of
from gainwood.evaluate.scores import evaluation_of, groups_of
from gainwood.evaluate.types import Evaluation
from gainwood.explain.rules.checks import check
from gainwood.export.markup import NOT_XML
from gainwood.report import summary, tables, wording
from gainwood.report.charts import charts_of
from gainwood.report.drawing import drawing_of
from gainwood.report.plot import strip
from gainwood.report.subject import Subject, Trial, standing_of
from gainwood.tree.model import Tree
from gainwood.tree.unverified import is_unverified

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gainwood.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"say": wording, "tables": tables, "strip": strip, "has_shifted": summary.has_shifted}


def to_report(subject: Subject, trial: Trial | None = None, depth: int | None = None) -> bytes:
    """Without a trial it has only what the tree knows of itself. `depth` is that of the drawing."""
    tree, drawing = subject.tree, drawing_of(subject.tree, depth)
    groups = {by.column.name: groups_of(trial.scored, by) for by in trial.by} if trial else {}
    evaluation = evaluation_of(trial.scored) if trial else None
    bands = calibration_of(trial.scored) if trial else []
    findings = {alias: check(tree, subject.id or "", rules)["results"] for alias, rules in subject.rules.items()}
    warnings = {
        "From reading the training table": subject.warnings,
        "From training": tree.about.warnings,
        "From reading the evaluation table": trial.warnings if trial else [],
        "From scoring the evaluation table": trial.scored.warnings if trial else [],
    }
    leaves, n_leaves = tables.leaf_rows(tree, evaluation)
    page = _TEMPLATES.get_template("report.html").render(
        subject=subject,
        tree=tree,
        about=tree.about,
        positive=None if tree.positive_class is None else wording.label(tree.classes[tree.positive_class]),
        rate=wording.percent if tree.classes else wording.number,
        is_unverified=is_unverified(tree.about),
        trial=trial,
        evaluation=evaluation,
        standing=standing_of(subject, trial, evaluation) if trial and evaluation else None,
        points=list(summary.points_of(tree, evaluation, bands, groups, findings, chain(*warnings.values()))),
        scores=_scores(tree, evaluation),
        charts=charts_of(trial.scored, evaluation, bands) if trial and evaluation else [],
        drawing=drawing,
        leaves=leaves,
        n_leaves=n_leaves,
        groups=groups,
        findings=findings,
        warnings=warnings,
        written_at=datetime.now(UTC),
        version=version("gainwood"),
    )
    return NOT_XML.sub("\ufffd", page).encode(errors="replace")


def _scores(tree: Tree, evaluation: Evaluation | None) -> dict[str, dict[str, float | None]]:
    """By what they were measured on, each kind that the tree has."""
    own = tree.about.scores
    kinds = {"training": own.training, "cross_validated": own.cross_validated}
    kinds |= {"evaluation": vars(evaluation), "baseline": vars(evaluation.baseline)} if evaluation else {}
    kinds.setdefault("baseline", own.baseline if own.training else None)
    return {kind: {name: found.get(name) for name in wording.METRICS} for kind, found in kinds.items() if found}
