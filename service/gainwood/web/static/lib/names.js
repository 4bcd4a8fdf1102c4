// What a tree or a stored table is called, in every list, picker and dialog.

import { datasetAddress, treeAddress } from "./address.js";
import { h } from "./dom.js";
import { algorithmName, counted, describeDataset } from "./format.js";

const ID_LENGTH = 6;
const LONGEST_NAME = 200;

export const isTree = (item) => "target" in item;

export const shortId = (id) => id.slice(-ID_LENGTH);

/** A tree without a name goes by what it predicts. */
export const titleOf = (item) => item.name ?? (isTree(item) ? item.target : "Unnamed table");

export const cutToName = (text, suffix = "") => [...text].slice(0, LONGEST_NAME - suffix.length).join("") + suffix;

/** For a tree that is made from this one, so that a search finds both. Only the last way of making it is told. */
export const nameAfter = ({ name }, how) => name && cutToName(name.replace(/, (pruned|edited)$/, ""), `, ${how}`);

export const originOf = ({ origin }) =>
  origin && `from ${origin.name ?? `a table of ${counted(origin.row_count, "row")}`}`;

/** One line of text: `status (CART, 7 leaves, from loans.csv, 3fa2c1)`, or `loans.csv (15 rows × 5 columns, 9b07e4)`. */
export function nameOf(item) {
  const size = item.tree_count
    ? counted(item.tree_count, "tree")
    : item.leaf_count && counted(item.leaf_count, "leaf", "leaves");
  const facts = isTree(item) ? [algorithmName(item.algorithm), size, originOf(item)] : [describeDataset(item)];
  return `${titleOf(item)} (${[...facts, shortId(item.id)].filter(Boolean).join(", ")})`;
}

export const linkTo = (item, text = nameOf(item)) =>
  h("a", { href: (isTree(item) ? treeAddress : datasetAddress)(item.id) }, h("bdi", text));
