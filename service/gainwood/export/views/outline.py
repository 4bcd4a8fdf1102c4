"""What the formats for reading show of a tree: its nodes down to some depth, in words and colours."""

import textwrap
from typing import NamedTuple

import numpy as np

from gainwood.criteria.impurity import impurities
from gainwood.export.limits import check_size
from gainwood.kernels import Longs
from gainwood.shares import percent
from gainwood.tables.values.cells import counted
from gainwood.tree.conditions import describe_branch, describe_label, describe_name
from gainwood.tree.model import Tree
from gainwood.tree.nodes import LEAF
from gainwood.tree.refusals.rows import is_refusing_leaf
from gainwood.tree.unverified import is_unverified

# Neighbours differ in lightness too, for readers who confuse hues. Past these, classes share colours.
PALETTE = ("#3b76c4", "#e8833a", "#2a9d78", "#c2497a", "#7d5fc0", "#c9a227", "#38a9c9", "#a0603c", "#7fa83c", "#6b7280")
_MOST_CHARACTERS = 2_000  # In one label. Graphviz refuses very long strings.


class Item(NamedTuple):
    node: int
    parent: int
    depth: int
    is_last: bool  # Of its parent's children.
    condition: str  # That leads here; empty at the root.
    question: str  # The column that the node tests; empty at a leaf and where the outline is cut.
    prediction: str
    figures: list[str]
    is_cut: bool  # Whether it has nodes below that are not shown.
    colour: str


def shown_nodes(tree: Tree, depth: int | None, format_name: str, limit: int) -> Longs:
    """Those down to `depth`, if they are no more than the limit."""
    shown = np.flatnonzero(tree.depths <= (tree.depth if depth is None else depth))
    fits = int(np.searchsorted(np.bincount(tree.depths).cumsum(), limit, "right")) - 1
    check_size(format_name, len(shown), limit, "nodes", f"Ask for the top of it with depth={fits}, or prune it.")
    return shown


def outline(tree: Tree, shown: Longs) -> list[Item]:
    nodes, deepest = tree.nodes, int(tree.depths[shown].max())
    position = np.zeros(len(nodes.test), np.int64)
    position[nodes.children] = np.arange(len(nodes.children))
    spreads = impurities(nodes.class_counts[shown], True) if tree.classes else np.sqrt(nodes.variance[shown])
    items = []
    for node, spread, colour in zip(shown.tolist(), spreads.tolist(), _colours(tree, shown), strict=True):
        parent, depth, below = int(tree.parents[node]), int(tree.depths[node]), int(tree.subtree_sizes[node]) - 1
        is_open = nodes.test[node] != LEAF and depth < deepest
        is_cut = below > 0 and not is_open
        branch = int(position[node] - nodes.child_start[parent])
        spread_text = f"entropy {spread:.3f}" if tree.classes else f"std. dev. {spread:.4g}"
        item = Item(
            node,
            parent,
            depth,
            is_last=position[node] + 1 == nodes.child_start[parent + 1],
            condition=describe_branch(tree, parent, branch) if node else "",
            question=describe_name(tree.columns[nodes.feature[node]]) if is_open else "",
            prediction=prediction_text(tree, node),
            figures=[
                rows_text(float(nodes.weight[node])),
                *(() if is_open else observed_rate(tree, node)),
                spread_text,
                *marks(tree, node, is_open=is_open),
                *[f"{below:,} more nodes"] * is_cut,
            ],
            is_cut=is_cut,
            colour=colour,
        )
        items.append(item)
    return items


def marks(tree: Tree, node: int, *, is_open: bool = False) -> list[str]:
    """What was given at a node, and not learnt."""
    is_forced = is_open and node in tree.about.forced_tests
    return ["forced test"] * int(is_forced) + ["fixed prediction"] * (node in tree.about.fixed_predictions)


def prediction_text(tree: Tree, node: int) -> str:
    if is_refusing_leaf(tree, node):
        return "no answer"
    if not tree.classes:
        return repr(tree.prediction_at(node)).removesuffix(".0")
    separator = " " if tree.positive_class is None else ", "
    return f"{describe_label(tree.prediction_at(node))}{separator}{chance_text(tree, node)}"


def chance_text(tree: Tree, node: int) -> str:
    """The probability of the predicted class or, of two classes, that of the positive one."""
    if (positive := tree.positive_class) is None:
        return f"({percent(tree.nodes.answer[node, tree.decisions[node]])})"
    return f"P({describe_label(tree.classes[positive])}) = {percent(tree.nodes.answer[node, positive])}"


def observed_rate(tree: Tree, node: int) -> list[str]:
    """The positive class's share of the node's rows, where it does not read the same as its probability."""
    if (positive := tree.positive_class) is None:
        return []
    rate = percent(tree.nodes.class_counts[node, positive] / tree.nodes.weight[node])
    return [] if rate == percent(tree.nodes.answer[node, positive]) else [f"{rate} observed"]


def rows_text(count: float) -> str:
    number = f"{count:,.2f}".rstrip("0").rstrip(".") if count >= 1 else f"{count:.2g}"
    return "1 row" if number == "1" else f"{number} rows"


def headline(tree: Tree) -> str:
    return f"{describe_name(tree.about.target)}: {'; '.join(summary(tree))}"


def summary(tree: Tree) -> list[str]:
    """The tree's size, any cut-off, and then how far it can be trusted."""
    leaves = "1 leaf" if tree.leaf_count == 1 else f"{tree.leaf_count:,} leaves"
    size = f"{tree.about.algorithm.upper()} tree, {leaves}, depth {tree.depth:,}"
    lines = [size + (f", {counted(len(tree.about.edits), 'edit')}" if tree.about.edits else "")]
    if tree.cutoff:
        lines.append(f"cut-off {tree.cutoff.probability!r}")
    if tree.refuses_rows:
        lines.append("it refuses some rows")
    if is_unverified(tree.about):
        return [*lines, "its counts are unverified"]
    scores = tree.about.scores.cross_validated or tree.about.scores.training
    if tree.positive_class is None or "accuracy" not in scores:
        return lines
    area = f" and AUC {scores['roc_auc']:.3f}" if "roc_auc" in scores else ""
    kind = "cross-validated" if tree.about.scores.cross_validated else "on the training rows"
    return [*lines, f"accuracy {percent(scores['accuracy'])}{area}, {kind}"]


def title_lines(tree: Tree) -> list[str]:
    return [shortened(describe_name(tree.about.target)), *summary(tree)]


def box_lines(item: Item) -> list[str]:
    """A node's label in a graph whose edges have the conditions."""
    return [shortened(item.question or item.prediction), *item.figures]


def shortened(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…"


def edge_lines(item: Item) -> list[str]:
    return textwrap.wrap(shortened(item.condition), 48, break_long_words=False, break_on_hyphens=False)


def class_colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def mixed(colour: str, other: str, part: float) -> str:
    """`colour`, a `part` of the way to `other`."""
    channels = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(start + (end - start) * part) for start, end in channels).hex()


def tint(colour: str) -> str:
    return mixed(colour, "#ffffff", 0.86)


def value_positions(tree: Tree, shown: Longs) -> list[float]:
    """Where each regression node's value lies between the lowest shown, 0, and the highest, 1."""
    values = tree.nodes.answer[shown, 0]
    return list(((values - values.min()) / (np.ptp(values) or 1.0)).tolist())


def _colours(tree: Tree, shown: Longs) -> list[str]:
    if tree.classes:
        return [class_colour(index) for index in tree.decisions[shown].tolist()]
    return [mixed(PALETTE[0], PALETTE[1], part) for part in value_positions(tree, shown)]
