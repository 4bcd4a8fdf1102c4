"""A tree whose counts no training vouches for."""

from dataclasses import replace

from gainwood.errors import Notice
from gainwood.tables.spec import Label
from gainwood.tree.model import DECISION_TOLERANCE, About, Tree
from gainwood.tree.report import TreeScores

UNVERIFIED = Notice(
    "unverified_counts",
    "The tree was imported from another tool, or from an edited file, so its counts are unverified. Any scores, "
    "pruning path, comparison and candidates in that file were dropped. Evaluate the tree on labelled rows.",
)


def is_unverified(about: About) -> bool:
    return any(warning.code == UNVERIFIED.code for warning in about.warnings)


def lasting_predictions(tree: Tree) -> dict[int, Label]:
    """The fixed predictions that outlast pruning and new counts: not those by which another tool only settled a tie."""
    about, answer = tree.about, tree.nodes.answer
    is_as_imported = "imported_from" in about.parameters and not any("prediction" in edit for edit in about.edits)
    if not (tree.classes and is_as_imported):
        return about.fixed_predictions
    is_likeliest = (answer * tree.votes).sum(axis=1) >= answer.max(axis=1) - DECISION_TOLERANCE
    return {node: label for node, label in about.fixed_predictions.items() if not is_likeliest[node]}


def as_unverified(about: About) -> About:
    """Without what training measured of the tree that it once was."""
    warnings = about.warnings if is_unverified(about) else [UNVERIFIED, *about.warnings]
    return replace(about, scores=TreeScores(), pruning_path=[], comparison=[], blended_rows=[], warnings=warnings)
