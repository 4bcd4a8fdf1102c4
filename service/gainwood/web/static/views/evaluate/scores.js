// An evaluation's main figures, what they rest on, and the same figures by subgroup.

import { h } from "../../lib/dom.js";
import { exportOf, save } from "../../lib/download.js";
import { count, counted, figure, metricName, metricValue, percent } from "../../lib/format.js";
import { linkTo, titleOf } from "../../lib/names.js";
import { outlet } from "../../lib/outcomes.js";
import { button, longTable, section, stat } from "../../lib/widgets.js";

const METRICS = ["accuracy", "roc_auc", "ks", "log_loss", "brier", "cost", "rmse", "mae", "r2"];

/** How `predicted` and `observed` are written. */
export const levelOf = (tree) => (tree.task === "regression" ? figure : percent);

export const interval = (ends, format) => ends && `${format(ends[0])} to ${format(ends[1])}`;

export const observedCell = ({ observed, observed_interval }, format) => [
  format(observed),
  h("small", interval(observed_interval, format)),
];

/** What the counts of an evaluation are of. */
export const rowsHeading = ({ weight }) => (weight === null ? "#Rows" : "#Weighted rows");

export function scoresOf(reply, tree, dataset, options) {
  const score = (name) => {
    const format = (value) => metricValue(name, value);
    const ends = name === "roc_auc" && interval(reply.roc_auc_interval, format);
    const beside = ends ? `95% interval: ${ends}` : `a single leaf: ${format(reply.baseline[name])}`;
    return stat(format(reply[name]), [metricName(name), h("small", beside)]);
  };
  const report = outlet();
  const download = () =>
    report.run(async () => save(await exportOf(tree, { ...options, format: "report" })), "Writing the report…");
  const weighted = reply.weight !== null && [
    h("strong", " Weighted by ", h("bdi", reply.weight)),
    `, under which they count as ${count(reply.count)}.`,
  ];
  const caution = notHeldOut(reply, tree, dataset);
  const panel = section(
    "Scores",
    [`On ${counted(reply.row_count, "row")} of `, linkTo(dataset, titleOf(dataset)), ".", weighted],
    caution && h("p.notice", h("strong", caution), " Scores on new rows are usually worse."),
    h("div.stats.metrics", METRICS.filter((name) => reply[name] !== null).map(score)),
    report.element,
  );
  if (!tree.tree_count) panel.querySelector("header").append(button("Download the report", download));
  return panel;
}

/** As on the first page of the report. */
export function notHeldOut({ psi, leaves, row_count }, { origin, counted_on, edits, dataset: own }, { id, sha256 }) {
  const isIt = (table) => sha256 && table?.sha256 === sha256;
  if (isIt(origin)) return "This is the training table.";
  if (isIt(counted_on) || edits.some((edit) => edit.dataset === id || isIt(edit.origin)))
    return "An edit of this tree has learnt from this table.";
  if (id === own) return "This is the training table.";
  const isAlike = leaves?.length > 1 && psi < 1e-12 && row_count === (counted_on ?? origin)?.row_count;
  return isAlike && "These look like the training rows: they fill the leaves exactly as those did.";
}

export function groupsOf(reply, tree) {
  const level = levelOf(tree);
  const metric = (name) => [`#${metricName(name)}`, (group) => metricValue(name, group[name])];
  const share = (heading, name) => [`#${heading}`, (group) => percent(group[name])];
  const levels = [
    ["#Predicted", (group) => level(group.predicted)],
    ["#Observed", (group) => observedCell(group, level)],
  ];
  const flags = [share("Flagged", "flagged_share"), share("Precision", "precision"), share("Recall", "recall")];
  const [columns, lead] =
    tree.task === "regression"
      ? [
          [...levels, ...["rmse", "mae"].map(metric)],
          "The mean value, as predicted and as observed with its 95% interval.",
        ]
      : reply.positive_class === null
        ? [["accuracy", "roc_auc", "log_loss"].map(metric), null]
        : [
            [...levels, ...flags, metric("roc_auc")],
            `The rate of “${reply.positive_class}”, as predicted and as observed with its 95% interval.`,
          ];
  const cells = (name, group) => [name, count(group.count), ...columns.map(([, cell]) => cell(group))];
  const line = (group) =>
    group === reply
      ? { class: "total", cells: cells("All rows", group) }
      : cells(group.value === null ? h("span.muted", "missing") : h("bdi.name", String(group.value)), group);
  const headings = ["Subgroup", rowsHeading(reply), ...columns.map(([heading]) => heading)];
  return section(["Subgroups by ", h("bdi", reply.by)], lead, longTable(headings, [reply, ...reply.groups], line, 25));
}
