// A table's columns: whether each is used, its type and its values. The address lists those left out as `ignore`.

import { fill, h } from "../../lib/dom.js";
import { count, counted, figure, percent } from "../../lib/format.js";
import { longTable, select, setChoices } from "../../lib/widgets.js";

export const ROLES = ["target", "weight", "group", "time"];
const TYPES = { numeric: "number", categorical: "category", datetime: "date" };
const HEADINGS = ["Use", "Column", "Read as", "#Missing", "Values"];

export function columnTable(readings, query, retype) {
  const element = h("div.stack.columns");
  let [names, rows] = [null, new Map()]; // Only the rows on show: a table may have 10,000 columns.

  function rowOf({ name }) {
    rows.set(name, columnRow(name, readings, query, retype));
    return rows.get(name).cells;
  }

  function update() {
    const { columns } = readings.dataset;
    const newNames = JSON.stringify(columns.map(({ name }) => name));
    if (newNames === names) return rows.forEach((row) => row.update());
    [names, rows] = [newNames, new Map()];
    fill(element, longTable(HEADINGS, columns, rowOf));
  }

  return { element, update, showRoles: () => rows.forEach((row) => row.showRole()) };
}

function columnRow(name, readings, query, retype) {
  const onuse = () => {
    const others = query.getAll("ignore").filter((other) => other !== name);
    query.update({ ignore: use.checked ? others : [...others, name] });
  };
  const checked = !query.getAll("ignore").includes(name);
  const use = h("input", { type: "checkbox", checked, "aria-label": `Use ${name}`, onchange: onuse });
  const onchange = () => retype(name, type.value);
  const type = readings.source ? select({ class: "small", "aria-label": `Type of ${name}`, onchange }, []) : h("span");
  const [role, missing, values] = [h("span.chip"), h("div"), h("div")];

  function showRole() {
    role.textContent = ROLES.find((each) => query.get(each) === name) ?? "";
    [use.hidden, role.hidden] = [Boolean(role.textContent), !role.textContent];
  }

  function update() {
    const { dataset, source } = readings;
    const column = dataset.columns.find((each) => each.name === name);
    const choices = Object.entries(TYPES).filter(([each]) => each !== "datetime" || source?.dates.includes(name));
    if (source) setChoices(type, choices, readings.wantedType(column));
    else fill(type, TYPES[column.type]);
    const share = percent(column.missing_count / dataset.row_count);
    fill(missing, column.missing_count ? [count(column.missing_count), h("small", share)] : "–");
    fill(values, profile(column));
  }

  showRole();
  update();
  return { cells: [[use, role], h("bdi.name", name), type, missing, values], update, showRole };
}

function profile({ commonest, levels, distinct_count, minimum, maximum, mean }) {
  const distinct = distinct_count === null ? "over 10,000 values" : counted(distinct_count, "value");
  if (levels) return [levels.slice(0, 10).join(" < "), distinct_count > 10 && h("small", distinct)];
  if (commonest) {
    const chips = commonest.map(({ value, count: rows }) =>
      h("span.chip.plain", { title: `${value}: ${counted(rows, "row")}` }, String(value)),
    );
    return [chips, distinct_count > commonest.length && h("small", distinct)];
  }
  return minimum === null ? "empty" : [`${minimum} to ${maximum}`, h("small", `mean ${figure(mean)} · ${distinct}`)];
}
