"""A Mermaid flowchart, within the limits that Mermaid draws by default."""

import re
from collections.abc import Iterable

from gainwood.export.limits import check_size
from gainwood.export.views.outline import box_lines, edge_lines, outline, shown_nodes, tint, title_lines
from gainwood.tree.model import Tree

MOST_NODES = 500  # Mermaid's `maxEdges`.
MOST_CHARACTERS = 50_000  # Its `maxTextSize`, which counts as JavaScript does.

# Whatever Mermaid could take for syntax, HTML, Markdown, a formula, an icon or a directive.
_SPECIAL = re.compile(r"""["#$&*:;<>@\\_`~|\[\]{}]|%(?=%)|^[-+]|(?<=\d)[.)](?= )|[ﬂ¶]""")


def to_mermaid(tree: Tree, depth: int | None = None) -> bytes:
    lines, by_colour = ["flowchart TD"], dict[str, list[str]]()
    for item in outline(tree, shown_nodes(tree, depth, "mermaid", MOST_NODES)):
        edge = f"n{item.parent} -->|{_label(edge_lines(item))}| " if item.depth else ""
        lines.append(f"  {edge}n{item.node}({_label(box_lines(item))})")
        if not item.question:
            by_colour.setdefault(item.colour, []).append(f"n{item.node}")
    # A title would need front matter, which has an escaping of its own. `~~~` is a link that is not drawn.
    lines += [f"  about[{_label(title_lines(tree))}] ~~~ n0", "  style about fill:none,stroke:none"]
    for index, (colour, leaves) in enumerate(by_colour.items()):
        lines.append(f"  classDef answer{index} fill:{tint(colour)},stroke:{colour},color:#0f172a")
        lines.append(f"  class {','.join(leaves)} answer{index}")
    chart = "\n".join([*lines, ""])
    length = len(chart.encode("utf-16-le")) // 2
    check_size("mermaid", length, MOST_CHARACTERS, "characters", "Ask for the top of it with `depth`, or use 'svg'.")
    return chart.encode()


def _label(lines: Iterable[str]) -> str:
    return '"' + "<br>".join(_SPECIAL.sub(lambda found: f"#{ord(found[0])};", line) for line in lines) + '"'
