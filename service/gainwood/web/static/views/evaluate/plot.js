// A small chart of one figure against another. It scales with its box.

import { fill, svg } from "../../lib/dom.js";
import { roundTicks } from "../curve.js";

const [WIDTH, HEIGHT] = [340, 270];
const AREA = { left: 54, right: WIDTH - 18, top: 8, bottom: HEIGHT - 42 };
const MOST_CHARACTERS = 34; // Of the labels along the bottom, together.

/**
 * An axis is `{title, values, format}`, and spans its `values`. A point is `[x, y]`. `guide` and `line` are lists of
 * points, and a dot is `{point, ends, radius, title}`. `mark(point)` rings one point, or none for null.
 */
export function plot({ description, x, y, guide, line, dots = [] }) {
  const [across, up] = [scale(x, AREA.left, AREA.right), scale(y, AREA.bottom, AREA.top)];
  const place = ([left, height]) => ({ cx: across.at(left), cy: up.at(height) });
  const points = (list) => list.map((point) => Object.values(place(point)).join(",")).join(" ");
  const step = across.ticks.map(x.format).join("").length > MOST_CHARACTERS ? 2 : 1;
  const dot = ({ point, ends, radius, title }) =>
    svg(
      "g.dot",
      svg("title", title),
      ends &&
        svg("polyline", {
          points: points(ends.map((end) => [point[0], Math.min(Math.max(end, up.ticks[0]), up.ticks.at(-1))])),
        }),
      svg("circle", { ...place(point), r: radius }),
    );
  const marker = svg("g.marker");
  const element = svg(
    "svg.plot",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": description },
    up.ticks.map((tick) => [
      svg("line.grid", { x1: AREA.left, x2: AREA.right, y1: up.at(tick), y2: up.at(tick) }),
      svg("text", { x: AREA.left - 6, y: up.at(tick) + 4, "text-anchor": "end" }, y.format(tick)),
    ]),
    across.ticks.map(
      (tick, index) => index % step === 0 && svg("text", { x: across.at(tick), y: AREA.bottom + 17 }, x.format(tick)),
    ),
    svg("text", { x: (AREA.left + AREA.right) / 2, y: HEIGHT - 5 }, x.title),
    svg("text", { transform: `translate(11 ${(AREA.top + AREA.bottom) / 2}) rotate(-90)` }, y.title),
    svg("polyline.guide", { points: points(guide ?? [across.ticks[0], across.ticks.at(-1)].map((end) => [end, end])) }),
    line && svg("polyline.line", { points: points(line) }),
    dots.map(dot),
    marker,
  );
  return { element, mark: (point) => fill(marker, point && svg("circle", { ...place(point), r: 5 })) };
}

function scale({ values }, start, end) {
  const ticks = roundTicks(values);
  return { ticks, at: (value) => start + ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (end - start) };
}
