// A stored table: how it was read, its columns, and the form that grows a tree from it.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted, describeDataset, figure, percent } from "../lib/format.js";
import { longTable, notices, outlet, section, select } from "../lib/widgets.js";
import { trainingForm } from "./training.js";
import { readingForm, store, uploads } from "./upload.js";

const TYPES = { numeric: "number", categorical: "category", datetime: "date" };
const DELIMITERS = { ",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces" };

export async function datasetPage(id) {
  const dataset = await get(`datasets/${encodeURIComponent(id)}`);
  const source = uploads.get(id);
  const ignored = source?.ignored ?? new Set();
  const result = outlet();
  const readAgain = (reading) => store({ ...source, reading }, id);
  const retype = (name, type) => {
    const others = (list) => (source.reading?.[list] ?? []).filter((other) => other !== name);
    const lists = { categorical: others("categorical"), numeric: others("numeric") };
    lists[type]?.push(name);
    return result.run(() => readAgain({ ...source.reading, ...lists }), "Reading again…");
  };
  const uses = new Map(
    dataset.columns.map((column) => [column.name, h("span", useBox(column, ignored), h("span.chip"))]),
  );
  const training = trainingForm(dataset, source, ignored);
  const markRoles = () => {
    const { target, weight } = training.elements;
    for (const [
      name,
      {
        children: [box, chip],
      },
    ] of uses) {
      chip.textContent = name === target.value ? "target" : name === weight.value ? "weight" : "";
      [box.hidden, chip.hidden] = [Boolean(chip.textContent), !chip.textContent];
    }
  };
  training.addEventListener("change", markRoles);
  markRoles();
  const columns = longTable(["Use", "Column", "Read as", "#Missing", "Values"], dataset.columns, (column) => [
    uses.get(column.name),
    h("bdi.name", column.name),
    source ? typeSelect(column, retype) : TYPES[column.type],
    column.missing_count
      ? [count(column.missing_count), h("small", percent(column.missing_count / dataset.row_count))]
      : "–",
    profile(column),
  ]);
  const title = source?.file.name ?? id;
  const element = h(
    "div.page.stack",
    h(
      "header",
      h("h1", title),
      h("p.muted", [describeDataset(dataset), ...describeReading(dataset.reading)].join(" · ")),
    ),
    notices(dataset.warnings),
    h(
      "div.setup",
      section("Grow a tree", null, training),
      section(
        "How the columns were read",
        null,
        result.element,
        columns,
        source && h("details", h("summary", "Read the file differently"), readingForm(source.reading, readAgain)),
      ),
    ),
  );
  return { element, title };
}

function describeReading({ format, encoding, delimiter, sheet, header_row, skipped_rows, skipped_columns }) {
  return [
    format.toUpperCase(),
    encoding?.toUpperCase(),
    delimiter && `separated by ${DELIMITERS[delimiter] ?? delimiter}`,
    sheet && `sheet “${sheet}”`,
    header_row && `header in row ${header_row}`,
    skipped_rows && `${counted(skipped_rows, "row")} skipped`,
    skipped_columns.length && `${counted(skipped_columns.length, "column")} skipped`,
  ].filter(Boolean);
}

function useBox({ name }, ignored) {
  const onchange = ({ target }) => (target.checked ? ignored.delete(name) : ignored.add(name));
  return h("input", { type: "checkbox", checked: !ignored.has(name), "aria-label": `Use ${name}`, onchange });
}

function typeSelect({ name, type }, retype) {
  const onchange = async ({ target }) => {
    await retype(name, target.value);
    target.value = type; // If it worked, this page is gone.
  };
  const choices = Object.entries(TYPES).filter(([other]) => other !== "datetime" || type === other);
  return select({ class: "small", "aria-label": `Type of ${name}`, onchange }, choices, type);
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
