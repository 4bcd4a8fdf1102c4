"""Proving a rule over all possible rows, or refuting it with rows that the predictor confirms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gainwood.errors import GainwoodError, NoAnswer
from gainwood.explain.cells import Row, cell_of, example_of, unit_of
from gainwood.explain.rules.claims import (
    Bounds,
    Claim,
    Classes,
    Monotone,
    claims_of,
    default_output,
    region_of,
    statement_of,
    tolerance_of,
)
from gainwood.explain.rules.proofs import Violation, search
from gainwood.explain.rules.types import Counterexample, Finding, Findings, Rule, Status
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.options import ReadOptions
from gainwood.tree.branches import ANYTHING, NOTHING
from gainwood.tree.conditions import describe_label
from gainwood.tree.model import Tree
from gainwood.tree.predict import Predictions, predict
from gainwood.tree.regions import Region

Outcome = tuple[Status, str, Counterexample | None]

_GAPS = {
    "blends": "No row without missing values breaks it, but C4.5 blends the others in too many ways to try. "
    "Narrow `when`, or set `complete_rows` to claim nothing of them.",
    "size": "The tree has too many regions to compare them all. Narrow `when`, or prune the tree.",
    "unconfirmed": "A region breaks it, but no row there could be written down. Narrow `when` to leave it out.",
}


def check(tree: Tree, tree_id: str, rules: Sequence[Rule]) -> Findings:
    """A rule that names a column, a category or a class that the tree does not know is an error."""
    results = [_finding(tree, rule) for rule in rules]
    return Findings(tree=tree_id, holds=all(result["status"] == "proved" for result in results), results=results)


def unproved(tree: Tree, rules: Sequence[Rule]) -> list[Finding]:
    """The findings on those of an alias's rules that a tree is not proved to keep, or that do not fit it."""
    findings = []
    for rule in rules:
        try:
            findings.append(_finding(tree, rule))
        except GainwoodError as error:
            findings.append(_as_finding(rule, _statement_or_json(tree, rule), ("undecided", error.detail, None)))
    return [finding for finding in findings if finding["status"] != "proved"]


def _statement_or_json(tree: Tree, rule: Rule) -> str:
    try:
        return statement_of(tree, rule)
    except GainwoodError:  # It cannot be put in words without knowing which class it is about.
        return rule.model_dump_json(exclude_defaults=True)


def _as_finding(rule: Rule, statement: str, outcome: Outcome) -> Finding:
    status, detail, counterexample = outcome
    return Finding(name=rule.name, statement=statement, status=status, detail=detail, counterexample=counterexample)


def _finding(tree: Tree, rule: Rule) -> Finding:
    region, claims = region_of(tree, rule), claims_of(tree, rule)
    outcomes = [_decide(tree, region, claim, whole=rule.whole_numbers) for claim in claims]
    worst = min(outcomes, key=lambda outcome: ("refuted", "undecided", "proved").index(outcome[0]))
    return _as_finding(rule, statement_of(tree, rule), worst)


def _decide(tree: Tree, region: Region, claim: Claim, *, whole: bool) -> Outcome:
    """A counterexample has a fraction in a whole column only if there is none without."""
    outcome = _attempt(tree, region, claim, whole=whole)
    if not whole and outcome[2] and _has_fraction(tree, outcome[2]["rows"]):
        plainer = _attempt(tree, region, claim, whole=True)
        if plainer[2]:
            return plainer
        if plainer[0] == "proved":
            return "refuted", f"{outcome[1]} It takes a fraction: with `whole_numbers` the rule holds.", outcome[2]
    return outcome


def _has_fraction(tree: Tree, rows: list[Row]) -> bool:
    table = Encoder(tree.columns, ()).encode_rows(rows, None, ReadOptions())
    whole = [(at, column) for at, column in enumerate(tree.columns) if column.whole and not column.is_categorical]
    return any((table.cells(at) % unit_of(column) > 0).any() for at, column in whole)


def _attempt(tree: Tree, region: Region, claim: Claim, *, whole: bool) -> Outcome:
    searched, within = _on_whole_numbers(tree, region) if whole else (tree, region)
    if NOTHING in within.values():
        return "proved", "No whole number meets `when`.", None
    found = search(searched, within, claim)
    for violation in found.violations:
        if counterexample := _confirmed(tree, region, claim, violation):
            rows = "These rows break" if isinstance(claim, Monotone) else "This row breaks"
            return "refuted", f"{rows} the rule.", counterexample
    if gap := "unconfirmed" if found.violations else found.gap:
        return "undecided", _GAPS[gap], None
    return "proved", f"It holds in every region of the rows that it speaks of: {found.n_regions:,} in all.", None


def _on_whole_numbers(tree: Tree, region: Region) -> tuple[Tree, Region]:
    """With each bound rounded down, whole numbers go where they went, and every region holds one."""
    units = np.array([unit_of(column) if column.whole else np.nan for column in tree.columns] + [np.nan])

    def rounded(bounds: np.ndarray, features: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            floors = bounds // units[features] * units[features]
        return np.where(np.isnan(floors), bounds, floors)

    nodes = tree.nodes._replace(threshold=rounded(tree.nodes.threshold, tree.nodes.feature))
    within = {}
    for feature, values in region.items():
        low, high = rounded(np.array([values.low, values.high]), np.full(2, feature)).tolist()
        within[feature] = ANYTHING & values._replace(low=low, high=high)
    return replace(tree, nodes=nodes), within


def _confirmed(tree: Tree, region: Region, claim: Claim, violation: Violation) -> Counterexample | None:
    """The rows go through the encoder and the predictor, as a request's would."""
    features = sorted({*tree.used_features.tolist(), *region})
    rows = [
        {tree.columns[at].name: example_of(tree.columns[at], part.get(at, ANYTHING)) for at in features}
        for part in violation
    ]
    table = Encoder(tree.columns, tree.required_columns).encode_rows(rows, None, ReadOptions())
    try:
        predictions = predict(tree, table)
    except NoAnswer:
        return None
    are_within = all(
        values.holds(tree.columns[at], cell_of(table, at, row))
        for row, part in enumerate(violation)
        for at, values in part.items()
    )
    if not (are_within and _is_broken_by(predictions, claim)):
        return None
    counterexample = Counterexample(rows=rows, predictions=predictions.labels(), node_ids=predictions.node_ids.tolist())
    if tree.classes:
        counterexample["probabilities"] = predictions.answers.tolist()
    return counterexample


def _is_broken_by(predictions: Predictions, claim: Claim) -> bool:
    if isinstance(claim, Classes):
        return predictions.decisions[0] not in claim.allowed
    scores = predictions.answers[:, claim.output]
    if isinstance(claim, Bounds):
        return not claim.low <= scores[0] <= claim.high
    return bool(claim.sign * scores[0] > claim.sign * scores[1] + tolerance_of(predictions.tree))


def changed_in_meaning(old: Tree, new: Tree, rules: Sequence[Rule]) -> list[Finding]:
    """The rules that leave their class unsaid, if the new tree would take them to be about the other one."""
    if len(old.classes) != 2 or old.classes != new.classes or default_output(old) == default_output(new):
        return []
    was, now = (describe_label(tree.classes[default_output(tree)]) for tree in (old, new))
    detail = (
        f"The rule has no `for_class`, so it is about {was} for the present tree, but would be about {now} for this "
        f"one. Add `for_class` to the rule, or train with positive_class={was}."
    )
    return [
        Finding(
            name=rule.name, statement=statement_of(old, rule), status="undecided", detail=detail, counterexample=None
        )
        for rule in rules
        if rule.for_class is None and rule.never is None and rule.always is None
    ]
