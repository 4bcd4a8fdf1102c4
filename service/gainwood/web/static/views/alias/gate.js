// An alias's gate: the table on which no new tree may score worse than the present one.

import { datasetPath, get, post, treePath } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { metricName, metricValue } from "../../lib/format.js";
import { linkTo } from "../../lib/names.js";
import { form, outlet } from "../../lib/outcomes.js";
import { offerNames } from "../../lib/table-choice.js";
import { button, datasetSelect, facts, field, numberInput, section, select, stat } from "../../lib/widgets.js";
import { notHeldOut } from "../evaluate/scores.js";
import { replaceSetting } from "./parts.js";

const LEAD = "A new tree must score as well as the present one on the gate's table, or the alias does not move.";

export async function gateView(context) {
  const { alias, isAdmin } = context;
  const [standing, removal] = [outlet(), outlet()];
  const question = {
    title: "Remove the gate?",
    text: "The alias will then accept trees that score worse.",
    action: "Remove the gate",
    danger: true,
  };
  const remove = () => removal.run(() => replaceSetting(context, "gate", {}, question));
  standing.run((signal) => (alias.gate ? standingOf(context, signal) : h("p", "It has no gate yet.")), "Scoring…");
  return [
    section(
      "Gate",
      LEAD,
      standing.element,
      alias.gate && isAdmin && h("div", button("Remove the gate…", remove, { class: "danger" })),
      removal.element,
    ),
    section(
      alias.gate ? "Change the gate" : "Set a gate",
      "Choose rows that no tree trains on.",
      await gateForm(context),
    ),
  ];
}

async function standingOf({ alias, tree }, signal) {
  const { dataset: id, metric, tolerance, target, weight } = alias.gate;
  const [dataset, reply] = await Promise.all([
    get(datasetPath(id), {}, signal),
    post(treePath(tree.id, "/evaluate"), { json: { dataset: id, target, weight }, signal }),
  ]);
  const caution = notHeldOut(reply, tree, dataset);
  return [
    h(
      "div.stats",
      stat(metricValue(metric, reply[metric]), `${metricName(metric)} of the present tree`),
      stat(String(tolerance), "is the tolerance"),
    ),
    facts([
      ["Table", linkTo(dataset)],
      ["Answer column", h("bdi", target ?? tree.target)],
      ["Weight", reply.weight && h("bdi", reply.weight)],
    ]),
    caution &&
      h("p.notice", h("strong", caution), " The present tree scores too well on it, so a better one may be refused."),
  ];
}

function metricsOf({ classes, parameters }) {
  if (!classes) return ["rmse", "mae", "r2"];
  return [
    ...(parameters.costs ? ["cost"] : []),
    "roc_auc",
    "accuracy",
    "log_loss",
    ...(classes.length === 2 ? ["ks", "average_precision", "brier"] : []),
  ];
}

async function gateForm(context) {
  const { alias, tree, isAdmin } = context;
  const gate = alias.gate ?? {};
  const isLocked = Boolean(alias.gate) && !isAdmin;
  const [target, weight, loading] = [h("select", { name: "target" }), h("select", { name: "weight" }), outlet()];
  const offerColumns = (wanted = { target: target.value, weight: weight.value }) =>
    loading.run(async (signal) => {
      const { columns } = dataset.value ? await get(datasetPath(dataset.value), {}, signal) : { columns: [] };
      signal.throwIfAborted();
      const names = (offered) => offered.map(({ name }) => name);
      offerNames(target, "The trees' target", names(columns), wanted.target);
      offerNames(weight, "As in training", names(columns.filter(({ type }) => type === "numeric")), wanted.weight);
    });
  const dataset = await datasetSelect(tree, "Choose…", () => offerColumns(), gate.dataset ?? "");
  const metrics = [...new Set([...metricsOf(tree), gate.metric ?? []].flat())];
  const metric = select(
    { name: "metric" },
    metrics.map((name) => [name, metricName(name)]),
    gate.metric,
  );
  const tolerance = numberInput("tolerance", {
    min: 0,
    max: isLocked && gate.tolerance,
    step: "any",
    required: true,
    value: gate.tolerance ?? 0,
  });
  dataset.required = true;
  for (const control of [dataset, metric, target, weight]) control.disabled = isLocked;
  await offerColumns(gate);
  const submit = () => {
    const chosen = {
      dataset: dataset.value,
      metric: metric.value,
      target: target.value || null,
      weight: weight.value || null,
    };
    return replaceSetting(context, "gate", { ...(isLocked ? gate : chosen), tolerance: tolerance.valueAsNumber });
  };
  return form(
    ".stack",
    submit,
    h("div.row.ends.choices", field("Table", dataset), field("Metric", metric), field("Tolerance", tolerance)),
    h("div.row.ends.choices", field("Answer column", target), field("Weight", weight)),
    loading.element,
    h(
      "div.row",
      h("button.primary", "Save the gate"),
      !isAdmin && h("small", "Once there is a gate, this key may only lower its tolerance."),
    ),
  );
}
