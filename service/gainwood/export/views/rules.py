"""The tree as sentences, of which every row that gets an answer meets exactly one."""

import numpy as np

from gainwood.export.limits import check_size
from gainwood.export.views.outline import chance_text, headline, marks, observed_rate, rows_text, shown_nodes
from gainwood.shares import percent
from gainwood.tree.branches import NOTHING
from gainwood.tree.conditions import describe_region, describe_rule
from gainwood.tree.model import Tree
from gainwood.tree.nodes import LEAF, STOP
from gainwood.tree.refusals.rows import accepted_part, answered_part, is_refusing_leaf
from gainwood.tree.regions import Region, endings, sole_decisions

MOST_NODES = 100_000
MOST_CHARACTERS = 100_000_000

_MORE_HEADING = "Rows that no branch takes, since a value is missing or new to the node:"


def to_rules(tree: Tree, depth: int | None = None) -> bytes:
    shown_nodes(tree, depth, "rules", MOST_NODES)
    has_rates = tree.positive_class is not None  # Leaves that differ in their rate are not merged.
    settled = sole_decisions(tree) if tree.classes and not has_rates else tree.nodes.test == LEAF
    settled = tree.nodes.test == LEAF if tree.refuses_rows else settled
    as_leaves = settled | (tree.depths >= (np.inf if depth is None else depth))
    rules, others, length = list[str](), list[str](), 0
    for node, reaching, blends in endings(tree, as_leaves=as_leaves):
        if (region := _answered(tree, node, reaching, as_leaves[node])) is None:
            continue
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


def _answered(tree: Tree, node: int, region: Region, is_leaf: bool) -> Region | None:
    """The part of an ending's region that the tree does not refuse, if there is any."""
    if not tree.refuses_rows:
        return region
    part = {feature: accepted_part(tree, feature, values) for feature, values in region.items()}
    if not is_leaf:
        feature = int(tree.nodes.feature[node])
        part[feature] = answered_part(tree, node, STOP, part[feature])
    return None if NOTHING in part.values() or is_refusing_leaf(tree, node) else part


def _support(tree: Tree, node: int, *, cut: bool) -> list[str]:
    """What training says for the rule. Leaves that are merged here keep their own probabilities in the tree."""
    count = float(tree.nodes.weight[node])
    facts = [rows_text(count), *observed_rate(tree, node), *marks(tree, node)]
    if tree.classes and tree.positive_class is None:
        facts.append(f"{percent(tree.nodes.class_counts[node, tree.decisions[node]] / count)} right")
    return [*facts, "deeper nodes may differ"] if cut else facts
