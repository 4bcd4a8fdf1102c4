// What speaks against a tree: how it differs for callers, the rules that it breaks, and its score at a gate.

import { TOLERANCE } from "./api.js";
import { h } from "./dom.js";
import { answer, metricName, percent } from "./format.js";
import { nodeLink, stat, table } from "./widgets.js";

const STATUSES = { proved: "Proved", refuted: "Refuted", undecided: "Not proved" };

export const differences = (error) =>
  h(
    "div.stack.tight.objection",
    h("p", "The new tree:"),
    h(
      "ul.differences",
      error.differences.map((difference) => h("li", h("bdi", difference))),
    ),
  );

export const findings = (results, tree) =>
  h(
    "ul.findings.objection",
    results.map((result) => finding(result, tree)),
  );

/** A rule in words, with its proof or its counterexample. `actions` stand beside it. */
export const finding = ({ name, statement, status, detail, counterexample }, tree, actions) =>
  h(
    `li.finding.${status}`,
    h("span.verdict-mark", STATUSES[status]),
    h(
      "div.stack.tight",
      h("p", name && [h("strong", h("bdi", name)), h("br")], h("bdi", statement)),
      h(
        "small",
        detail.replace(/`(\w+)`/g, (option, word) => RULE_WORDS.get(word) ?? option),
      ),
      counterexample && counterexampleOf(counterexample, tree),
    ),
    actions,
  );

/** A proof speaks of a rule's fields, which the page words differently. */
const RULE_WORDS = new Map([
  ["when", "the conditions"],
  ["whole_numbers", "“Whole numbers only”"],
  ["complete_rows", "“Complete rows only”"],
]);

/** A column for each row, since there are at most two rows and may be many values. */
function counterexampleOf({ rows, predictions, probabilities, node_ids }, tree) {
  const headings = rows.length === 1 ? ["Value"] : ["The lower row", "The higher row"];
  const values = Object.keys(rows[0]).map((name) => ({
    class: rows.some((row) => row[name] !== rows[0][name]) && "chosen",
    cells: [h("bdi.muted", name), ...rows.map((row) => h("bdi", String(row[name] ?? "missing")))],
  }));
  const chances = (shares) =>
    tree.classes?.length <= 3 &&
    h("small", tree.classes.map((label, at) => `${label} ${percent(shares[at])}`).join(", "));
  const answers = predictions.map((prediction, index) => [
    nodeLink(tree.id, node_ids[index], h("strong", h("bdi", answer(tree, prediction)))),
    probabilities && [chances(probabilities[index]), whyNotLikeliest(prediction, probabilities[index], tree)],
  ]);
  return h(
    "div.counterexample",
    table(["Column", ...headings], [...values, [h("strong", "The tree's answer"), ...answers]]),
  );
}

function whyNotLikeliest(prediction, shares, { classes, cutoff, parameters }) {
  if (shares[classes.indexOf(prediction)] >= Math.max(...shares) - TOLERANCE) return null;
  const cause = parameters.costs ? "costs" : cutoff === null ? "an edit" : `a cut-off of ${cutoff}`;
  return h("small", `Not the likeliest class: the tree decides by ${cause}.`);
}

export function gateScores({ message, metric, present_score, new_score, tolerance }) {
  if (new_score === null) return h("p.objection", message.replace(/ Choose another tree, .*$/, ""));
  const exact = (score) => String(Number(score.toPrecision(6))); // Rounded further, the two could look alike.
  return h(
    "div.stats.objection",
    stat(exact(present_score), `${metricName(metric)} of the present tree`),
    stat(exact(new_score), "of the new tree"),
    stat(String(tolerance), "is the tolerance"),
  );
}
