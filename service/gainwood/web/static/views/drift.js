// Live traffic against training.

import { get, treePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted, percent } from "../lib/format.js";
import { NEUTRAL, classColour, swatch } from "../lib/palette.js";
import { button, field, longTable, meter, nodeLink, outlet, section, select, stat, table } from "../lib/widgets.js";

const WINDOWS = [
  ["3600", "The last hour"],
  ["86400", "The last day"],
  ["604800", "The last week"],
  ["2592000", "The last 30 days"],
];
const [LIVE, TRAINING] = [classColour(0), NEUTRAL];

export function driftView({ tree }) {
  const result = outlet();
  const query = () => ({ limit: 1, window_seconds: period.value });
  const load = () => result.run(async () => report(await get(treePath(tree.id, "/drift"), query())), "Loading…");
  const period = select({ onchange: load }, WINDOWS, "86400");
  load();
  const lead = "Where the rows sent to /predict went, against where the training rows went.";
  return [section("Drift", lead, h("div.row.ends", field("Period", period), button("Refresh", load))), result.element];
}

function report({ tree, row_count, distance, splits, columns }) {
  if (!row_count)
    return section(
      "No traffic",
      "The tree has predicted no rows in this period. Rows explained on this page do not count.",
    );
  const rates = ({ name, missing_rate, training_missing_rate, unseen_rate }) => [
    h("bdi.name", name),
    percent(missing_rate),
    percent(training_missing_rate),
    percent(unseen_rate),
  ];
  const unknowns = longTable(["Column", "#Missing", "#Missing in training", "#Unseen"], columns, rates);
  if (distance === null) return section("Unknown values", `In ${counted(row_count, "predicted row")}.`, unknowns);
  return [
    section(
      "The splits that moved most",
      h("span.row", swatch(LIVE, "live"), swatch(TRAINING, "training")),
      h(
        "div.stats",
        stat(count(row_count), "rows predicted"),
        stat(percent(distance), "would have to end in another leaf to match training"),
      ),
      splits.map((split) => splitOf(tree, split)),
    ),
    section("Unknown values", null, unknowns),
  ];
}

function splitOf(tree, { id, feature, live_count, distance, branches }) {
  const line = ({ condition, live_share, training_share }) => [
    condition ?? "takes no single branch",
    percent(live_share),
    percent(training_share),
    [meter(live_share, LIVE), meter(training_share, TRAINING)],
  ];
  return h(
    "div.bars.moved",
    h(
      "p",
      nodeLink(tree, id, h("strong", feature)),
      h("span.muted", ` at node ${id}: ${percent(distance)} of ${counted(live_count, "row")} moved`),
    ),
    table(["Branch", "#Live", "#Training", ""], branches.map(line)),
  );
}
