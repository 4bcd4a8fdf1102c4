"""A graph in Graphviz's language."""

import re
from collections.abc import Iterable

from gainwood.export.views.outline import box_lines, edge_lines, outline, shown_nodes, tint, title_lines
from gainwood.tree.model import Tree

MOST_NODES = 20_000


def to_dot(tree: Tree, depth: int | None = None) -> bytes:
    title = _label(title_lines(tree))
    lines = [
        "digraph tree {",
        f'  graph [label={title}, labelloc=t, fontname="Helvetica", ordering=out];',
        '  node [shape=box, style="rounded,filled", fillcolor=white, color="#94a3b8", fontname="Helvetica"];',
        '  edge [color="#94a3b8", fontname="Helvetica", fontsize=12];',
    ]
    for item in outline(tree, shown_nodes(tree, depth, "dot", MOST_NODES)):
        style = "" if item.question else f', color="{item.colour}", fillcolor="{tint(item.colour)}"'
        lines.append(f"  {item.node} [label={_label(box_lines(item))}{style}];")
        if item.depth:
            lines.append(f"  {item.parent} -> {item.node} [label={_label(edge_lines(item))}];")
    return "\n".join([*lines, "}", ""]).encode()


def _label(lines: Iterable[str]) -> str:
    """Graphviz expands backslash codes and HTML entities, also in a quoted label."""
    escaped = (re.sub(r"&(?=#?\w*;)", "&amp;", line).replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + "\\n".join(escaped) + '"'
