"""An alias's rules, which every tree that it points at must be proved to keep."""

import json
from typing import TYPE_CHECKING, Any

from gainwood.errors import UnprovedRule
from gainwood.explain.rules.types import Finding, Rule

if TYPE_CHECKING:
    from gainwood.tree.forest.model import Forest
    from gainwood.tree.model import Model, Tree

Rules = list[dict[str, Any]]  # As an alias stores them.

_MOST_CHARACTERS_QUOTED = 1_000


class SlowCheck(Exception):
    """The move has rules to prove or a gate to pass, which can take seconds, and so is work for a child process."""


class Successor:
    """The tree that an alias is to point at. It has an id only if it is stored already."""

    def __init__(self, tree: "Tree | Forest", tree_id: str | None = None, *, in_child: bool = True) -> None:
        self.tree, self.id, self._in_child = tree, tree_id, in_child

    def require_child(self) -> None:
        if not self._in_child:
            raise SlowCheck

    def unproved(self, rules: Rules) -> list[Finding]:
        from gainwood.explain.rules.checks import unproved  # A worker imports this module, and has no use for numba.

        if (tree := _single(self.tree)) is None:
            return [_beyond_proof(rule) for rule in rules]
        self.require_child()
        return unproved(tree, [Rule.model_validate(rule) for rule in rules])

    def changed_in_meaning(self, old: "Model | None", rules: Rules) -> list[Finding]:
        from gainwood.explain.rules.checks import changed_in_meaning

        was, new = _single(old), _single(self.tree)
        return changed_in_meaning(was, new, [Rule.model_validate(rule) for rule in rules]) if was and new else []


def _single(model: "Model | None") -> "Tree | None":
    from gainwood.tree.model import Tree

    return model if isinstance(model, Tree) else None


def _beyond_proof(rule: dict[str, Any]) -> Finding:
    detail = "It is a forest, whose members together make too many regions to prove a rule over."
    statement = json.dumps(rule, ensure_ascii=False)
    return Finding(name=rule.get("name"), statement=statement, status="undecided", detail=detail, counterexample=None)


def unproved_rule(alias: str, findings: list[Finding]) -> UnprovedRule:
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
