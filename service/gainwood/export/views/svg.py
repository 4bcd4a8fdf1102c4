"""A drawing that needs no Graphviz. The tree grows to the right, so that each leaf has a line's room for its words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import combining, east_asian_width

import numpy as np

from gainwood.export.markup import NOT_XML, element, escaped
from gainwood.export.views.outline import (
    PALETTE,
    Item,
    class_colour,
    headline,
    mixed,
    outline,
    shown_nodes,
    summary,
    tint,
    value_positions,
)
from gainwood.kernels import Longs
from gainwood.tree.conditions import describe_label, describe_name
from gainwood.tree.model import Tree

MOST_NODES = 5_000

# In pixels.
_MARGIN, _PADDING, _LINE, _NOTE_LINE, _ROW_GAP, _THICKEST_BRANCH = 28, 12, 17, 14, 12, 26
_NARROWEST_TEXT, _WIDEST_TEXT, _NARROWEST_PAGE = 140, 280, 420
_MOST_LINES = 5  # Of a condition. The whole of it is in the card's tooltip.
_INK, _FAINT_INK, _BORDER, _TRACK = "#0f172a", "#556274", "#cbd5e1", "#e2e8f0"
_FONTS = "Helvetica, Arial, 'Liberation Sans', 'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', sans-serif"
_WORD = re.compile(r"[!-\u2e7f]{1,24} *|.", re.DOTALL)  # Chinese and Japanese may break anywhere.


class Layout(NamedTuple):
    text_width: int  # Past which a card's words are wrapped.
    column_gap: int
    answers_where_cut: bool  # Whether a node whose subtree is not shown gives its own answer.


WIDE, NARROW = Layout(_WIDEST_TEXT, 56, True), Layout(154, 24, False)


@dataclass
class _Card:
    item: Item
    heading: list[str]
    answer: str
    note: list[str]
    position: float  # Of a regression's value.
    x: float = 0.0
    middle: float = 0.0
    width: float = 0.0

    @property
    def height(self) -> int:
        return _LINE * (len(self.heading) + bool(self.answer)) + _NOTE_LINE * len(self.note) + 32

    @property
    def text_width(self) -> float:
        widths = [_width(line, 13) for line in (*self.heading, self.answer)]
        return max(_NARROWEST_TEXT, *widths, *(_width(line, 10) for line in self.note))


def to_svg(tree: Tree, depth: int | None = None) -> bytes:
    shown = shown_nodes(tree, depth, "svg", MOST_NODES)
    return draw(tree, shown, shown, WIDE).encode()


def draw(tree: Tree, shown: Longs, whole: Longs, layout: Layout) -> str:
    """A part of the drawing of the nodes in `whole`: one node and some below it. The first part has the title."""
    is_first, items = (shown[:2] == whole[:2]).all(), outline(tree, shown)
    positions = [0.0] * len(shown)
    if not tree.classes:  # All parts have one scale of colours.
        positions = np.take(value_positions(tree, whole), whole.searchsorted(shown)).tolist()
        items = [
            item._replace(colour=mixed(PALETTE[0], PALETTE[1], at)) for item, at in zip(items, positions, strict=True)
        ]
    cards = {
        item.node: _Card(item, _heading(tree, item, layout), _answer(tree, item, layout), _note(item, layout), position)
        for item, position in zip(items, positions, strict=True)
    }
    width = max(_place_columns(list(cards.values()), layout.column_gap), _NARROWEST_PAGE)
    header, top = _header(tree, min(width, 1200)) if is_first else ([], float(_MARGIN))
    height = _place_rows(cards, top)
    parts = [
        element("title", _text(headline(tree))),
        element("rect", width="100%", height="100%", fill="#ffffff"),
        *header,
        *_branches(tree, cards),
        *(_card(tree, card, is_continued=node == shown[0] and not is_first) for node, card in cards.items()),
    ]
    size = {"width": round(width), "height": round(height), "viewBox": f"0 0 {round(width)} {round(height)}"}
    content = (f"\n{part}" for part in [*parts, ""])
    return element("svg", *content, xmlns="http://www.w3.org/2000/svg", **size, font_family=_FONTS, fill=_INK)


def _heading(tree: Tree, item: Item, layout: Layout) -> list[str]:
    """A long name is cut short, so that what is said of it still shows."""
    if not item.depth:
        return ["All rows"]
    name = describe_name(tree.columns[tree.nodes.feature[item.parent]])
    lines = _wrapped(name, 13, 1.7 * layout.text_width, 1)
    return _wrapped(item.condition.replace(name, lines[0], 1), 13, layout.text_width, _MOST_LINES)


def _note(item: Item, layout: Layout) -> list[str]:
    """The node's id and figures, in lines that break only between them."""
    lines = [f"node {item.node}"]
    for figure in item.figures:
        longer = f"{lines[-1]}, {figure}"
        lines[-1:] = [longer] if _width(longer, 10) <= layout.text_width else [lines[-1], figure]
    return lines


def _answer(tree: Tree, item: Item, layout: Layout) -> str:
    if item.question or (item.is_cut and not layout.answers_where_cut):
        return ""
    if not tree.classes:
        value = float(tree.nodes.answer[item.node, 0])
        return f"→ {value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"→ {value:.6g}"
    answer = item.prediction
    for label in map(describe_label, tree.classes if len(tree.classes) == 2 else [tree.prediction_at(item.node)]):
        answer = answer.replace(label, _wrapped(label, 13, _WIDEST_TEXT - 70, 1)[0])
    return f"→ {answer}"


def _width(text: str, size: float) -> float:
    """A little more than bold text takes. The reader's font is not known."""
    return size * sum(map(_ems, text))


def _ems(character: str) -> float:
    if character.isascii():
        narrow, wide = character in " !'(),-./:;I[]fijlrt{|}", character in "%@MWmw"
        return 0.36 if narrow else 0.96 if wide else 0.76 if character.isupper() or character == "&" else 0.61
    return (
        0.0 if combining(character) else 1.05 if east_asian_width(character) in "WF" or character > "\u2000" else 0.75
    )


def _wrapped(text: str, size: float, width: float, most_lines: int) -> list[str]:
    lines = [""]
    for word in _WORD.finditer(text):
        for piece in [word[0]] if _width(word[0], size) <= width else word[0]:
            if _width((lines[-1] + piece).rstrip(), size) > width:
                if len(lines) == most_lines:
                    return [*lines[:-1], lines[-1].rstrip()[:-1] + "…"]
                lines[-1:] = [lines[-1].rstrip(), ""]
            lines[-1] += piece
    return lines


def _place_columns(cards: list[_Card], gap: int) -> float:
    """Each depth is a column as wide as its widest card. Returns the page's width."""
    columns: dict[int, list[_Card]] = {}
    for card in cards:
        columns.setdefault(card.item.depth, []).append(card)
    x = _MARGIN
    for column in columns.values():
        width = round(max(card.text_width for card in column)) + 2 * _PADDING
        for card in column:
            card.x, card.width = x, width
        x += width + gap
    return x - gap + _MARGIN


def _place_rows(cards: dict[int, _Card], top: float) -> float:
    """Leaves go one below the other, and a parent midway between its first and last child. Returns the height."""
    for card in cards.values():
        if not card.item.question:
            card.middle, top = top + card.height / 2, top + card.height + _ROW_GAP
    first, last = dict[int, float](), dict[int, float]()
    for node, card in reversed(cards.items()):
        if card.item.question:
            card.middle = (first[node] + last[node]) // 2
        first[card.item.parent] = card.middle
        last.setdefault(card.item.parent, card.middle)
    return top - _ROW_GAP + _MARGIN


def _text(text: str) -> str:
    return escaped(NOT_XML.sub("\ufffd", text))


def _header(tree: Tree, width: float) -> tuple[list[str], float]:
    """The title and the legend, and where they end."""
    room, x, y = width - 2 * _MARGIN, float(_MARGIN), _MARGIN + 36
    title = _wrapped(describe_name(tree.about.target), 20, room, 1)[0]
    parts = [element("text", _text(title), x=x, y=_MARGIN + 16, font_size=20, font_weight="bold")]
    for line in summary(tree):
        parts.append(element("text", _text(line), x=x, y=y, font_size=12, fill=_FAINT_INK))
        y += _LINE
    y += 9
    names = [describe_label(label) for label in tree.classes] or ["lower", "higher"]
    if len(names) > len(PALETTE):
        return parts, y - 8  # Colours repeat, so a legend would mislead; each leaf names its class.
    for index, name in enumerate(names):
        label = _wrapped(name, 12, _WIDEST_TEXT, 1)[0]
        if x + 18 + _width(label, 12) > _MARGIN + room:
            x, y = _MARGIN, y + 20
        parts.append(element("rect", x=round(x), y=y - 10, width=12, height=12, rx=3, fill=class_colour(index)))
        parts.append(element("text", _text(label), x=round(x) + 18, y=y, font_size=12))
        x += 34 + _width(label, 12)
    return parts, y + 22


def _branches(tree: Tree, cards: dict[int, _Card]) -> Iterator[str]:
    """Each is as thick as its share of the rows, and they leave their parent side by side."""
    scale, taken = _THICKEST_BRANCH / float(tree.nodes.weight[0]), dict[int, float]()
    for card in list(cards.values())[1:]:
        parent, thickness = cards[card.item.parent], scale * float(tree.nodes.weight[card.item.node])
        above = taken.get(card.item.parent, -scale * float(tree.nodes.weight[card.item.parent]) / 2)
        taken[card.item.parent] = above + thickness
        x, y = parent.x + parent.width, round(parent.middle + above + thickness / 2, 1)
        bend = (x + card.x) / 2
        yield element(
            "path",
            d=f"M{x} {y}C{bend} {y} {bend} {card.middle} {card.x} {card.middle}",
            fill="none",
            stroke=card.item.colour,
            stroke_opacity=0.45,
            stroke_width=round(max(thickness, 1.5), 1),
        )


def _card(tree: Tree, card: _Card, *, is_continued: bool) -> str:
    """A node that is continued from another drawing has its `id` there."""
    item, y = card.item, _LINE + 5
    fill, stroke = (
        (tint(item.colour), item.colour) if card.answer else ("#ffffff", _FAINT_INK if item.is_cut else _BORDER)
    )
    dashes = "5 3" if item.is_cut else None
    parts = [
        element("title", _text(f"Node {item.node}: {item.condition or 'all rows'} → {item.prediction}")),
        element("rect", width=card.width, height=card.height, rx=8, fill=fill, stroke=stroke, stroke_dasharray=dashes),
    ]
    for line in card.heading:
        parts.append(element("text", _text(line), x=_PADDING, y=y, font_size=13))
        y += _LINE
    if card.answer:
        parts.append(element("text", _text(card.answer), x=_PADDING, y=y, font_size=13, font_weight="bold"))
        y += _LINE
    parts += _bar(tree, card, y - 9)
    for line in card.note:
        parts.append(element("text", _text(line), x=_PADDING, y=y + 13, font_size=11, fill=_FAINT_INK))
        y += _NOTE_LINE
    name = None if is_continued else f"node-{item.node}"
    return element("g", *parts, id=name, transform=f"translate({card.x} {card.middle - card.height / 2})")


def _bar(tree: Tree, card: _Card, y: float) -> Iterator[str]:
    """The mix of classes, or where a regression's value lies."""
    x, room = float(_PADDING), card.width - 2 * _PADDING
    yield element("rect", x=x, y=y, width=room, height=6, fill=_TRACK)
    if not tree.classes:
        yield element("circle", cx=round(x + 4 + card.position * (room - 8), 1), cy=y + 3, r=5, fill=card.item.colour)
        return
    widths = tree.nodes.class_counts[card.item.node] / tree.nodes.weight[card.item.node] * room
    for index, width in enumerate(widths.tolist()):
        if width >= 0.2:
            yield element("rect", x=round(x, 1), y=y, width=round(width, 1), height=6, fill=class_colour(index))
        x += width
