"""The one place that decides whether an alias may move to a tree."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gainwood.errors import GainwoodError, IncompatibleTree, UnprovedRule
from gainwood.explain.rules.types import Finding, Rule
from gainwood.store.database import Row
from gainwood.tables.spec import label_order

if TYPE_CHECKING:
    from gainwood.tree.model import Tree

Rules = list[dict[str, Any]]  # As an alias stores them.

_MOST_NAMED = 10
_MOST_CHARACTERS_QUOTED = 1_000


class ProofNeeded(Exception):
    """The move has rules to prove, which can take seconds, and so is work for a child process."""


class Successor:
    """The tree that an alias is to point at. Only with the `tree` itself can rules be proved."""

    def __init__(self, details: Mapping[str, Any], tree: "Tree | None") -> None:
        self.details, self._tree = details, tree

    def unproved(self, rules: Rules) -> list[Finding]:
        from gainwood.explain.rules.checks import unproved  # A worker imports this module, and has no use for numba.

        if self._tree is None:
            raise ProofNeeded
        return unproved(self._tree, [Rule.model_validate(rule) for rule in rules])


def vet(
    name: str, current: Row | None, findings: list[Finding], successor: Successor, *, force: bool
) -> GainwoodError | None:
    """What speaks against moving the alias from the tree `current`, if it has one. `findings` are from `unproved`."""
    if findings:
        return _unproved_rule(name, findings)
    if force or current is None or not (breach := _breach(current.details, successor.details)):
        return None
    return IncompatibleTree(
        f"Callers of '{name}' rely on {current.id}, and the new tree {breach}. "
        "Update the callers, then move the alias with force.",
        alias=name,
    )


def _unproved_rule(alias: str, findings: list[Finding]) -> UnprovedRule:
    """The detail stands alone, since it is all that a tree's `alias_detail` has."""
    first = min(findings, key=lambda finding: finding["status"] != "refuted")
    verdict = "breaks" if first["status"] == "refuted" else "is not proved to keep"
    rule = _quoted(first["name"] or first["statement"])
    others = f", and {len(findings) - 1} more are not proved" if len(findings) > 1 else ""
    cause = first["detail"]
    if example := first["counterexample"]:
        answers = example["predictions"] if len(example["rows"]) == 1 else example.get("probabilities")
        cause += f" The tree answers {_quoted(example['rows'])} with {_quoted(answers or example['predictions'])}."
    return UnprovedRule(
        f"The tree {verdict} the rule {rule} of the alias '{alias}'{others}. {cause} "
        "Choose another tree, or change the alias's `rules`: `force` does not lift them.",
        alias=alias,
        results=findings,
    )


def _quoted(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MOST_CHARACTERS_QUOTED else f"{text[:_MOST_CHARACTERS_QUOTED]}…"


def _breach(old: Mapping[str, Any], new: Mapping[str, Any]) -> str | None:
    known = {column["name"] for column in old["columns"]}
    if unknown := [name for name in new["required_columns"] if name not in known]:
        return f"needs columns that the old one did not know: {_listed(unknown)}"
    old_classes, new_classes = old["classes"] or [], new["classes"] or []
    if list(map(label_order, old_classes)) != list(map(label_order, new_classes)):
        return f"predicts {_listed(new_classes) or 'numbers'} in place of {_listed(old_classes) or 'numbers'}"
    return None


def _listed(values: list[Any]) -> str:
    return ", ".join(map(repr, values[:_MOST_NAMED])) + (", …" if len(values) > _MOST_NAMED else "")
