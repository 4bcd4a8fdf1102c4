// A line chart of a score against a tree's size, which is on a logarithmic scale.

import { fill, h, svg } from "../lib/dom.js";
import { count } from "../lib/format.js";

const HEIGHT = 320;
const MARGIN = { left: 60, right: 28, top: 24, bottom: 44 };
const Y_TICKS = 5;

/**
 * `update({sizes, series, format, own, picked})` draws. A series is `{colour, values}`. `own` is the index to mark
 * as this tree and `picked` the one to highlight. `onpick(index)` reports a press or a drag.
 */
export function curve(onpick) {
  const element = h("div.curve");
  let shown = null;
  const update = (data = shown) => {
    shown = data;
    if (data && element.clientWidth) fill(element, draw(data, element.clientWidth, onpick));
  };
  new ResizeObserver(() => update()).observe(element);
  return { element, update };
}

function draw({ sizes, series, format, own, picked }, width, onpick) {
  const ticks = roundTicks(series.flatMap(({ values }) => values));
  const [right, bottom, largest] = [width - MARGIN.right, HEIGHT - MARGIN.bottom, Math.max(2, ...sizes)];
  const x = (size) => MARGIN.left + (Math.log(size) / Math.log(largest)) * (right - MARGIN.left);
  const y = (value) => bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (bottom - MARGIN.top);
  const upright = (kind, index) =>
    svg(`line.${kind}`, { x1: x(sizes[index]), x2: x(sizes[index]), y1: MARGIN.top, y2: bottom });
  const point = ({ clientX, currentTarget, buttons }) => {
    if (!buttons) return;
    const distances = sizes.map((size) => Math.abs(x(size) - clientX + currentTarget.getBoundingClientRect().left));
    onpick(distances.indexOf(Math.min(...distances)));
  };
  return svg(
    "svg",
    {
      width,
      height: HEIGHT,
      role: "img",
      "aria-label": "The score by the number of leaves",
      onpointerdown: point,
      onpointermove: point,
    },
    ticks.map((tick) => [
      svg("line.grid", { x1: MARGIN.left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: MARGIN.left - 8, y: y(tick) + 4, "text-anchor": "end" }, format(tick)),
    ]),
    sizeTicks(largest, width).map((size) => svg("text", { x: x(size), y: bottom + 18 }, count(size))),
    svg("text", { x: (MARGIN.left + right) / 2, y: HEIGHT - 4 }, "leaves"),
    upright("picked", picked),
    own >= 0 && [upright("own", own), svg("text", { x: x(sizes[own]), y: MARGIN.top - 8 }, "this tree")],
    series.map(({ colour, values }) =>
      svg(
        "g.series",
        { style: { color: colour } },
        svg("polyline", { points: values.map((value, index) => `${x(sizes[index])},${y(value)}`).join(" ") }),
        values.map((value, index) =>
          svg("circle", { cx: x(sizes[index]), cy: y(value), r: index === picked ? 6 : 2.5 }),
        ),
      ),
    ),
  );
}

export function roundTicks(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const rough = (high - low > 1e-9 * Math.abs(high) ? high - low : Math.abs(high) || 1) / Y_TICKS;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough * 0.999);
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  const length = Math.max(last - first, 1) + 1;
  return Array.from({ length }, (_, index) => (last - length + 1 + index) * step);
}

function sizeTicks(largest, width) {
  const decades = Math.log10(largest);
  const factors = decades < 1 ? [1, 2, 3, 4, 6, 8] : width / decades > 190 ? [1, 2, 5] : [1];
  const powers = Array.from({ length: Math.floor(decades) + 1 }, (_, power) => 10 ** power);
  return powers.flatMap((power) => factors.map((factor) => factor * power)).filter((size) => size <= largest);
}
