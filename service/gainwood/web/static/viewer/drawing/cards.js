// The card of a node: the test that leads to it, its mix of classes, its answer, its weight and its entropy.

import { h } from "../../lib/dom.js";
import { answer, count, counted, figure, percent } from "../../lib/format.js";
import { departureOf } from "../departures.js";
import { CARD } from "./layout.js";

// The card names the column on a line of its own, and so can word the rest more briefly.
const BRIEFER = [
  [/^<= /, "≤ "],
  [/^!= /, "≠ "],
  [/^in \{(.*)\}( or missing)?$/s, "$1$2"],
  [/^not in \{(.*)\}( or missing)?$/s, "all but $1$2"],
];
const MOST_ON_ONE_LINE = 17; // Characters. A longer test gets two lines of smaller type.
const LEAST_NOTED_MOVE = 0.02; // Of a value from its mean, in standard deviations of the target.
const MOST_BESIDE_RATE = 10; // Characters of a prediction and of the positive class together.
const MOST_UNCOUNTED = 3; // More categories may not fit even then, so the card says how many there are.

/** In Latin characters, of which a Chinese one takes about two. */
const widthOf = (text) => text.length + (text.match(/[\u2e80-\uffff]/g)?.length ?? 0);

/** Whether "P(class)" has no room beside a prediction. The legend then says what "P" is. */
export const abbreviatesRate = ({ classes, positive_class }) =>
  positive_class !== null && classes.some((label) => widthOf(`${label}${positive_class}`) > MOST_BESIDE_RATE);

export function cardOf(place, context) {
  const { key, node, parent, more } = place;
  const attributes = {
    id: `node-${key}`,
    role: "treeitem",
    "data-key": key,
    "aria-level": node.depth + (more ? 2 : 1),
    "aria-setsize": parent?.node.children.length ?? 1,
    "aria-posinset": more ? parent.children.length : (parent?.node.children.indexOf(node.id) ?? 0) + 1,
  };
  const style = {
    translate: `${place.x}px ${place.y - CARD.height / 2}px`,
    width: `${CARD.width}px`,
    height: `${CARD.height}px`,
  };
  if (more) return h("div.card.more", { ...attributes, style }, counted(more, "more branch", "more branches"));
  const { tree, palette } = context;
  const [column, test] = parent ? wordsFor(node.condition, parent.node.split.feature) : [tree.target, "All rows"];
  const group = parent?.node.split.groups?.[parent.node.children.indexOf(node.id)];
  const unfolded = place.children.length > 0;
  const hasRate = tree.positive_class !== null;
  const rate = hasRate && [`P(${tree.positive_class})`, percent(node.estimate.answer)];
  const share = node.class_counts && !hasRate && percent(node.estimate.observed, 0);
  const [symbol, name, spread] = node.class_counts
    ? ["H", "entropy", node.entropy.toFixed(2)]
    : ["σ", "standard deviation", figure(Math.sqrt(node.variance))];
  const notes = notesOn(node, context);
  const outcome = answer(tree, node.prediction) + (notes && ` (${notes})`) + (rate ? `, ${rate.join(" = ")}` : "");
  const summary = `${node.condition ?? "All rows"}: ${outcome}, ${counted(node.count, "row")}, ${name} ${spread}`;
  // The face abbreviates, so a screen reader gets the same facts as a sentence.
  const face = h(
    "div.face",
    { "aria-hidden": "true" },
    h("div.line", h("bdi.column", column), h("span.figure", count(node.count))),
    h(
      "span.test",
      { class: widthOf(test) > MOST_ON_ONE_LINE && "long" },
      group?.length > MOST_UNCOUNTED && h("span.listed", `${counted(group.length, "value")}: `),
      test,
    ),
    h(
      "div.line.bar",
      node.class_counts ? mixBar(node, palette) : spreadBar(node, palette),
      rate && h("span.figure", `${symbol} ${spread}`),
    ),
    h(
      "div.line",
      palette.tag(node.prediction),
      share && h("span.figure.share", share),
      rate
        ? h("span.rate", h("bdi", abbreviatesRate(tree) ? "P" : rate[0]), h("strong", rate[1]))
        : h("span.figure", `${symbol} ${spread}`),
    ),
    notes && h("span.note", notes),
    node.split && h("span.fold", { title: unfolded ? "Fold" : "Unfold" }, unfolded ? "−" : "+"),
  );
  return h(
    node.split ? "div.card" : "div.card.leaf",
    {
      ...attributes,
      title: summary,
      "aria-expanded": node.split && String(unfolded),
      style: { ...style, "--tone": palette.colour(node.prediction) },
    },
    h("span.unseen", summary),
    face,
  );
}

/** Under shrinkage every value is a little off its mean, so a card tells only of a move that matters. */
function notesOn(node, { tree, nodes }) {
  const move = Math.abs(node.estimate.answer - node.estimate.observed);
  const matters = tree.classes || node.fixed || move >= LEAST_NOTED_MOVE * Math.sqrt(nodes.root.variance);
  return [matters && departureOf(node, tree)?.label, node.split?.forced && "forced test"].filter(Boolean).join(", ");
}

function wordsFor(condition, column) {
  if (!condition.startsWith(`${column} `)) return [column, condition];
  const test = condition.slice(column.length + 1);
  const rewording = BRIEFER.find(([pattern]) => pattern.test(test));
  return [column, rewording ? test.replace(...rewording) : test];
}

function mixBar({ class_counts }, palette) {
  const parts = palette
    .mix(class_counts)
    .map(({ share, colour }) => h("i", { style: { flex: 1000 * share, background: colour } }));
  return h("span.mix", parts);
}

/** The mean, and a standard deviation either way, on the scale that all cards share. */
function spreadBar({ mean, variance }, palette) {
  const at = (deviations) => 100 * palette.position(mean + deviations * Math.sqrt(variance));
  return h(
    "span.spread",
    h("i", { style: { left: `${at(-1)}%`, right: `${100 - at(1)}%` } }),
    h("b", { style: { left: `${at(0)}%` } }),
  );
}
