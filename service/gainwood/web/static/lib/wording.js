// The service words its messages for programs. Here they get the words of the page's controls.

import { h } from "./dom.js";

/** Messages put the user's own text in quotes. An apostrophe opens none. */
const QUOTED = /((?<!\w)'.*?'(?!\w)|“.*?”)/s;

/** They put the name of an option in backticks, and write a choice as in task=regression. */
const OPTION = /(`\w+`|\b(?:algorithm|task|pruning|criterion|weight_kind)=[\w.]*\w)/;

const PHRASES = [
  [/Put (it|the column) in `ignore`/, "Untick $1 under Use"],
  [/put (it|the column) in `ignore`/, "untick $1 under Use"],
  ["`ignore` it", "untick it under Use"],
  [" To use it, list it in `features`.", ""],
  [" Give it in `ordered`.", " Make it a number, or leave it free."],
  ["The tree's `parent`", "The tree before it"],
  ["`split` forces one", "“Force this test”, under Edit, makes one"],
  ["`leaves` lists only the", "The figures by leaf are of only the"],
  ["`comparison` has", "the view Pruning has"],
  ["gave `scores` and the pruning path", "gave the scores and the pruning curve"],
  ["under `costs`", "under costs"],
  [/(before|that) `monotonic`/, "$1 the monotonic constraint"],
  ["no `psi`", "no PSI"],
  ["send `costs` such as `balanced`", "set `costs` to “balanced”"],
  [/ GET \/[^.']* lists? [^.']*\.$/, ""],
  [/Send (?=task=|weight_kind=)/, "Choose "],
  ["Send allow_absent", "Set `allow_absent`"],
];

/** For an option that is named where its control is not, as in the warnings above a tree. */
const LABELS = new Map(
  Object.entries({
    algorithm: "Algorithm",
    auto: "Auto",
    costs: "Costs of mistakes",
    cutoff: "Cut-off",
    group: "Group",
    max_depth: "Max depth",
    max_leaves: "Max leaves",
    min_leaf_count: "Min leaf count",
    monotonic: "Monotonic directions",
    positive_class: "Positive class",
    task: "Task",
    time: "Time",
    tree_count: "Trees in the forest",
    weight_kind: "Kind of weights",
  }),
);

export const labelOf = (option) => (LABELS.has(option) ? `“${LABELS.get(option)}”` : null);

/** A message as text and elements. Each option is an element with `data-option`, and quoted text stays as it is. */
export const inPageWords = (text) => text.split(QUOTED).map((part, index) => (index % 2 ? part : reworded(part)));

const reworded = (text) =>
  PHRASES.reduce((result, [phrase, words]) => result.replace(phrase, words), text)
    .split(OPTION)
    .map((part, index) => (index % 2 ? optionElement(part.replaceAll("`", "")) : part));

function optionElement(option) {
  const [name, value] = option.split("=");
  const label = LABELS.get(name);
  const attributes = { "data-option": option };
  return label ? h("span", attributes, `“${label}${value ? `: ${value}` : ""}”`) : h("code", attributes, option);
}
