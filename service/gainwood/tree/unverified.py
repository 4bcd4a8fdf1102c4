"""A tree whose counts no training vouches for."""

from dataclasses import replace

from gainwood.errors import Notice
from gainwood.tree.model import About
from gainwood.tree.report import TreeScores

UNVERIFIED = Notice(
    "unverified_counts",
    "The tree was imported from a file that was edited or written by hand, so its counts are unverified. Any scores, "
    "pruning path, comparison and candidates in that file were dropped. Evaluate the tree on labelled rows.",
)


def is_unverified(about: About) -> bool:
    return any(warning.code == UNVERIFIED.code for warning in about.warnings)


def as_unverified(about: About) -> About:
    """Without what training measured of the tree that it once was."""
    warnings = about.warnings if is_unverified(about) else [UNVERIFIED, *about.warnings]
    return replace(about, scores=TreeScores(), pruning_path=[], comparison=[], blended_rows=[], warnings=warnings)
