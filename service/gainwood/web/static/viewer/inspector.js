// All about one node: its rule, its rows, the splits that it could have made, and the arithmetic.

import { fill, h } from "../lib/dom.js";
import { bits, count, counted, figure, percent } from "../lib/format.js";
import { NEUTRAL } from "../lib/palette.js";
import { button, meter, table } from "../lib/widgets.js";
import { branchTable, estimateArithmetic, nodeArithmetic, splitArithmetic } from "./arithmetic.js";
import { classTable } from "./classes.js";
import { departureNote } from "./departures.js";
import { abridged, ruleOf, trail } from "./rule.js";

const MOST_BRANCHES_FETCHED = 100;
const CANDIDATES_AT_FIRST = 5; // So that the arithmetic below them is in sight.
const CLASS_COLUMNS = [
  ["#Gain", "gain"],
  ["#Ratio", "gain_ratio"],
  ["#Gini", "conditional_gini"],
];
const REGRESSION_COLUMNS = [["#Variance removed", "variance_reduction"]];

export const part = (title, ...children) => h("section.part", h("h3", title), children);

export function nodeHeading(node, { nodes }) {
  const size = `${counted(node.count, "row")}${node.id ? `, ${percent(node.count / nodes.root.count)} of all` : ""}`;
  return [
    h("span.eyebrow", `${node.split ? "Node" : "Leaf"} ${node.id} · ${size}`),
    h("h2.condition", abridged(node.condition ?? "All rows")),
  ];
}

/** `goTo(id)` selects another node, and `apply(change)` edits this one. */
export async function inspect(node, context, { goTo, apply }) {
  const { tree, nodes, palette } = context;
  const [conditions, candidates] = await Promise.all([
    nodes.conditionsOf(node.id),
    node.split && splits(node, context, apply),
  ]);
  const verb = node.split ? "As a leaf it would predict " : node.fixed ? "Fixed to predict " : "Predicts ";
  return [
    h("header.stack.tight", nodeHeading(node, context)),
    node.class_counts && classTable(node.class_counts, context, count),
    h("div.stack.tight", h("p.verdict", verb, palette.tag(node.prediction)), departureNote(node, tree)),
    conditions.some(({ condition }) => condition !== node.condition) &&
      part("Its whole rule", ruleOf(conditions), trail(nodes.pathTo(node.id).slice(0, -1), goTo)),
    part("Its rows", !node.split && estimateArithmetic(node.estimate), h("div.stack.tight", nodeArithmetic(node))),
    candidates,
    node.split && part("Its answer as a leaf", estimateArithmetic(node.estimate)),
  ];
}

async function splits(node, context, apply) {
  const { tree, nodes } = context;
  if (!node.candidates.length) {
    // C4.5's blended rows are in the children but in no term of the sums.
    const usable = node.children.length <= MOST_BRANCHES_FETCHED && (node.split.known_fraction ?? 1) === 1;
    if (usable) await nodes.load(node.id, node.children);
    const split = { ...node.split, branches: usable ? node.children.map((id) => nodes.get(id)) : [] };
    const note = h("p.muted", "The tree keeps no candidates for this node.");
    return part(`The arithmetic for ${split.feature}`, note, branchTable(split, context), splitArithmetic(node, split));
  }
  const [list, working] = [h("div.candidates"), h("div")];
  const choose = (chosen) => {
    const candidate = node.candidates[chosen];
    list.querySelectorAll("td button").forEach((each, index) => (each.ariaPressed = String(index === chosen)));
    const reason = h("p.muted", candidate.reason ? `Not used. ${candidate.reason}` : describeMissing(node));
    const steps = [branchTable(candidate, context), splitArithmetic(node, candidate)];
    const use = button("Use this split", () => apply({ split: { feature: candidate.feature } }));
    const contents = candidate.reason ? [h("div.unused", reason, use), steps] : [steps, reason];
    fill(working, part(`The arithmetic for ${candidate.feature}`, contents));
  };
  const highest = (name) => Math.max(...node.candidates.map((candidate) => candidate[name]));
  const [columns, format] = tree.task === "regression" ? [REGRESSION_COLUMNS, figure] : [CLASS_COLUMNS, bits];
  const rows = node.candidates.map((candidate, index) => {
    const words = describeTest(candidate);
    const mark = node.split.forced && { chosen: "forced", overruled: "overruled" }[candidate.verdict];
    const name = [
      h("bdi.name", candidate.feature),
      " ",
      mark && [h("span.chip.plain", mark), " "],
      h("span.muted", words),
    ];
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
  const side = children.length === 2 && ["the top branch", "the bottom branch"][split.missing_branch];
  return `${inUse} A missing value takes ${side || `branch ${split.missing_branch + 1} from the top`}.`;
}
