// The form that starts a training.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, form, goTo, numberInput, select, treeAddress } from "../lib/widgets.js";

const ALGORITHMS = [
  ["auto", "Auto: the best by cross-validation"],
  ["id3", "ID3: information gain"],
  ["c4.5", "C4.5: gain ratio"],
  ["cart", "CART: binary splits"],
  ["forest", "Random forest: many trees, harder to read"],
];
const PRUNING = [
  ["none", "none"],
  ["cost_complexity", "cost complexity"],
  ["error_based", "error based"],
  ["entropy_loss", "entropy loss"],
  ["min_gain", "least gain"],
];
const FEW_CLASSES = 20;
const WAIT_SECONDS = 0.5; // A small table is ready by then, and a large one gets a progress bar.

/** `source` is the upload that made the dataset, if this tab did. `ignored` is kept up to date by the caller. */
export function trainingForm(dataset, source, ignored) {
  const names = (columns) => columns.map(({ name }) => [name, name]);
  const optional = (name, choices, none = "default") => select({ name }, [["", none], ...choices]);
  const same = (...values) => values.map((value) => [value, value]);
  const fraction = (name) => numberInput(name, { min: 0, step: "any" });
  const element = form(
    ".stack",
    async (_, data) => {
      const options = Object.fromEntries(data);
      const ignore = dataset.columns
        .map(({ name }) => name)
        .filter((name) => ignored.has(name) && name !== options.target && name !== options.weight);
      const json = { dataset: dataset.id, ignore: ignore.length ? ignore : null };
      const tree = await post("trees", { json, query: { ...options, wait: WAIT_SECONDS } });
      if (source) source.used = true;
      goTo(treeAddress(tree.id));
    },
    field("Target", select({ name: "target" }, names(dataset.columns), likelyTarget(dataset)), "The column to predict"),
    field("Algorithm", select({ name: "algorithm" }, ALGORITHMS)),
    field("Row weights", optional("weight", names(dataset.columns.filter(({ type }) => type === "numeric")), "none")),
    field(
      "Alias",
      h("input", { name: "alias", placeholder: "optional" }),
      "A name for programs to call. One in use moves here",
    ),
    h(
      "details",
      h("summary", "More options"),
      h(
        "div.fields.narrow",
        field("Positive class", h("input", { name: "positive_class", placeholder: "default" })),
        field("Max depth", numberInput("max_depth")),
        field("Max leaves", numberInput("max_leaves")),
        field("Min leaf count", fraction("min_leaf_count")),
        field("Trees in a forest", numberInput("tree_count", { placeholder: "100" })),
        field("Columns per split", numberInput("features_per_split", { placeholder: "default" })),
        field("Task", optional("task", same("classification", "regression"), "infer")),
        field("CART's criterion", optional("criterion", same("gini", "entropy"))),
        field("Costs", optional("costs", same("balanced"), "equal")),
        field("Pruning", optional("pruning", PRUNING)),
        field("Alpha", fraction("alpha")),
        field("Min gain", fraction("min_gain")),
        field("Confidence factor", fraction("confidence_factor")),
      ),
    ),
    h("button.primary", "Grow the tree"),
  );
  if (source) remember(element, source);
  return element;
}

/** The last column, but spreadsheets often end in notes or dates, which nobody predicts. */
function likelyTarget({ columns, row_count }) {
  const isFreeText = ({ type, distinct_count }) =>
    type === "categorical" && (distinct_count ?? Infinity) > Math.max(FEW_CLASSES, row_count / 2);
  const suits = (column) =>
    column.type !== "datetime" &&
    column.distinct_count !== 1 &&
    column.missing_count < row_count / 2 &&
    !isFreeText(column);
  return (columns.findLast(suits) ?? columns.at(-1)).name;
}

/** The choices outlive a second reading of the file, as far as its columns are the same. */
function remember(element, source) {
  for (const [name, value] of Object.entries(source.options ?? {})) {
    const control = element.elements[name];
    if (!control.options || [...control.options].some((option) => option.value === value)) control.value = value;
  }
  element.addEventListener("change", () => (source.options = Object.fromEntries(new FormData(element))));
}
