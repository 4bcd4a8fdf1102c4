// Why a prediction is not the plain mean of its rows, or their commonest class.

import { TOLERANCE } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, figure, percent } from "../lib/format.js";

const PRIORS = { parent: "the parent node's", forest: "a forest's" };

const indexOfMost = (amounts) => amounts.indexOf(Math.max(...amounts));

/**
 * `answer` is a node or a row's explanation. Gives null, or a `label` of a word or two and a `reason` in sentences.
 */
export const departureOf = (answer, tree) => (tree.classes ? ofClass(answer, tree) : ofValue(answer));

export const departureNote = (answer, tree) => {
  const departure = departureOf(answer, tree);
  return departure && h("p.departure", departure.reason);
};

function ofValue({ estimate }) {
  if (!estimate) return null;
  const { count, observed, prior, prior_source, adjustment } = estimate;
  if (figure(observed) === figure(estimate.answer) && adjustment !== "fixed") return null;
  const [label, cause] = adjustment
    ? ofAdjustment(adjustment, "the value")
    : ["shrunk", `Shrinkage draws the value towards ${PRIORS[prior_source]}, ${figure(prior)}.`];
  return {
    label: adjustment ? label : `shrunk from ${figure(observed)}`,
    reason: `The mean of the ${counted(count, "row")} here is ${figure(observed)}. ${cause}`,
  };
}

const ofAdjustment = (adjustment, what) =>
  ({
    fixed: ["fixed", `An edit has fixed ${what}.`],
    monotonic: ["kept in order", `A monotonic direction moves ${what}, to keep the order.`],
    imported: ["as imported", `The imported file sets ${what}.`],
  })[adjustment];

function ofClass(answer, tree) {
  const { prediction, probabilities, class_counts, estimate, fixed } = answer;
  const predicted = tree.classes.indexOf(prediction);
  const shares = class_counts?.map((count) => count / answer.count) ?? observedShares(estimate, tree) ?? probabilities;
  const isBeaten = (amounts) => Math.max(...amounts) > amounts[predicted] + TOLERANCE;
  if (!isBeaten(shares) && !fixed) return null;
  const most = indexOfMost(shares);
  const subject = shares === probabilities ? "The likeliest class" : "The commonest class here";
  const [label, cause] = fixed
    ? ofAdjustment("fixed", "the decision")
    : isBeaten(probabilities)
      ? ofDecision(answer, predicted, tree)
      : ofProbability(answer, probabilities[predicted]);
  return { label, reason: `${subject} is ${tree.classes[most]}, at ${percent(shares[most])}. ${cause}` };
}

/** A row's explanation has the count of one class, which tells the other's only if there are two. */
const observedShares = (estimate, { classes }) =>
  estimate && classes.length === 2
    ? classes.map((label) => (label === estimate.for_class ? estimate.observed : 1 - estimate.observed))
    : null;

/** Why the likeliest class is not predicted. What neither a cut-off nor costs account for, an edit has fixed. */
function ofDecision({ prediction, probabilities, estimate, leaves }, predicted, tree) {
  const { cutoff, positive_class: positive, classes } = tree;
  const fixed = ofAdjustment("fixed", "the decision");
  if (leaves?.some((leaf) => leaf.fixed)) return fixed;
  if (cutoff !== null) {
    const rate = probabilities[classes.indexOf(positive)];
    const reaches = rate >= cutoff - TOLERANCE;
    const side = `${reaches ? "reaches" : "is below"} the cut-off of ${figure(100 * cutoff)}%`;
    const cause = `But the probability of ${positive}, ${percent(rate)}, ${side}.`;
    return reaches === (prediction === positive) ? ["by the cut-off", cause] : fixed;
  }
  const costs = estimate?.expected_costs;
  const unequal = "But mistakes have unequal costs";
  if (!costs) return estimate ? fixed : ["by costs", `${unequal}, and ${prediction} is expected to cost least.`];
  if (costs[predicted] > Math.min(...costs) + TOLERANCE) return fixed;
  const likeliest = indexOfMost(probabilities);
  const [own, other] = [predicted, likeliest].map((index) => figure(Number(costs[index].toPrecision(3))));
  return ["by costs", `${unequal}: predicting ${prediction} costs ${own} a row, and ${classes[likeliest]} ${other}.`];
}

/** Why the likeliest class is not the commonest. */
function ofProbability({ prediction, estimate: { adjustment, prior_source } }, probability) {
  if (adjustment || !prior_source) return ofAdjustment(adjustment ?? "imported", "the probabilities");
  const towards = `But shrinkage draws the probabilities towards ${PRIORS[prior_source]}`;
  return ["by shrinkage", `${towards}, which makes ${prediction} the likeliest, at ${percent(probability)}.`];
}
