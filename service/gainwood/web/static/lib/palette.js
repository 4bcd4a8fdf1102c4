// The colours of one tree: by class, or along the range of a regression's values.

import { h } from "./dom.js";
import { answer } from "./format.js";

const N_COLOURS = 10;
const MOST_PARTS = 8;

export const classColour = (index) => `var(--class-${index % N_COLOURS})`;

/** `root` is the root node. A regression's scale runs two standard deviations either way from its mean. */
export function paletteOf(tree, root) {
  const reach = 2 * Math.sqrt(root.variance) || 1;
  const position = (value) => Math.min(Math.max((value - root.mean) / (2 * reach) + 0.5, 0), 1);
  const colour = (value) => {
    if (tree.task === "classification") return classColour(tree.classes.indexOf(value));
    const lean = 2 * position(value) - 1;
    return `color-mix(in oklab, ${classColour(lean < 0 ? 0 : 1)} ${Math.min(Math.abs(lean) * 160, 100)}%, var(--middle))`;
  };
  const tag = (value) => swatch(colour(value), answer(tree, value));
  return { colour, position, tag, range: [root.mean - reach, root.mean + reach] };
}

export const swatch = (colour, text) => h("span.swatch", { style: { "--tone": colour }, title: text }, h("bdi", text));

/** The classes present, in order, with their shares. Past a few, the small ones are joined. */
export function mixOf(counts) {
  const total = counts.reduce((sum, value) => sum + value, 0);
  const present = counts.map((value, index) => ({ index, share: value / total })).filter(({ share }) => share > 0);
  const largest = present.toSorted((a, b) => b.share - a.share);
  const rest = largest.splice(MOST_PARTS).reduce((sum, { share }) => sum + share, 0);
  const parts = largest.sort((a, b) => a.index - b.index).map((part) => ({ ...part, colour: classColour(part.index) }));
  return rest ? [...parts, { index: null, share: rest, colour: "var(--middle)" }] : parts;
}

export const mixBar = (counts) =>
  h("span.mix", mixOf(counts).map(({ share, colour }) => h("i", { style: { flex: 1000 * share, background: colour } })));
