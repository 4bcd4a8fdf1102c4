// Why a row got its prediction, and what would change it.

import { h } from "../lib/dom.js";
import { counted, figure, percent, signed } from "../lib/format.js";
import { NEUTRAL, classColour } from "../lib/palette.js";
import { button, notices, ruleText } from "../lib/widgets.js";
import { estimateArithmetic } from "./arithmetic.js";
import { classTable } from "./classes.js";
import { departureNote } from "./departures.js";
import { part } from "./inspector.js";

const MOST_CONTRIBUTIONS = 10;

const shown = (value) => (value === null ? "unknown" : String(value));

/** `apply(changes)` writes a counterfactual into the form, if there is one. */
export function explanationOf({ explanations: [explanation], warnings }, row, { tree, palette, apply }) {
  const { prediction, probabilities, rule, reasons, estimate, leaves, counterfactuals } = explanation;
  const reason = ({ condition }) => h("li", h("bdi", condition));
  const change = ([name, value]) =>
    h("li", h("bdi.muted", name), " ", h("s", shown(row[name])), " → ", h("strong", shown(value)));
  const counterfactual = ({ changes, prediction: outcome }) =>
    Object.keys(changes).length
      ? h(
          "div.counterfactual",
          h("div", h("ul", Object.entries(changes).map(change)), h("p.verdict", "gives ", palette.tag(outcome))),
          apply && button("Try it", () => apply(changes)),
        )
      : h("p.muted", "The row has that already.");
  return [
    h(
      "section.outcome",
      { "aria-label": "Prediction", style: { "--tone": palette.colour(prediction) } },
      h("div", { role: "status" }, h("span.eyebrow", tree.target), h("h2", palette.tag(prediction))),
      probabilities && classTable(probabilities, { tree, palette }),
      departureNote(explanation, tree),
      h(
        "small",
        tree.tree_count ? `The mean of ${counted(tree.tree_count, "tree")}.` : support(explanation),
        leaves && ` A missing value blends ${counted(leaves.length, "leaf", "leaves")}.`,
        leaves?.some(({ fixed }) => fixed) && " A fixed leaf counts, for the decision, as certain of its class.",
        tree.cutoff !== null && ` The cut-off for ${tree.positive_class} is ${tree.cutoff}.`,
      ),
    ),
    doubts(warnings, row),
    contributions(explanation, row, palette),
    reasons.length > 0 && part("Reasons, the strongest first", h("ol.reasons", reasons.map(reason))),
    rule && part("The rule", h("p.rule", ruleText(rule, Object.keys(explanation.contributions)))),
    estimate && part("From the training rows", estimateArithmetic(estimate)),
    counterfactuals &&
      part(
        "What would change it",
        counterfactuals.length ? counterfactuals.map(counterfactual) : h("p.muted", "No allowed change will do."),
      ),
  ];
}

/** The service's warnings count rows. While one is being typed most of it is missing, so those are made into one. */
function doubts(warnings, row) {
  const missing = warnings.filter(({ code }) => code === "missing_value");
  const unknown = `The path asks for ${missing.map(({ column }) => column).join(", ")}, which the row leaves unknown.`;
  const reworded = ({ code, column, detail }) => ({
    detail:
      code === "unseen_category"
        ? `Training never saw “${row[column]}” in ${column}.`
        : detail.replace(" in row 0,", ","),
  });
  return notices([
    ...warnings.filter((warning) => !missing.includes(warning)).map(reworded),
    ...(missing.length ? [{ detail: unknown }] : []),
  ]);
}

function support({ path, probability_interval: interval }) {
  const rows = `From ${counted(path.at(-1).count, "training row")}`;
  return interval ? `${rows}: 95% interval ${percent(interval[0])} to ${percent(interval[1])}.` : `${rows}.`;
}

/** A waterfall from the mean over the training rows to this row's answer. */
function contributions({ base, contributions: byColumn, explained_class }, row, palette) {
  const isClass = explained_class !== undefined;
  const [level, difference] = isClass ? [percent, (value) => (100 * value).toFixed(1)] : [figure, figure];
  const [up, down] = isClass ? [palette.colour(explained_class), NEUTRAL] : [classColour(1), classColour(0)];
  const ranked = Object.entries(byColumn)
    .filter(([, value]) => value)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const rest = ranked.splice(MOST_CONTRIBUTIONS);
  const steps = ranked.map(([name, value]) => ({ name, note: shown(row[name]), value }));
  if (rest.length)
    steps.push({ name: counted(rest.length, "other column"), value: rest.reduce((sum, [, value]) => sum + value, 0) });
  const levels = steps.reduce((all, { value }) => [...all, all.at(-1) + value], [base]);
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const at = (value) => (100 * (value - low)) / (high - low || 1);
  const line = (kind, name, from, to, text) => [
    name,
    h(
      "span.track",
      h("i", { class: kind, style: { left: `${at(Math.min(from, to))}%`, right: `${100 - at(Math.max(from, to))}%` } }),
    ),
    h("span.amount", text),
  ];
  const lines = steps.map(({ name, note, value }, index) => {
    const label = h("span", { title: note ? `${name}: ${note}` : name }, h("bdi", name), " ", h("bdi.muted", note));
    return line(value < 0 ? "down" : "up", label, levels[index], levels[index + 1], signed(value, difference));
  });
  const end = (name, value) => line("level", h("strong", name), value, value, h("strong", level(value)));
  return part(
    isClass ? `Contributions to the probability of “${explained_class}”` : "Contributions",
    h(
      "div.waterfall",
      { style: { "--up": up, "--down": down } },
      end("Average row", base),
      lines,
      end("This row", levels.at(-1)),
    ),
  );
}
