// ROC, calibration and lift, each with a description and its figures as a table.

import { h } from "../../lib/dom.js";
import { count, figure, metricValue, percent } from "../../lib/format.js";
import { longTable } from "../../lib/widgets.js";
import { plot } from "./plot.js";
import { levelOf, observedCell, rowsHeading } from "./scores.js";

const MOST_DOTS = 100;
const MOST_INTERVALS = 30;
const FIGURES_AT_ONCE = 20;

const wholePercent = (share) => `${Number((100 * share).toPrecision(6))}%`;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 }).format;
const shareAxis = (title) => ({ title, values: [0, 1], format: wholePercent });

/** `mark(entry)` shows one of the reply's `cutoffs` on the curves. */
export function chartsOf(reply, tree) {
  const ranks = reply.cutoffs?.length > 0 && reply.roc_auc !== null; // Rows of one class have no order to judge.
  const charts = [ranks && roc(reply), calibration(reply, tree), ranks && lift(reply)].filter(Boolean);
  return {
    element: charts.length > 0 && h("div.charts", charts.map(panelOf)),
    mark: (entry) => charts.forEach(({ chart, pointOf }) => pointOf && chart.mark(entry && pointOf(entry))),
  };
}

const panelOf = ({ title, lead, chart, headings, items, cells }) =>
  h(
    "section.panel.chart",
    h("header", h("h2", title), h("p.muted", lead)),
    chart.element,
    h(
      "details",
      h("summary", { "aria-label": `The figures: ${title}` }, "The figures"),
      longTable(headings, items, cells, FIGURES_AT_ONCE),
    ),
  );

function roc({ cutoffs, roc_auc, positive_class }) {
  const pointOf = ({ false_positive_rate, recall }) => [false_positive_rate, recall];
  const chart = plot({
    description: `ROC curve: recall against the false positive rate. The AUC is ${metricValue("roc_auc", roc_auc)}, where chance gives 0.5.`,
    x: shareAxis("False positive rate"),
    y: shareAxis("Recall"),
    line: [[0, 0], ...cutoffs.map(pointOf), [1, 1]],
  });
  return {
    title: "ROC",
    lead: `How well it ranks “${positive_class}” first. The diagonal is chance.`,
    chart,
    pointOf,
    headings: ["#Cut-off", "#False positives", "#Recall"],
    items: cutoffs,
    cells: (entry) => [figure(entry.cutoff), ...pointOf(entry).map((share) => percent(share))],
  };
}

function lift({ cutoffs, positive_class }) {
  const pointOf = (entry) => [entry.flagged_share, entry.lift];
  const [top] = cutoffs;
  const chart = plot({
    description: `Lift chart: the ${percent(top.flagged_share)} of rows that rank highest have a lift of ${figure(top.lift)}, where chance gives 1.`,
    x: shareAxis("Share of rows flagged"),
    y: {
      title: "Lift",
      values: [0, 1, ...cutoffs.map((entry) => entry.lift)],
      format: (value) => `${compact(value)}×`,
    },
    guide: [0, 1].map((share) => [share, 1]),
    line: [[0, top.lift], ...cutoffs.map(pointOf)],
  });
  return {
    title: "Lift",
    lead: `How much commoner “${positive_class}” is among flagged rows than among all.`,
    chart,
    pointOf,
    headings: ["#Cut-off", "#Flagged", "#Lift"],
    items: cutoffs,
    cells: (entry) => [figure(entry.cutoff), percent(entry.flagged_share), figure(entry.lift)],
  };
}

/** Two classes have bands of probability. Any other tree has its leaves, and any other forest nothing. */
function calibration(reply, tree) {
  const all = (reply.calibration ?? reply.leaves ?? []).filter(({ observed }) => observed !== null);
  if (!all.length) return null;
  const largest = all.toSorted((a, b) => b.count - a.count).slice(0, MOST_DOTS);
  const [level, isRegression, unit] = [levelOf(tree), tree.task === "regression", reply.calibration ? "band" : "leaf"];
  const values = isRegression ? [] : [0];
  for (const { predicted, observed } of largest) values.push(predicted, observed);
  const axis = (title) => ({ title, values, format: isRegression ? compact : wholePercent });
  const dot = ({ predicted, observed, observed_interval, count: rows }) => ({
    point: [predicted, observed],
    ends: largest.length <= MOST_INTERVALS && observed_interval,
    radius: 2 + 4 * Math.sqrt(rows / largest[0].count),
    title: `Predicted ${level(predicted)}, observed ${level(observed)}, in ${count(rows)} rows`,
  });
  const chart = plot({
    description: `Calibration chart: observed against predicted, for each ${unit}. In all, ${level(reply.predicted)} was predicted and ${level(reply.observed)} observed.`,
    x: axis("Predicted"),
    y: axis("Observed"),
    dots: largest.map(dot),
  });
  const subject = isRegression
    ? "Each leaf's mean value"
    : reply.calibration
      ? `The rate of “${reply.positive_class}”`
      : "How often each leaf is right";
  const part = largest.length < all.length ? `, in the ${MOST_DOTS} largest leaves` : "";
  return {
    title: "Calibration",
    lead: `${subject}${part}. On the diagonal, it is as predicted.`,
    chart,
    headings: [rowsHeading(reply), "#Predicted", "#Observed"],
    items: all.toSorted((a, b) => a.predicted - b.predicted),
    cells: (band) => [count(band.count), level(band.predicted), observedCell(band, level)],
  };
}
