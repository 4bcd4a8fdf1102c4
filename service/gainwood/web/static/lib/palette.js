// The colours of one tree: by class, or along the range of a regression's values.

import { h } from "./dom.js";
import { answer } from "./format.js";

const N_COLOURS = 10;

export const NEUTRAL = "var(--middle)";

export const classColour = (index) => `var(--class-${index})`;

export const swatch = (colour, text) => h("span.swatch", { style: { "--tone": colour }, title: text }, h("bdi", text));

/** `colour(value)` and `tag(value)` take a prediction. `root` is the root node. */
export function paletteOf(tree, root) {
  const palette = tree.task === "regression" ? valuePalette(root) : classPalette(tree.classes, root);
  return { ...palette, tag: (value) => swatch(palette.colour(value), answer(tree, value)) };
}

/** The scale runs two standard deviations either way from the mean. */
function valuePalette({ mean, variance }) {
  const position = (value) => Math.min(Math.max((value - mean) / (4 * Math.sqrt(variance) || 1) + 0.5, 0), 1);
  const colour = (value) => {
    const lean = 2 * position(value) - 1;
    return `color-mix(in oklab, ${classColour(lean < 0 ? 0 : 1)} ${Math.min(Math.abs(lean) * 160, 100)}%, ${NEUTRAL})`;
  };
  return { colour, position };
}

/** No two classes share a colour: past the largest few, they are grey. */
function classPalette(classes, root) {
  const indices = largest(root.class_counts, N_COLOURS);
  const coloured = indices.map((index) => classes[index]);
  const colour = (label) => (coloured.includes(label) ? classColour(coloured.indexOf(label)) : NEUTRAL);
  const mix = (counts) => {
    const total = counts.reduce((sum, value) => sum + value, 0);
    const parts = indices.map((index, rank) => ({ share: counts[index] / total, colour: classColour(rank) }));
    const rest = { share: parts.reduce((left, { share }) => left - share, 1), colour: NEUTRAL };
    return [...parts, rest].filter(({ share }) => share > 1e-9);
  };
  return { colour, coloured, mix };
}

/** The indices of the `most` largest amounts, in their own order. */
export const largest = (amounts, most) =>
  [...amounts.keys()]
    .sort((a, b) => amounts[b] - amounts[a])
    .slice(0, most)
    .sort((a, b) => a - b);
