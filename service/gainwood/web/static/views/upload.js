// Storing a file as a dataset, and the options that settle how it is read.

import { post, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, form, goTo, numberInput, problem, section, select } from "../lib/widgets.js";

/** What this tab has stored, by dataset: `{file, reading, options, ignored, used}`. Only these can be read again. */
export const uploads = new Map();

const LISTS = ["missing", "categorical", "numeric"];

/** Opens the stored table. A file that cannot be read gives its problem and the options to try again with. */
export async function upload(source) {
  try {
    return await store(source);
  } catch (error) {
    const retry = readingForm(source.reading, (reading) => store({ ...source, reading }));
    return [problem(error), section(`How to read ${source.file.name}`, null, retry)];
  }
}

/** `replaced` is an earlier reading of the same file. It is deleted, unless a tree was grown from it. */
export async function store(source, replaced) {
  const { id } = await post("datasets", { file: source.file, query: source.reading });
  uploads.set(id, { ignored: new Set(), ...source, used: false });
  if (!replaced || uploads.get(replaced).used) return goTo(`#/datasets/${id}`);
  location.replace(`#/datasets/${id}`);
  await send("DELETE", `datasets/${replaced}`);
}

export function readingForm(reading = {}, submit) {
  const text = (name, placeholder = "detect") => h("input", { name, placeholder, value: reading[name] });
  const lines = (name) => h("textarea", { name, rows: 2, placeholder: "one to a line" }, reading[name]?.join("\n"));
  const choice = (name, choices) => select({ name }, [["", "detect"], ...choices], reading[name]);
  const asOption = ([name, value]) => [
    name,
    LISTS.includes(name)
      ? value
          .split("\n")
          .map((line) => line.trim())
          .filter(Boolean)
      : value,
  ];
  return form(
    ".stack",
    (_, data) => submit(Object.fromEntries([...data].map(asOption))),
    h(
      "div.fields",
      field("Header row", numberInput("header_row", { min: 0, placeholder: "detect", value: reading.header_row })),
      field("Sheet", text("sheet")),
      field(
        "Delimiter",
        choice(
          "delimiter",
          ["comma", "semicolon", "tab", "pipe", "space"].map((name) => [name, name]),
        ),
      ),
      field(
        "Decimal mark",
        choice("decimal", [
          [".", "point: 1.5"],
          [",", "comma: 1,5"],
        ]),
      ),
      field("Date format", text("date_format", "such as %d/%m/%Y")),
      field("Encoding", text("encoding")),
      field("Missing markers", lines("missing")),
      field("Categorical columns", lines("categorical")),
      field("Numeric columns", lines("numeric")),
    ),
    h("div", h("button", "Read again")),
  );
}
