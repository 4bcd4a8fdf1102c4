"""The tree as an indented outline."""

from gainwood.export.limits import check_size
from gainwood.export.views.outline import headline, outline, shown_nodes
from gainwood.tree.model import Tree

MOST_NODES = 200_000
MOST_INDENTS = 20_000_000  # The sum of the nodes' depths.


def to_text(tree: Tree, depth: int | None = None) -> bytes:
    shown = shown_nodes(tree, depth, "text", MOST_NODES)
    check_size("text", int(tree.depths[shown].sum()), MOST_INDENTS, "indents", "Ask for the top of it with `depth`.")
    lines, margins = [headline(tree)], [""]
    for item in outline(tree, shown):
        start = "all rows"
        if item.depth:
            del margins[item.depth :]
            start = f"{margins[-1]}{'└─' if item.is_last else '├─'} {item.condition}"
            margins.append(margins[-1] + ("   " if item.is_last else "│  "))
        answer = "" if item.question else f" → {item.prediction}"
        lines.append(f"{start}{answer}  [{', '.join(item.figures)}]")
    return "\n".join([*lines, ""]).encode()
