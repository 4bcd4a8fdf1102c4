// The tree's scores on a labelled table, with the confusion matrix.

import { post, treePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted, figure, metricName, metricValue, percent } from "../lib/format.js";
import { largest } from "../lib/palette.js";
import { datasetSelect, field, fileButton, longTable, notices, outlet, section, stat } from "../lib/widgets.js";

const METRICS = ["accuracy", "roc_auc", "log_loss", "cost", "rmse", "mae", "r2"];
const MOST_CLASSES = 30; // In the matrix.

const className = (label) => label ?? "other unseen classes";

export async function evaluationView(context) {
  const { tree } = context;
  const result = outlet();
  const evaluate = (body, about) =>
    result.run(async () => scoresOf(await post(treePath(tree.id, "/evaluate"), body), about, context), "Scoring…");
  const onStored = () => {
    if (!stored.value) return result.run(() => null);
    const about =
      stored.value === tree.dataset ? "the training table. Scores on new rows are usually worse" : stored.value;
    return evaluate({ json: { dataset: stored.value } }, about);
  };
  const onFile = (file) => {
    stored.value = "";
    evaluate({ file }, file.name);
  };
  const stored = await datasetSelect(tree, "Choose…", onStored);
  onStored();
  const choice = h("div.row.ends", field("A stored table", stored), fileButton("Or choose a file", onFile));
  return [
    section("Evaluate", ["Score the tree on a table that has the column ", h("bdi.name", tree.target), "."], choice),
    result.element,
  ];
}

function scoresOf(reply, about, { tree, palette }) {
  const scores = METRICS.filter((name) => reply[name] !== null).map((name) =>
    stat(metricValue(name, reply[name]), [
      metricName(name),
      h("small", `a single leaf: ${metricValue(name, reply.baseline[name])}`),
    ]),
  );
  const byClass = ({ label, count: rows, precision, recall, f1, roc_auc }) => [
    palette.tag(className(label)),
    count(rows),
    percent(precision),
    percent(recall),
    figure(f1),
    metricValue("roc_auc", roc_auc),
  ];
  return [
    section("Scores", `On ${counted(reply.row_count, "row")} of ${about}.`, h("div.stats", scores)),
    reply.confusion_matrix &&
      h(
        "div.pair",
        matrixOf(reply, tree),
        section(
          "By class",
          null,
          longTable(["Class", "#Rows", "#Precision", "#Recall", "#F1", "#AUC"], reply.by_class, byClass),
        ),
      ),
    notices(reply.warnings),
  ];
}

function matrixOf({ confusion_matrix: matrix, classes: labels }, tree) {
  const classes = labels.map(className);
  const totals = matrix.map((row) => row.reduce((sum, value) => sum + value, 0));
  const shown = largest(totals, MOST_CLASSES);
  const predictable = shown.filter((index) => index < tree.classes.length);
  const heading = (scope, index) => h("th", { scope, title: String(classes[index]) }, h("bdi", String(classes[index])));
  const cell = (actual, predicted) => {
    const [value, share] = [matrix[actual][predicted], matrix[actual][predicted] / totals[actual] || 0];
    const title = `${classes[actual]} predicted as ${classes[predicted]}: ${percent(share)}`;
    const style = { "--share": value ? `${8 + 52 * share}%` : "0%" };
    return h(
      "td",
      { class: actual === predicted ? "right" : "wrong", style, title },
      value ? count(value) : h("span.muted", "0"),
    );
  };
  const head = h(
    "tr",
    h("td.corner", "actual ↓ predicted →"),
    predictable.map((index) => heading("col", index)),
  );
  const rows = shown.map((actual) =>
    h(
      "tr",
      heading("row", actual),
      predictable.map((predicted) => cell(actual, predicted)),
    ),
  );
  const part =
    shown.length < classes.length
      ? `The ${shown.length} largest of ${counted(classes.length, "class", "classes")}. `
      : "";
  const unseen = predictable.length < shown.length ? " A class that training never saw has a row, but no column." : "";
  return section(
    "Confusion matrix",
    `${part}Shaded by the share of each actual class.${unseen}`,
    h("div.scroller", h("table.matrix", { class: shown.length > 6 && "dense" }, h("thead", head), h("tbody", rows))),
  );
}
