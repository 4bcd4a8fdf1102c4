"""The tree as sentences, of which every possible row meets exactly one."""

import numpy as np

from gainwood.export.limits import check_size
from gainwood.export.views.outline import chance_text, headline, marks, observed_rate, rows_text, shown_nodes
from gainwood.shares import percent
from gainwood.tree.conditions import describe_region, describe_rule
from gainwood.tree.model import Tree
from gainwood.tree.nodes import LEAF
from gainwood.tree.regions import endings, sole_decisions

MOST_NODES = 100_000
MOST_CHARACTERS = 100_000_000

_MORE_HEADING = "Rows that no branch takes, since a value is missing or new to the node:"


def to_rules(tree: Tree, depth: int | None = None) -> bytes:
    shown_nodes(tree, depth, "rules", MOST_NODES)
    has_rates = tree.positive_class is not None  # Leaves that differ in their rate are not merged.
    settled = sole_decisions(tree) if tree.classes and not has_rates else tree.nodes.test == LEAF
    as_leaves = settled | (tree.depths >= (np.inf if depth is None else depth))
    rules, others, length = list[str](), list[str](), 0
    for node, region, blends in endings(tree, as_leaves=as_leaves):
        if blends:
            rule = f"If {describe_region(tree.columns, region, exact=True)}, then blend the branches of node {node}."
        else:
            facts = [f"node {node}", *([chance_text(tree, node)] if has_rates else ())]
            facts += _support(tree, node, cut=not settled[node]) if as_leaves[node] else ()
            rule = f"{describe_rule(tree, region, tree.prediction_at(node), exact=True)}  [{', '.join(facts)}]"
        (rules if as_leaves[node] else others).append(rule)
        length += len(rule)
        check_size("rules", length, MOST_CHARACTERS, "characters", "Ask for the top of it with `depth`, or use 'text'.")
    return "\n".join([headline(tree), "", *rules, *(["", _MORE_HEADING, "", *others] if others else []), ""]).encode()


def _support(tree: Tree, node: int, *, cut: bool) -> list[str]:
    """What training says for the rule. Leaves that are merged here keep their own probabilities in the tree."""
    count = float(tree.nodes.weight[node])
    facts = [rows_text(count), *observed_rate(tree, node), *marks(tree, node)]
    if tree.classes and tree.positive_class is None:
        facts.append(f"{percent(tree.nodes.class_counts[node, tree.decisions[node]] / count)} right")
    return [*facts, "deeper nodes may differ"] if cut else facts
