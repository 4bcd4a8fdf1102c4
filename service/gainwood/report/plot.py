"""Small SVG charts. The style sheet colours them by class."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from markupsafe import Markup

from gainwood.evaluate.intervals import Interval
from gainwood.export.markup import element, escaped

# In pixels.
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 330, 250, 58, 312, 10, 210
_STRIP_WIDTH, _STRIP_HEIGHT, _STRIP_MARGIN = 96, 14, 4
_MOST_STEPS = 5


class Axis(NamedTuple):
    ticks: list[float]
    show: Callable[[float], str]
    title: str = ""

    def place(self, value: float, start: float, end: float) -> float:
        part = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(start + min(max(part, 0.0), 1.0) * (end - start), 1)


def axis(values: Iterable[float], title: str = "", *, shares: bool = False) -> Axis:
    """Round ticks that cover the values. Shares start at 0, and show as percentages."""
    values = [*values, *[0.0] * shares]
    low, high = min(values), max(values)
    rough = max((high - low) / _MOST_STEPS, abs(high) * 1e-9) if high > low else abs(high) / _MOST_STEPS or 0.2
    unit = 10.0 ** math.floor(math.log10(max(rough, 1e-300)))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * (1 - 1e-9))
    first = math.floor(low / step + 1e-9)
    ticks = [index * step for index in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]
    return Axis(ticks, (lambda tick: f"{100 * tick:.6g}%") if shares else _tick_text(step), title)


def _tick_text(step: float) -> Callable[[float], str]:
    scales = [(size, suffix) for size, suffix in ((1e9, "bn"), (1e6, "m"), (1e3, "k")) if 5 * size <= step < 1e15]
    size, suffix = scales[0] if scales else (1.0, "")
    return lambda tick: f"{tick / size:z,.10g}{suffix * bool(tick)}".replace("-", "−")


class Plot:
    def __init__(self, x: Axis, y: Axis) -> None:
        self._x, self._y, self._marks = x, y, list[str]()

    def line(self, xs: Iterable[float], ys: Iterable[float], kind: str, colour: str | None = None) -> None:
        points = " ".join("{},{}".format(*self._at(x, y)) for x, y in zip(xs, ys, strict=True))
        self._marks.append(element("polyline", points=points, class_=kind, style=colour and f"stroke:{colour}"))

    def dot(self, x: float, y: float, kind: str) -> None:
        cx, cy = self._at(x, y)
        self._marks.append(element("circle", cx=cx, cy=cy, r=5 if kind == "own" else 2.8, class_=kind))

    def bar(self, left: float, right: float, height: float) -> None:
        (x, y), (end, base) = self._at(left, height), self._at(right, 0.0)
        self._marks.append(element("rect", x=x, y=y, width=round(end - x, 1), height=round(base - y, 1), class_="bar"))

    def note(self, x: float, y: float, text: str) -> None:
        """Beside the point, on the side that has more room."""
        left, top = self._at(x, y)
        side, anchor = (-6, "end") if left > 0.7 * _RIGHT else (6, "start")
        self._marks.append(element("text", escaped(text), x=left + side, y=top + 4, text_anchor=anchor, class_="note"))

    def svg(self, description: str) -> Markup:
        x, y, frame = self._x, self._y, []
        for tick in x.ticks:
            at = x.place(tick, _LEFT, _RIGHT)
            frame.append(element("line", x1=at, x2=at, y1=_TOP, y2=_BOTTOM, class_="grid"))
            frame.append(element("text", escaped(x.show(tick)), x=at, y=_BOTTOM + 15, text_anchor="middle"))
        for tick in y.ticks:
            at = y.place(tick, _BOTTOM, _TOP)
            frame.append(element("line", x1=_LEFT, x2=_RIGHT, y1=at, y2=at, class_="grid"))
            frame.append(element("text", escaped(y.show(tick)), x=_LEFT - 6, y=at + 3.5, text_anchor="end"))
        turned = f"translate(11 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
        frame.append(element("text", escaped(x.title), x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 7, class_="title"))
        frame.append(element("text", escaped(y.title), transform=turned, class_="title"))
        return _svg([*frame, *self._marks], _WIDTH, _HEIGHT, class_="plot", role="img", aria_label=description)

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return self._x.place(x, _LEFT, _RIGHT), self._y.place(y, _BOTTOM, _TOP)


def strip(scale: Axis, predicted: float | None, observed: float | None, interval: Interval | None) -> Markup:
    """For a row of a table: the observed rate with its interval, and a tick at the predicted one."""

    def at(value: float) -> float:
        return scale.place(value, _STRIP_MARGIN, _STRIP_WIDTH - _STRIP_MARGIN)

    middle = _STRIP_HEIGHT / 2
    marks = [element("line", x1=at(scale.ticks[0]), x2=at(scale.ticks[-1]), y1=middle, y2=middle, class_="grid")]
    if interval:
        marks.append(element("line", x1=at(interval[0]), x2=at(interval[1]), y1=middle, y2=middle, class_="range"))
    if observed is not None:
        marks.append(element("circle", cx=at(observed), cy=middle, r=2.8, class_="point"))
    if predicted is not None:
        marks.append(element("line", x1=at(predicted), x2=at(predicted), y1=1, y2=_STRIP_HEIGHT - 1, class_="tick"))
    return _svg(marks, _STRIP_WIDTH, _STRIP_HEIGHT, class_="strip", aria_hidden="true")


def _svg(marks: Sequence[str], width: int, height: int, **attributes: str) -> Markup:
    return Markup(element("svg", *marks, viewBox=f"0 0 {width} {height}", **attributes))
