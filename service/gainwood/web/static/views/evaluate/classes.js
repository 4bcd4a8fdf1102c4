// The tree's decisions, class by class.

import { h } from "../../lib/dom.js";
import { count, counted, figure, metricValue, percent } from "../../lib/format.js";
import { largest } from "../../lib/palette.js";
import { longTable, section } from "../../lib/widgets.js";
import { rowsHeading } from "./scores.js";

const MOST_CLASSES = 30; // In the matrix.

const className = (label) => label ?? "other unseen classes";

export function classesOf(reply, { tree, palette }) {
  const line = ({ label, count: rows, precision, recall, f1, roc_auc }) => [
    palette.tag(className(label)),
    count(rows),
    percent(precision),
    percent(recall),
    figure(f1),
    metricValue("roc_auc", roc_auc),
  ];
  const headings = ["Class", rowsHeading(reply), "#Precision", "#Recall", "#F1", "#AUC"];
  return h("div.pair", matrixOf(reply, tree), section("By class", null, longTable(headings, reply.by_class, line)));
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
    `${part}As the tree decides now, shaded by the share of each actual class.${unseen}`,
    h(
      "div.scroller",
      { tabindex: 0, role: "group", "aria-label": "Confusion matrix" },
      h("table.matrix", { class: shown.length > 6 && "dense" }, h("thead", head), h("tbody", rows)),
    ),
  );
}
