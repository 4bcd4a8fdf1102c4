"""The SVG export, with as many levels as can be read on a printed page."""

import re
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from gainwood.export.views.svg import to_svg
from gainwood.tree.model import Tree

# The room for the drawing on A4, in pixels.
_UPRIGHT, _SIDEWAYS = (680, 880), (1000, 590)
_LEAST_SCALE = 0.4
_MOST_NODES = 100  # No more fit on a page.
_START = re.compile(r'<svg xmlns="[^"]*" width="(\d+)" height="(\d+)"')


class Drawing(NamedTuple):
    svg: Markup
    depth: int
    is_sideways: bool
    scale: float  # When printed.
    width: int


def drawing_of(tree: Tree, depth: int | None) -> Drawing:
    if depth is not None:
        return _drawn(tree, min(depth, tree.depth))
    deepest = int(np.bincount(tree.depths).cumsum().searchsorted(_MOST_NODES, "right")) - 1
    for levels in range(deepest, 1, -1):
        if (drawing := _drawn(tree, levels)).scale >= _LEAST_SCALE:
            return drawing
    return _drawn(tree, min(deepest, 1))


def _drawn(tree: Tree, depth: int) -> Drawing:
    svg = to_svg(tree, depth).decode()
    start = _START.match(svg)
    assert start
    width, height = map(int, start.groups())
    upright, sideways = (min(1.0, room[0] / width, room[1] / height) for room in (_UPRIGHT, _SIDEWAYS))
    is_sideways = sideways > 1.1 * upright and upright < 0.6  # Turning the page must be worth it.
    markup = Markup(f"<svg{svg[start.end() :]}")  # The export has escaped all text. The style sheet sets the size.
    return Drawing(markup, depth, is_sideways, sideways if is_sideways else upright, width)
