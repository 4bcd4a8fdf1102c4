// The form that starts a training. Its choices are in the address, under the names of the service's options.

import { goTo, keepFormAddress, treeAddress } from "../../lib/address.js";
import { ALIAS_PATTERN, claimAlias } from "../../lib/aliases.js";
import { Problem, post } from "../../lib/api.js";
import { confirmed } from "../../lib/dialog.js";
import { fill, h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { form } from "../../lib/outcomes.js";
import { tagsField, tagsOf } from "../../lib/renaming.js";
import { field, numberInput, select, setChoices } from "../../lib/widgets.js";
import { ROLES } from "./columns.js";
import { costControls } from "./costs.js";
import { directionControls } from "./directions.js";
import { classesOf, isQuantity, likelyTarget } from "./target.js";

const ALGORITHMS = [
  ["auto", "Auto: the best by cross-validation"],
  ["id3", "ID3: information gain"],
  ["c4.5", "C4.5: gain ratio"],
  ["cart", "CART: binary splits"],
  ["forest", "Random forest: many trees"],
];
const PRUNING = [
  ["none", "none"],
  ["cost_complexity", "cost complexity"],
  ["error_based", "error based"],
  ["entropy_loss", "entropy loss"],
  ["min_gain", "least gain"],
];
const METRICS = [
  ["accuracy", "accuracy"],
  ["roc_auc", "ROC AUC"],
  ["log_loss", "log loss"],
];
const SUITS_ROLE = {
  target: () => true,
  weight: ({ type }) => type === "numeric",
  group: () => true,
  time: ({ type }) => type !== "categorical",
};
const NOT_FOR_FORESTS = ["time", "metric", "pruning", "alpha", "min_gain", "confidence_factor"];
const WITH_OWN_CONTROLS = ["costs", "monotonic"];
const WAIT_SECONDS = 0.5; // A small table is ready by then, and a large one gets a progress bar.

const same = (...values) => values.map((value) => [value, value]);

/** `update()` follows a new reading of the table. `onchange` hears of every new choice. */
export function trainingForm(readings, query, onchange) {
  const [costs, directions] = [costControls(query, update), directionControls(query, update)];
  const folds = foldsOf(costs, directions);
  const timeNote = h("small");
  const element = form(
    ".stack",
    submit,
    mainFields(timeNote),
    h(
      "div.folds",
      folds.map((fold) => fold.element),
    ),
    h("button.primary", "Grow the tree"),
  );
  const controls = Object.fromEntries(
    [...element.elements]
      .filter(({ name }) => name && !WITH_OWN_CONTROLS.includes(name))
      .map((each) => [each.name, each]),
  );
  const column = (name) => readings.dataset.columns.find((each) => each.name === name);

  /** A forest takes no `time`. Merely dropping the option would make that column a feature. */
  const idleTime = () => (controls.algorithm.value === "forest" && controls.time.value) || null;

  for (const [name, control] of Object.entries(controls)) {
    if (query.has(name)) control.value = query.get(name);
    if (control.selectedIndex < 0) control.selectedIndex = 0;
    control.addEventListener("input", () => {
      query.update({ [name]: control.value, ...(name === "target" && { positive_class: null, costs: null }) });
      update();
    });
  }

  function update() {
    const { dataset } = readings;
    if (!column(query.get("target"))) query.update({ target: likelyTarget(dataset) });
    for (const role of ROLES) {
      const names = dataset.columns.filter(SUITS_ROLE[role]).map(({ name }) => name);
      offer(role, names, role !== "target" && "none");
    }
    const target = column(query.get("target"));
    const [classes, isRegression] = [classesOf(target), isQuantity(target) && controls.task.value !== "classification"];
    offer("positive_class", classes.length === 2 ? classes : [], "default");
    const positive = query.get("positive_class") ?? "the positive class";
    costs.update(classes);
    directions.update(dataset.columns, isRegression ? "the prediction" : `the chance of ${positive}`);
    hideIdle(controls, { isBinary: target.distinct_count === 2 && !isRegression, isRegression });
    fill(timeNote, idleTime() && `A forest leaves ${idleTime()} out, and its scores do not test on later rows.`);
    timeNote.hidden = !idleTime();
    folds.forEach((fold) => fold.update());
    onchange();
  }

  /** A choice stays on offer when a new reading makes it unfit: the service then says why, and nothing is dropped. */
  function offer(name, values, none) {
    const chosen = query.get(name);
    const choices = same(...new Set(chosen ? [...values, chosen] : values));
    setChoices(controls[name], none ? [["", none], ...choices] : choices, chosen);
  }

  async function submit() {
    await readings.pending?.catch(() => {
      throw new Problem({ detail: "No tree was grown, since the file could not be read as you asked." });
    });
    const { alias, tags, ...options } = Object.fromEntries(
      Object.values(controls).map(({ name, value }) => [name, value]),
    );
    const roles = ROLES.map((role) => options[role]);
    const ignore = query.getAll("ignore").filter((name) => column(name) && !roles.includes(name));
    if (idleTime()) {
      ignore.push(options.time);
      options.time = null;
    }
    const json = {
      dataset: readings.dataset.id,
      ignore: ignore.length ? ignore : null,
      tags: tagsOf(tags),
      costs: costs.option(),
      monotonic: directions.option(),
    };
    if (!(await agreesToClasses(column(options.target), { ...options, ...json }))) return;
    const train = (headers) =>
      post("trees", { json, headers, query: { ...options, alias: alias.trim(), wait: WAIT_SECONDS } }).catch(reworded);
    const tree = await (alias.trim() ? claimAlias(alias.trim(), "the new tree", train) : train());
    if (!tree) return;
    keepFormAddress(tree, query.address);
    if (element.isConnected) goTo(treeAddress(tree.id));
  }

  return { element, update };
}

const optional = (name, choices = [], none = "default") => select({ name }, [["", none], ...choices]);
const text = (name, attributes) => h("input", { name, placeholder: "optional", ...attributes });
const fraction = (name, attributes) => numberInput(name, { min: 0, step: "any", ...attributes });

const mainFields = (timeNote) => [
  field("Target", select({ name: "target" }, []), "The column to predict"),
  h(
    "div.fields.narrow",
    field("Positive class", optional("positive_class")),
    field("Row weights", optional("weight")),
    field("Kind of weights", optional("weight_kind", [["sampling", "sampling: rescaled"]], "counts of rows")),
  ),
  h("div.stack.tight", field("Algorithm", select({ name: "algorithm" }, ALGORITHMS)), timeNote),
  h(
    "div.fields.narrow",
    field("Trees in the forest", numberInput("tree_count", { placeholder: "100" })),
    field("Columns per split", numberInput("features_per_split", { placeholder: "default" })),
    field("Name", text("name")),
    field(
      "Alias",
      text("alias", { pattern: ALIAS_PATTERN, title: "Letters, digits, _, - and ." }),
      "For programs to call",
    ),
  ),
];

function foldsOf(costs, directions) {
  const validation = [
    field("Group", optional("group"), "Rows that share its value stay in one fold"),
    field("Time", optional("time"), "Each fold trains on the past and tests on what follows"),
    field("Choose by", optional("metric", METRICS)),
  ];
  const cutoff = field(
    "Cut-off",
    fraction("cutoff", { max: 1 }),
    "In place of costs: predict the positive class from this probability up",
  );
  const others = h(
    "div.fields.narrow",
    field("Max depth", numberInput("max_depth")),
    field("Max leaves", numberInput("max_leaves")),
    field("Min leaf count", fraction("min_leaf_count")),
    field("Task", optional("task", same("classification", "regression"), "infer")),
    field("CART's criterion", optional("criterion", same("gini", "entropy"))),
    field("Pruning", optional("pruning", PRUNING)),
    field("Alpha", fraction("alpha")),
    field("Min gain", fraction("min_gain")),
    field("Confidence factor", fraction("confidence_factor")),
  );
  return [
    fold("Cross-validation", validation),
    fold("Costs of mistakes", [costs.element, cutoff], costs.summary),
    fold("Monotonic directions", directions.element, directions.summary),
    fold("More options", [others, tagsField()]),
  ];
}

/** While it is closed, its title says what is set in it. */
function fold(title, children, describe) {
  const chosen = h("span.muted");
  const element = h("details", h("summary", title, chosen), h("div.stack.tight", children));
  const update = () => {
    const set = [...element.querySelectorAll("[name]")].filter(
      ({ name, value }) => value && !WITH_OWN_CONTROLS.includes(name),
    );
    const labels = set.map((control) => control.labels[0].firstChild.textContent.toLowerCase());
    fill(chosen, [describe?.(), ...labels].filter(Boolean).join(", "));
  };
  return { element, update };
}

/** An option that cannot apply is hidden, unless it is set: it is sent, and so the user must be able to clear it. */
function hideIdle(controls, { isBinary, isRegression }) {
  const isForest = controls.algorithm.value === "forest";
  const idle = [
    ...(isForest ? NOT_FOR_FORESTS : ["tree_count", "features_per_split"]),
    ...(controls.weight.value ? [] : ["weight_kind"]),
    ...(isBinary ? [] : ["positive_class", "cutoff"]),
    ...(isRegression ? ["metric", "criterion", "confidence_factor"] : []),
  ];
  for (const [name, control] of Object.entries(controls))
    control.closest(".field").hidden = idle.includes(name) && !control.value && control !== document.activeElement;
}

/** Some options have a meaning only for classes, and would make a class of every number of a quantity. */
function agreesToClasses(target, { task, algorithm, pruning, ...options }) {
  const asksForClasses =
    ["id3", "c4.5"].includes(algorithm) ||
    ["entropy_loss", "error_based"].includes(pruning) ||
    ["costs", "cutoff", "positive_class", "metric", "criterion", "confidence_factor"].some((name) => options[name]);
  if (task || !asksForClasses || !isQuantity(target)) return true;
  const many = target.distinct_count ? count(target.distinct_count) : "over 10,000";
  return confirmed({
    title: `Make ${many} classes?`,
    text:
      `${target.name} looks like a quantity, but your choices need classes, so each of its numbers would be one. ` +
      "To predict the number, choose Auto or CART, and no option that is for classes.",
    action: `Make ${many} classes`,
  });
}

function reworded(error) {
  if (error.code !== "not_found") throw error;
  throw new Problem({
    ...error,
    detail: "This table has been deleted, or read again in another tab. Reload the page.",
  });
}
