// A tree's classes with their colours: as a table of shares, as counts in a line, and as the drawing's legend.

import { fill, h } from "../lib/dom.js";
import { count, counted, figure, percent } from "../lib/format.js";
import { NEUTRAL, swatch } from "../lib/palette.js";
import { button, meter } from "../lib/widgets.js";
import { abbreviatesRate } from "./drawing/cards.js";

const MOST_LINES = 6;
const MOST_TAGS = 4;
const LEGEND = { role: "group", "aria-label": "Legend", tabindex: 0 }; // It may scroll.

const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);

/** Each class's part of `amounts`, which are counts or probabilities. The smallest share a line that opens. */
export function classTable(amounts, { tree, palette }, format) {
  const [total, { named, others }] = [sum(amounts), divided(amounts, MOST_LINES)];
  const line = (name, colour, amount) => [
    name,
    meter(amount / total, colour),
    h("span.muted", format?.(amount)),
    h("span", percent(amount / total)),
  ];
  const classLine = (index) =>
    line(palette.tag(tree.classes[index]), palette.colour(tree.classes[index]), amounts[index]);
  const opened = h("div.others");
  const rest = opener(swatch(NEUTRAL, counted(others.length, "other")), (isOpen) =>
    fill(opened, isOpen && others.map(classLine)),
  );
  return h(
    "div.class-table",
    named.map(classLine),
    others.length > 0 && [line(rest, NEUTRAL, sum(others.map((index) => amounts[index]))), opened],
  );
}

export function legend({ tree, nodes, palette }) {
  const key = (spread) => h("span.key", spread, h("span", " · a branch is as wide as its rows"));
  if (tree.task === "regression") {
    const above = h("span", `above the mean, ${figure(nodes.root.mean)}`);
    return h("div.legend", LEGEND, h("span", "below"), h("span.ramp"), above, key("σ is the standard deviation"));
  }
  return h(
    "div.legend",
    LEGEND,
    fewOf(nodes.root.class_counts, (index) => palette.tag(tree.classes[index])),
    abbreviatesRate(tree) && h("span.muted", "P is the probability of ", h("bdi", String(tree.positive_class))),
    key("H is the entropy in bits"),
  );
}

export function classCounts(counts, { tree: { classes }, palette }) {
  const tag = (index) => swatch(palette.colour(classes[index]), `${classes[index]}: ${count(counts[index])}`);
  return h("div.counts", fewOf(counts, tag));
}

/** A tag for each class that has rows. Of many, the smaller ones are behind a button. */
function fewOf(counts, tag) {
  const { named, others } = divided(counts, MOST_TAGS);
  const opened = h("span.others");
  const open = (isOpen) => fill(opened, isOpen && others.map(tag));
  return [named.map(tag), others.length > 0 && [opener(counted(others.length, "other"), open), opened]];
}

/** The indices of the `most` largest amounts in their own order, and of the others by size. None is left alone. */
function divided(amounts, most) {
  const present = [...amounts.keys()].filter((index) => amounts[index] > 0).sort((a, b) => amounts[b] - amounts[a]);
  const others = present.length > most + 1 ? present.splice(most) : [];
  return { named: present.sort((a, b) => a - b), others };
}

function opener(text, open) {
  const toggle = ({ currentTarget: pressed }) => {
    const opens = pressed.ariaExpanded !== "true";
    pressed.ariaExpanded = String(opens);
    open(opens);
  };
  return button(text, toggle, { class: "link opener", "aria-expanded": "false" });
}
