"""The SVG export, in parts that can each be read on a printed page."""

import math
import re
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from gainwood.export.views.outline import shown_nodes
from gainwood.export.views.svg import MOST_NODES, NARROW, draw
from gainwood.kernels import Longs
from gainwood.tree.model import Tree

_PAGE_WIDTH, _PAGE_HEIGHT = 680, 880  # The room for a part on A4, in pixels.
_SCALE = 0.8  # At which a condition prints at about 8 pt.
_MOST_LEVELS = 3  # Below a part's first node. No more fit across the page.
_MOST_BRANCHES = 7  # In one part, of a test that has too many for a page.
_MOST_NODES = 100  # Unless a depth is asked for. They take some five pages.
_START = re.compile(r'<svg xmlns="[^"]*" width="(\d+)" height="(\d+)"')


class Part(NamedTuple):
    node: int
    svg: Markup
    width: int
    scale: float  # When printed.


class Drawing(NamedTuple):
    depth: int
    parts: list[Part]


def drawing_of(tree: Tree, depth: int | None) -> Drawing:
    if depth is None:
        depth = int(np.bincount(tree.depths).cumsum().searchsorted(_MOST_NODES, "right")) - 1
    whole = shown_nodes(tree, depth, "svg", MOST_NODES)
    parts, pending = [], [whole]
    while pending:
        subtree = pending.pop()
        top, last = _top_of(tree, subtree, whole)
        parts += top
        for node in reversed(last.tolist()):
            below = subtree[slice(*subtree.searchsorted([node, node + tree.subtree_sizes[node]]))]
            pending += [below] * (len(below) > 1)
    return Drawing(min(depth, tree.depth), parts)


def _top_of(tree: Tree, subtree: Longs, whole: Longs) -> tuple[list[Part], Longs]:
    """As many levels as fit on a page, or else one level in several parts. And the nodes of the last of them."""
    levels = tree.depths[subtree] - tree.depths[subtree[0]]
    for n_levels in range(min(int(levels.max()), _MOST_LEVELS), 0, -1):
        if (part := _drawn(tree, subtree[levels <= n_levels], whole)).scale == _SCALE:
            return [part], subtree[levels == n_levels]
    children = subtree[levels == 1]
    runs = np.array_split(children, math.ceil(len(children) / _MOST_BRANCHES) or 1)
    return [_drawn(tree, np.append(subtree[0], run), whole) for run in runs], children


def _drawn(tree: Tree, shown: Longs, whole: Longs) -> Part:
    svg = draw(tree, shown, whole, NARROW)
    start = _START.match(svg)
    assert start
    width, height = map(int, start.groups())
    markup = Markup(f"<svg{svg[start.end() :]}")  # The export has escaped all text. The style sheet sets the size.
    return Part(int(shown[0]), markup, width, min(_SCALE, _PAGE_WIDTH / width, _PAGE_HEIGHT / height))
