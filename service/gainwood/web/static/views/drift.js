// Live traffic, or a stored table, against training.

import { get, treePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted, percent } from "../lib/format.js";
import { outlet } from "../lib/outcomes.js";
import { NEUTRAL, classColour, swatch } from "../lib/palette.js";
import { absentBox, withColumnAdvice } from "../lib/table-choice.js";
import {
  button,
  datasetSelect,
  field,
  longTable,
  meter,
  nodeLink,
  notices,
  section,
  select,
  stat,
  table,
} from "../lib/widgets.js";

const WINDOWS = [
  ["3600", "The last hour"],
  ["86400", "The last day"],
  ["604800", "The last week"],
  ["2592000", "The last 30 days"],
];
const RATES = ["out_of_range_rate", "unseen_rate", "missing_rate", "training_missing_rate"];
const [LIVE, TRAINING] = [classColour(0), NEUTRAL];

export async function driftView({ tree }, query) {
  const result = outlet();
  const load = () => {
    const dataset = query.get("dataset");
    [periodField.hidden, absent.hidden] = [Boolean(dataset), !dataset];
    const rows = dataset ? { dataset, allow_absent: query.get("allow_absent") } : { window_seconds: period.value };
    const read = (signal) => get(treePath(tree.id, "/drift"), { limit: 1, ...rows }, signal);
    result.run((signal) => read(signal).then(report, (error) => Promise.reject(withColumnAdvice(error))), "Loading…");
  };
  const onchange = ({ target }) => {
    query.update({ [target.name]: target.value });
    load();
  };
  const period = select({ name: "window_seconds", onchange }, WINDOWS, query.get("window_seconds") ?? "86400");
  const [periodField, absent] = [field("Period", period), absentBox(query, load)];
  const stored = await datasetSelect(tree, "Those sent to /predict", onchange, query.get("dataset") ?? "");
  load();
  const choice = h("div.row.ends.choices", field("Rows", stored), periodField, button("Refresh", load), absent);
  return [section("Drift", "Whether new rows differ from the training rows beyond chance.", choice), result.element];
}

function report(reply) {
  const { tree, row_count, columns, splits } = reply;
  if (!row_count)
    return section(
      "No traffic",
      "The tree has predicted no rows in this period. Rows explained on this page do not count.",
    );
  const moved = columns.filter((column) => column.drifted);
  const legend = () => h("span.row", swatch(LIVE, "new rows"), swatch(TRAINING, "training"));
  const increase = ({ largest_increase }) => shares(largest_increase);
  return [
    verdict(reply, moved),
    moved.length > 0 &&
      section(
        "What has become more common",
        legend(),
        h("div.bars.moved", longTable(["Values", "#New", "#Training", ""], moved, increase)),
      ),
    splits.length > 0 &&
      section(
        "The splits that moved",
        legend(),
        splits.map((split) => splitOf(tree, split)),
      ),
    columns.length > 0 && columnsOf(columns),
  ];
}

function verdict({ row_count, dataset, drifted, distance, chance_distance, warnings }, moved) {
  const byChance = `chance explains about ${percent(chance_distance)}`;
  const tooFew = warnings.some(({ code }) => code === "too_few_rows");
  return section(
    tooFew ? "Too few rows to tell" : drifted ? "The rows have drifted" : "No drift found",
    `In ${counted(row_count, dataset ? "stored row" : "predicted row")}.`,
    notices(warnings),
    drifted &&
      h(
        "div.stats",
        stat(count(moved.length), moved.length === 1 ? "column has moved" : "columns have moved"),
        distance !== null &&
          stat(percent(distance), `of the rows would have to change leaf to match training; ${byChance}`),
      ),
  );
}

function columnsOf(columns) {
  const line = (column) => [
    [h("bdi.name", column.name), !column.tested && h("span.muted", " not in the tree")],
    column.drifted ? h("strong.danger", "Drifted") : column.p_value === null ? "Too few rows" : "No",
    column.psi?.toFixed(2) ?? "–",
    ...RATES.map((rate) => percent(column[rate])),
  ];
  const headings = ["Column", "Drift", "#PSI", "#Out of range", "#Unseen", "#Missing", "#Missing in training"];
  const lead = "The most moved first. PSI is the population stability index. With few rows, chance raises it too.";
  return section("Columns", lead, longTable(headings, columns, line));
}

const shares = ({ condition, live_share, training_share }) => [
  condition ?? "takes no single branch",
  percent(live_share),
  percent(training_share),
  [meter(live_share, LIVE), meter(training_share, TRAINING)],
];

function splitOf(tree, { id, feature, live_count, distance, branches }) {
  return h(
    "div.bars.moved",
    h(
      "p",
      nodeLink(tree, id, h("strong", feature)),
      h("span.muted", ` at node ${id}: ${percent(distance)} of ${counted(live_count, "row")} moved`),
    ),
    table(["Branch", "#New", "#Training", ""], branches.map(shares)),
  );
}
