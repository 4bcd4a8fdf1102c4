// Choosing a stored table to run a tree on, and its columns.

import { Problem } from "./api.js";
import { h } from "./dom.js";
import { datasetSelect, setChoices } from "./widgets.js";

const NO_TABLE = "none"; // In an address, where no `dataset` means the usual one.
const MOST_ROWS_UNASKED = 250_000;

/** A large table may take minutes to read, or not fit in memory, so no view starts on it unless the user says so. */
export const hasLargeTable = ({ dataset, counted_on, origin }) =>
  Boolean(dataset) && (counted_on ?? origin)?.row_count > MOST_ROWS_UNASKED;

/** The choice of a stored table, which starts at the one in the address. `chosen()` gives its id, or null. */
export async function tableChoice(tree, query, none, onchange) {
  const changed = () => {
    query.update({ dataset: control.value || NO_TABLE });
    onchange();
  };
  const named = query.get("dataset") ?? (hasLargeTable(tree) ? NO_TABLE : undefined);
  const control = await datasetSelect(tree, none, changed, named === NO_TABLE ? "" : named);
  const chosen = () => (query.get("dataset") === NO_TABLE ? null : (query.get("dataset") ?? (control.value || null)));
  return { control, chosen };
}

export const offerNames = (control, none, names, chosen) =>
  setChoices(control, [["", none], ...names.map((name) => [name, name])], chosen);

export function absentBox(query, onchange) {
  const changed = ({ target }) => {
    query.update({ allow_absent: target.checked || null });
    onchange();
  };
  const box = h("input", {
    type: "checkbox",
    name: "allow_absent",
    checked: query.has("allow_absent"),
    onchange: changed,
  });
  return h("label.row.tick", box, h("span", "Treat absent columns as missing"));
}

/** A problem with the table's columns, with advice that names the page's controls. */
export function withColumnAdvice(error) {
  const reworded = (detail) => new Problem({ ...error, detail });
  if (error.code === "absent_column")
    return reworded(`The table lacks the column “${error.column}”. Choose another table, or tick \`allow_absent\`.`);
  if (error.code === "unknown_column" && error.message.includes("`target`"))
    return reworded(`The table has no column “${error.column}”. Choose the one with the true answers as \`target\`.`);
  return error;
}
