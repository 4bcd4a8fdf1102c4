// How the tree's size was chosen, and ways to cut it further.

import { goTo, treeAddress } from "../lib/address.js";
import { find, post, treePath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { algorithmName, count, counted, figure, metricName, metricValue } from "../lib/format.js";
import { linkTo, nameAfter } from "../lib/names.js";
import { form } from "../lib/outcomes.js";
import { classColour, swatch } from "../lib/palette.js";
import { field, numberInput, section, select, stat, table } from "../lib/widgets.js";
import { scoreChanges } from "../viewer/edit/change.js";
import { curve } from "./curve.js";

const KINDS = [
  { key: "training", name: "training", colour: classColour(1) },
  { key: "cross_validated", name: "cross-validated", colour: classColour(0) },
];
const ONLY_TRAINING = " These are training scores, which flatter a larger tree.";

export async function pruningView({ tree }, query) {
  const parent = tree.parent && (await find(treePath(tree.parent)));
  const prune = async (limits) => {
    const { id } = await post(treePath(tree.id, "/prune"), { json: { name: nameAfter(tree, "pruned") }, query: limits });
    if (!bySize.isConnected) return h("p", "Pruned to ", h("a", { href: treeAddress(id) }, "a new tree"), ".");
    goTo(treeAddress(id));
  };
  const bySize = form(
    ".stack",
    (_, data) => prune(Object.fromEntries(data)),
    h(
      "div.row.ends",
      field("Max leaves", numberInput("max_leaves")),
      field("Max depth", numberInput("max_depth")),
      h("button", "Prune"),
    ),
  );
  return [
    parent && section("Against the tree before it", linkTo(parent), h("div.changes", scoreChanges(parent, tree))),
    tree.pruning_path.length > 1 && pathSection(tree, prune, query),
    tree.comparison.length > 0 && comparisonSection(tree),
    section("Prune to a size", "Pruning makes a new tree, and this one stays as it is.", bySize),
  ];
}

function pathSection(tree, prune, query) {
  const steps = tree.pruning_path.toSorted((a, b) => a.leaf_count - b.leaf_count);
  const kinds = KINDS.filter(({ key }) => steps.every((step) => step[key]));
  const own = steps.findIndex(({ chosen }) => chosen);
  const metrics = Object.keys(steps[0].training).map((name) => [name, metricName(name)]);
  // Where mistakes have unequal costs, accuracy would speak for the single leaf.
  const usual = ["cost", tree.parameters.metric].find((name) => name in steps[0].training) ?? metrics[0][0];
  const attributes = { class: "small", "aria-label": "Score", onchange: () => pick() };
  const metric = select(attributes, metrics, query.get("score") ?? usual);
  // The curve is dragged by pointer. Keys and screen readers get this slider in its place.
  const slider = h("input.unseen", {
    type: "range",
    max: steps.length - 1,
    "aria-label": "Size",
    oninput: () => pick(),
  });
  const [chart, figures, action, hint] = [curve(pick), h("div.stats"), h("button.primary"), h("small")];

  function pick(picked = slider.valueAsNumber) {
    const [step, format] = [steps[picked], (value) => metricValue(metric.value, value)];
    const isOwn = picked === own;
    const leaves = counted(step.leaf_count, "leaf", "leaves");
    const series = kinds.map(({ key, colour }) => ({ colour, values: steps.map((each) => each[key][metric.value]) }));
    Object.assign(slider, { value: picked, ariaValueText: leaves });
    chart.update({ sizes: steps.map(({ leaf_count }) => leaf_count), series, format, own, picked });
    fill(
      figures,
      stat(count(step.leaf_count), step.leaf_count === 1 ? "leaf" : "leaves"),
      stat(figure(step.value), step.parameter),
      kinds.map(({ key, name, colour }) => {
        const now = tree.scores[key]?.[metric.value];
        const against = !isOwn && now !== undefined && h("small", `this tree: ${format(now)}`);
        return stat(format(step[key][metric.value]), [swatch(colour, name), against]);
      }),
    );
    query.update({ leaves: isOwn ? null : step.leaf_count, score: metric.value === usual ? null : metric.value });
    action.disabled = step.leaf_count >= tree.leaf_count;
    action.textContent = action.disabled ? "Prune" : `Prune to ${leaves}`;
    hint.textContent = action.disabled ? "Pick a smaller tree on the curve." : "";
  }

  function pruneToPick() {
    const { parameter, value } = steps[slider.valueAsNumber];
    const last = tree.parameters.pruned_further?.at(-1) ?? tree.parameters;
    return prune({ [parameter]: value, pruning: last.pruning === "entropy_loss" ? last.pruning : null });
  }

  const wanted = steps.findIndex(({ leaf_count }) => String(leaf_count) === query.get("leaves"));
  pick([wanted, own, steps.length - 1].find((index) => index >= 0));
  const panel = section(
    "Pruning curve",
    "The trees that pruning passes through, from a single leaf to the whole." + (kinds.length > 1 ? "" : ONLY_TRAINING),
    chart.element,
    form(".stack", pruneToPick, slider, h("div.row.apart", figures, h("div.row", hint, action))),
  );
  panel.querySelector("header").append(metric);
  return panel;
}

function comparisonSection({ comparison }) {
  const metrics = Object.keys(comparison[0].cross_validated);
  const rows = comparison.map(({ algorithm, parameters, leaf_count, cross_validated, folds, chosen }) => ({
    class: chosen && "chosen",
    cells: [
      [h("strong", algorithmName(algorithm)), " ", chosen && h("span.chip", "chosen")],
      count(Math.round(leaf_count)),
      ...metrics.map((name) => metricValue(name, cross_validated[name])),
      count(folds),
      Object.entries(parameters).map(([name, value]) => h("span.chip.plain", `${name} ${figure(value)}`)),
    ],
  }));
  return section(
    "What auto tried",
    "Each way of growing at its best pruning, scored on held-out rows. One that trails stops after fewer folds, or" +
      " on a sample of the rows." +
      " The best of many tries is partly lucky, and the scores in the heading allow for that.",
    table(["Algorithm", "#Leaves", ...metrics.map((name) => `#${metricName(name)}`), "#Folds", "Options"], rows),
  );
}
