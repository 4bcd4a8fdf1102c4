// All about one node: the way to it, its rows, the splits that it could have made, and the arithmetic.

import { fill, h } from "../lib/dom.js";
import { bits, count, counted, figure, percent } from "../lib/format.js";
import { mixOf, swatch } from "../lib/palette.js";
import { button, meter, table } from "../lib/widgets.js";
import { nodeArithmetic, splitArithmetic } from "./arithmetic.js";

const MOST_STEPS = 6;
const MOST_BRANCHES_FETCHED = 100;

export const part = (title, ...children) => h("section.part", h("h3", title), children);

export async function inspect(node, context, goTo) {
  const { tree, nodes, palette } = context;
  const size = `${counted(node.count, "row")}${node.id ? `, ${percent(node.count / nodes.root.count)} of all` : ""}`;
  return [
    h(
      "header.stack.tight",
      h("span.eyebrow", `${node.split ? "Node" : "Leaf"} ${node.id} · ${size}`),
      h("h2.condition", node.condition ?? "All rows"),
      trail(nodes.pathTo(node.id).slice(1, -1), goTo),
    ),
    node.class_counts ? classTable(node.class_counts, tree, count) : null,
    h("p.verdict", node.split ? "As a leaf it would predict " : "Predicts ", palette.tag(node.prediction)),
    node.split ? await splits(node, context) : part("The arithmetic", nodeArithmetic(node)),
  ];
}

/** Each class's part of `amounts`, which are counts or probabilities. */
export function classTable(amounts, tree, format) {
  const rows = mixOf(amounts).map(({ index, share, colour }) => [
    swatch(colour, index === null ? "all others" : String(tree.classes[index])),
    meter(share, colour),
    h("span.muted", format && index !== null && format(amounts[index])),
    h("span", percent(share)),
  ]);
  return h("div.class-table", rows);
}

function trail(ancestors, goTo) {
  if (!ancestors.length) return null;
  const steps = ancestors.slice(-MOST_STEPS).map(({ id, condition }) => h("li", button(condition, () => goTo(id), { class: "link", title: condition })));
  const earlier = ancestors.length - MOST_STEPS;
  return h("ol.trail", { "aria-label": "Conditions above" }, earlier > 0 && h("li", counted(earlier, "earlier condition")), steps);
}

async function splits(node, context) {
  const { tree, nodes } = context;
  if (!node.candidates.length) {
    // C4.5's blended rows are in the children but in no term of the sums.
    const usable = node.children.length <= MOST_BRANCHES_FETCHED && (node.split.known_fraction ?? 1) === 1;
    if (usable) await nodes.load(node.id, node.children);
    const split = { ...node.split, branches: usable ? node.children.map((id) => nodes.get(id)) : [] };
    const note = h("p.muted", "The tree keeps no candidates for this node.");
    return part(`The arithmetic for ${split.feature}`, note, nodeArithmetic(node), splitArithmetic(node, split));
  }
  const [list, working] = [h("div.candidates"), h("div")];
  const choose = (chosen) => {
    const candidate = node.candidates[chosen];
    list.querySelectorAll("button").forEach((each, index) => (each.ariaPressed = String(index === chosen)));
    const reason = h("p.muted", candidate.reason ? `Not used. ${candidate.reason}` : describeMissing(node));
    fill(working, part(`The arithmetic for ${candidate.feature}`, reason, nodeArithmetic(node), splitArithmetic(node, candidate)));
  };
  const columns = tree.task === "regression"
    ? [["#Variance removed", ({ variance_reduction }) => figure(variance_reduction)]]
    : [["#Gain", ({ gain }) => bits(gain)], ["#Ratio", ({ gain_ratio }) => bits(gain_ratio)], ["#Gini", (each) => bits(each.conditional_gini)]];
  const best = Math.max(...node.candidates.map(({ score }) => score));
  const rows = node.candidates.map((candidate, index) => {
    const words = describeTest(candidate);
    const name = [h("bdi.name", candidate.feature), " ", h("span.muted", words)];
    const bar = meter(candidate.score / best, candidate.reason ? "var(--middle)" : undefined);
    return {
      cells: [[h("button.link", { type: "button", title: `${candidate.feature} ${words}` }, name), bar], ...columns.map(([, cell]) => cell(candidate))],
      onclick: () => choose(index),
    };
  });
  fill(list, table(["Split", ...columns.map(([heading]) => heading)], rows));
  choose(0);
  return [part("Candidates", list), working];
}

function describeTest({ test, threshold, groups, branches }) {
  if (test === "threshold") return `≤ ${threshold}`;
  if (test === "presence") return "is known";
  return groups?.map((group) => group.join(", ") || "missing").join(" | ") ?? (branches.length ? counted(branches.length, "branch", "branches") : "");
}

function describeMissing({ split }) {
  if (split.blends_missing) return "The split in use. A missing value goes down every branch, by weight.";
  if (split.missing_branch === null) return "The split in use. A missing value gets this node's own answer.";
  return `The split in use. A missing value takes branch ${split.missing_branch + 1} from the top.`;
}
