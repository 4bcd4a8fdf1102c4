// The options that settle how a file is read.

import { h } from "../lib/dom.js";
import { form } from "../lib/outcomes.js";
import { field, numberInput, select } from "../lib/widgets.js";

const LISTS = ["missing", "categorical", "numeric"];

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
