// The textbook's formulas with a node's numbers filled in. Every result is the service's own.

import { h } from "../lib/dom.js";
import { bits, count, figure, percent } from "../lib/format.js";
import { longTable } from "../lib/widgets.js";
import { inPageWords } from "../lib/wording.js";
import { classCounts } from "./classes.js";
import { abridged } from "./rule.js";

const MOST_TERMS = 8;
const ADJUSTMENTS = { monotonic: "Kept in order", fixed: "As fixed", imported: "As imported" };

const fraction = (top, bottom) => h("span.fraction", h("span", top), h("span.unseen", "/"), h("span", bottom));
const share = (part, whole) => fraction(count(part), count(whole));
const term = (...parts) => h("span.term", parts);

function step(name, symbol, working, result, unit = "") {
  const terms = working.length ? [working, " "] : [];
  return h(
    "div.step",
    h("span.eyebrow", name),
    h("p.formula", h("var", symbol), " ", terms, term("= ", h("strong", result), unit)),
  );
}

/** `= a + b + …`, cut short where there are many terms. With "−" the first term has the sign too. */
function sum(sign, items, toTerm, start = sign === "−" ? "= − " : "= ") {
  const terms = items
    .slice(0, MOST_TERMS)
    .map((item, index) => [index ? " " : "", term(index ? `${sign} ` : start, toTerm(item))]);
  return items.length > MOST_TERMS ? [...terms, " ", term(`${sign} …`)] : terms;
}

const entropyOf = (parts, whole) =>
  sum("−", parts.filter(Boolean), (part) => [share(part, whole), " log₂ ", share(part, whole)]);

const giniOf = (counts, total) => 1 - counts.reduce((squares, part) => squares + (part / total) ** 2, 0);

/** How a node's probability or value comes from its rows, as a sum and in the service's words. */
export function estimateArithmetic(estimate) {
  const { for_class, class_count, count: total, observed, shrinkage, prior, unadjusted, adjustment } = estimate;
  const isClass = for_class !== undefined;
  const [name, symbol, format] = isClass ? [`Probability of ${for_class}`, "P", percent] : ["Value", "ŷ", figure];
  const [own, m] = [isClass ? count(class_count) : `${count(total)} × ${figure(observed)}`, count(shrinkage)];
  const working =
    prior === undefined
      ? isClass && share(class_count, total)
      : fraction(`${own} + ${m} × ${figure(prior)}`, `${count(total)} + ${m}`);
  return h(
    "div.stack.tight.estimate",
    step(name, symbol, working ? [term("= ", working)] : [], format(unadjusted)),
    adjustment && step(ADJUSTMENTS[adjustment], symbol, [], format(estimate.answer)),
    h("small.muted", inPageWords(estimate.detail)),
  );
}

export function nodeArithmetic(node) {
  if (!node.class_counts) {
    return [
      step("Mean", "ȳ", [], figure(node.mean)),
      step("Variance", "σ²", [], figure(node.variance)),
      step("Standard deviation", "σ", [term(`= √${figure(node.variance)}`)], figure(Math.sqrt(node.variance))),
    ];
  }
  const entropy = step("Entropy", "H", entropyOf(node.class_counts, node.count), bits(node.entropy), " bits");
  return node.split ? entropy : [entropy, giniStep(node)];
}

function giniStep({ class_counts, count: total, gini }) {
  const squares = sum("−", class_counts.filter(Boolean), (part) => ["(", share(part, total), ")²"], "= 1 − ");
  return step("Gini impurity", "G", squares, bits(gini));
}

/** The branches that the sums of `splitArithmetic` run over, in their order. */
export function branchTable(split, context) {
  const { tree } = context;
  const hasMissing = tree.columns.find(({ name }) => name === split.feature).missing_count > 0;
  const line = ([index, branch]) => [
    [
      h("bdi.branch", abridged(branchName(split, index, hasMissing))),
      branch.class_counts && classCounts(branch.class_counts, context),
    ],
    count(branch.count),
    branch.class_counts ? bits(branch.entropy) : figure(branch.mean),
  ];
  const branches = [...split.branches.entries()].filter(([, branch]) => branch.count > 0);
  const headings = ["Branch", "#Rows", tree.classes ? "#Entropy" : "#Mean"];
  return branches.length > 0 && h("div.branches.stack.tight", longTable(headings, branches, line, MOST_TERMS));
}

function branchName({ test, threshold, groups, missing_branch }, index, hasMissing) {
  if (test === "presence") return index ? "missing" : "known";
  const values = test === "threshold" ? `${index ? ">" : "≤"} ${threshold}` : groups?.[index].join(", ");
  if (values === undefined) return `Branch ${index + 1}`;
  return [values, hasMissing && missing_branch === index && "missing"].filter(Boolean).join(" or ");
}

/** `split` is a candidate. Its `branches` may be cut short or empty, and the sums then show fewer terms. */
export function splitArithmetic(node, split) {
  const knownShare = split.known_fraction ?? 1;
  const known = node.count * knownShare;
  const branches = split.branches.filter((branch) => branch.count > 0);
  const weighted = (value) => sum("+", branches, (branch) => [share(branch.count, known), " × ", value(branch)]);
  if (!node.class_counts) {
    const squares = weighted(
      ({ mean }) => `(${figure(mean)} ${node.mean < 0 ? "+" : "−"} ${figure(Math.abs(node.mean))})²`,
    );
    return step("Variance removed", "Δσ²", squares, figure(split.variance_reduction));
  }
  const after = bits(split.conditional_entropy);
  const isBlended = knownShare < 1;
  const gain = isBlended
    ? term(
        "= ",
        share(known, node.count),
        ` × (${bits(split.gain / knownShare + split.conditional_entropy)} − ${after})`,
      )
    : term(`= ${bits(node.entropy)} − ${after}`);
  const parts = [...branches.map((branch) => branch.count), branches.length && node.count - known];
  const information = bits(split.split_information);
  const penalised = split.threshold_penalty > 0 && [
    term("= ", fraction(`${bits(split.gain)} − ${bits(split.threshold_penalty)}`, information)),
  ];
  return [
    step(
      "Conditional entropy",
      "H′",
      weighted(({ entropy }) => bits(entropy)),
      after,
      " bits",
    ),
    step(
      isBlended ? "Information gain, on the rows with a value" : "Information gain",
      "g",
      [gain],
      bits(split.gain),
      " bits",
    ),
    step("Split information", "S", entropyOf(parts, node.count), information, " bits"),
    step("Gain ratio", "g/S", [term("= ", fraction(bits(split.gain), information))], bits(split.gain_ratio)),
    penalised &&
      step(
        "Less the threshold penalty",
        "r",
        penalised,
        bits((split.gain - split.threshold_penalty) / split.split_information),
      ),
    giniStep(node),
    step(
      "Gini after the split",
      "G′",
      weighted((branch) => bits(giniOf(branch.class_counts, branch.count))),
      bits(split.conditional_gini),
    ),
  ];
}
