// All about one node: the way to it, its rows, the splits that it could have made, and the arithmetic.

import { fill, h } from "../lib/dom.js";
import { bits, count, counted, figure, percent } from "../lib/format.js";
import { NEUTRAL, largest, swatch } from "../lib/palette.js";
import { button, meter, table } from "../lib/widgets.js";
import { estimateArithmetic, nodeArithmetic, splitArithmetic } from "./arithmetic.js";

const MOST_STEPS = 6;
const MOST_CLASSES = 6;
const MOST_BRANCHES_FETCHED = 100;
const CANDIDATES_AT_FIRST = 5; // So that the arithmetic below them is in sight.
const CLASS_COLUMNS = [
  ["#Gain", "gain"],
  ["#Ratio", "gain_ratio"],
  ["#Gini", "conditional_gini"],
];
const REGRESSION_COLUMNS = [["#Variance removed", "variance_reduction"]];

export const part = (title, ...children) => h("section.part", h("h3", title), children);

export async function inspect(node, context, goTo) {
  const { nodes, palette } = context;
  const size = `${counted(node.count, "row")}${node.id ? `, ${percent(node.count / nodes.root.count)} of all` : ""}`;
  return [
    h(
      "header.stack.tight",
      h("span.eyebrow", `${node.split ? "Node" : "Leaf"} ${node.id} · ${size}`),
      h("h2.condition", node.condition ?? "All rows"),
      trail(nodes.pathTo(node.id).slice(1, -1), goTo),
    ),
    node.class_counts && classTable(node.class_counts, context, count),
    h("p.verdict", node.split ? "As a leaf it would predict " : node.fixed ? "Fixed to predict " : "Predicts ", palette.tag(node.prediction)),
    !node.split && estimateArithmetic(node.estimate),
    h("div.stack.tight", nodeArithmetic(node)),
    node.split && (await splits(node, context)),
    node.split && part("Its answer as a leaf", estimateArithmetic(node.estimate)),
  ];
}

/** Each class's part of `amounts`, which are counts or probabilities. */
export function classTable(amounts, { tree, palette }, format) {
  const total = amounts.reduce((sum, amount) => sum + amount, 0);
  const named = largest(amounts, MOST_CLASSES).filter((index) => amounts[index] > 0);
  const others = amounts.filter((amount, index) => amount > 0 && !named.includes(index));
  const line = (name, colour, amount) => [
    swatch(colour, name),
    meter(amount / total, colour),
    h("span.muted", format?.(amount)),
    h("span", percent(amount / total)),
  ];
  return h(
    "div.class-table",
    named.map((index) => line(String(tree.classes[index]), palette.colour(tree.classes[index]), amounts[index])),
    others.length > 0 &&
      line(
        counted(others.length, "other"),
        NEUTRAL,
        others.reduce((sum, amount) => sum + amount),
      ),
  );
}

function trail(ancestors, goTo) {
  if (!ancestors.length) return null;
  const steps = ancestors.slice(-MOST_STEPS).map(({ id, condition }) =>
    h(
      "li",
      button(condition, () => goTo(id), { class: "link", title: condition }),
    ),
  );
  const earlier = ancestors.length - MOST_STEPS;
  return h(
    "ol.trail",
    { "aria-label": "Conditions above" },
    earlier > 0 && h("li", counted(earlier, "earlier condition")),
    steps,
  );
}

async function splits(node, context) {
  const { tree, nodes } = context;
  if (!node.candidates.length) {
    // C4.5's blended rows are in the children but in no term of the sums.
    const usable = node.children.length <= MOST_BRANCHES_FETCHED && (node.split.known_fraction ?? 1) === 1;
    if (usable) await nodes.load(node.id, node.children);
    const split = { ...node.split, branches: usable ? node.children.map((id) => nodes.get(id)) : [] };
    const note = h("p.muted", "The tree keeps no candidates for this node.");
    return part(`The arithmetic for ${split.feature}`, note, splitArithmetic(node, split));
  }
  const [list, working] = [h("div.candidates"), h("div")];
  const choose = (chosen) => {
    const candidate = node.candidates[chosen];
    list.querySelectorAll("td button").forEach((each, index) => (each.ariaPressed = String(index === chosen)));
    const reason = h("p.muted", candidate.reason ? `Not used. ${candidate.reason}` : describeMissing(node));
    const steps = splitArithmetic(node, candidate);
    const contents = candidate.reason ? [reason, steps] : [steps, reason];
    fill(working, part(`The arithmetic for ${candidate.feature}`, contents));
  };
  const highest = (name) => Math.max(...node.candidates.map((candidate) => candidate[name]));
  const [columns, format] = tree.task === "regression" ? [REGRESSION_COLUMNS, figure] : [CLASS_COLUMNS, bits];
  const rows = node.candidates.map((candidate, index) => {
    const words = describeTest(candidate);
    const mark = node.split.forced && { chosen: "forced", overruled: "overruled" }[candidate.verdict];
    const name = [h("bdi.name", candidate.feature), " ", mark && [h("span.chip.plain", mark), " "], h("span.muted", words)];
    const bar = meter(candidate.score / highest("score"), candidate.reason ? NEUTRAL : undefined);
    return {
      cells: [
        [h("button.link", { type: "button", title: `${candidate.feature} ${words}` }, name), bar],
        ...columns.map(([, key]) => format(candidate[key], highest(key))),
      ],
      class: index >= CANDIDATES_AT_FIRST && "later",
      "data-test": candidate.test,
      onclick: () => choose(index),
    };
  });
  const showAll = () => {
    list.classList.remove("short");
    list.querySelectorAll("button")[CANDIDATES_AT_FIRST].focus();
  };
  list.classList.toggle("short", rows.length > CANDIDATES_AT_FIRST + 1);
  fill(
    list,
    table(["Split", ...columns.map(([heading]) => heading)], rows),
    button(`Show all ${rows.length}`, showAll, { class: "link" }),
  );
  choose(0);
  return [part("Candidates", list), working];
}

function describeTest({ test, threshold, groups, branches }) {
  if (test === "threshold") return `≤ ${threshold}`;
  if (test === "presence") return "is known";
  return (
    groups?.map((group) => group.join(", ") || "missing").join(" | ") ??
    (branches.length ? counted(branches.length, "branch", "branches") : "")
  );
}

function describeMissing({ split, children }) {
  const inUse = split.forced ? "The split in use, which was forced." : "The split in use.";
  if (split.blends_missing) return `${inUse} A missing value goes down every branch, by weight.`;
  if (split.missing_branch === null) return `${inUse} A missing value gets this node's own answer.`;
  const side = children.length === 2 && ["the upper branch", "the lower branch"][split.missing_branch];
  return `${inUse} A missing value takes ${side || `branch ${split.missing_branch + 1} from the top`}.`;
}
