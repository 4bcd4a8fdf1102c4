// A branch, drawn as a ribbon as wide as its weight, with a strand for each class.

import { svg } from "../../lib/dom.js";
import { NEUTRAL } from "../../lib/palette.js";
import { CARD } from "./layout.js";

const FULL_WIDTH = 60; // Of all rows together.
const LEAST_WIDTH = 1.5;

export function ribbonTo(place, { nodes, palette }) {
  const { node, parent, more } = place;
  const widthOf = (places) =>
    places.reduce((sum, each) => sum + (each.more ? 0 : each.node.count), 0) * (FULL_WIDTH / nodes.root.count);
  const above = widthOf(parent.children.slice(0, parent.children.indexOf(place)));
  const from = { x: parent.x + CARD.width, y: parent.y - widthOf([parent]) / 2 + above + widthOf([place]) / 2 };
  const width = Math.max(widthOf([place]), LEAST_WIDTH);
  let strands = [{ share: 1, colour: more ? NEUTRAL : palette.colour(node.prediction) }];
  if (node.class_counts && width > 2 * LEAST_WIDTH) strands = palette.mix(node.class_counts);
  let edge = -width / 2;
  const paths = strands.map(({ share, colour }) =>
    svg("path", { d: band(from, place, edge, (edge += share * width)), style: { fill: colour } }),
  );
  const route = svg("path.route", { d: band(from, place, 0, 0) }); // Shown on a row's path.
  return svg("g.ribbon", { "data-key": place.key }, paths, route);
}

/** The area between two curves, `top` and `bottom` from the ribbon's middle. */
function band(from, to, top, bottom) {
  // Bending the outer edge later than the inner one keeps a steep ribbon from thinning.
  const steepness = 0.9 * Math.tanh((to.y - from.y) / (to.x - from.x));
  const bend = (offset) => (from.x + to.x) / 2 - offset * steepness;
  return [
    `M${from.x},${from.y + top}`,
    `C${bend(top)},${from.y + top} ${bend(top)},${to.y + top} ${to.x},${to.y + top}`,
    `V${to.y + bottom}`,
    `C${bend(bottom)},${to.y + bottom} ${bend(bottom)},${from.y + bottom} ${from.x},${from.y + bottom}Z`,
  ].join("");
}
