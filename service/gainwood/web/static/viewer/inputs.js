// Fields for a value of a column. Each has its `element` and `control`, `read()`, and `refuse(error)`.

import { fill, h } from "../lib/dom.js";
import { field, select } from "../lib/widgets.js";

const PLAIN_NUMBER = /^-?\d{1,15}(\.\d+)?$/;
const UNREADABLE = ["invalid_value", "ambiguous_table"];

let nInputs = 0;

/** What is no plain number goes as text, for the service to read or to refuse. */
const asNumber = (text) => (PLAIN_NUMBER.test(text) ? Number(text) : text);

/** A category is typed freely, with those of training as suggestions. */
export function columnInput({ name, type, categories, minimum, maximum }, label = name) {
  if (type !== "categorical") {
    const range = minimum === null ? null : `${minimum} to ${maximum}`;
    const [kind, parse] = type === "numeric" ? ["a plain number", asNumber] : ["a date as year-month-day", String];
    return { name, ...textInput(label, { placeholder: range, title: range }, parse, kind) };
  }
  const list = h(
    "datalist",
    { id: `categories-${nInputs}` },
    categories.map((value) => h("option", { value: String(value) })),
  );
  const parse = (text) => categories.find((value) => String(value) === text) ?? text;
  const input = textInput(label, { list: list.id, autocapitalize: "off" }, parse);
  input.element.append(list);
  return { name, ...input };
}

/** For a class, or for a regression's value. `none` is what an empty field means, if it may be empty. */
export const answerInput = (tree, label, none) =>
  tree.classes
    ? choiceInput(label, tree.classes, none)
    : textInput(label, { placeholder: none, required: !none }, asNumber, "a plain number");

/** Choices go by position, since true, 1 and "1" are different labels. */
export function choiceInput(label, values, none) {
  const choices = values.map((value, index) => [String(index), String(value)]);
  const control = select({}, none ? [["", none], ...choices] : choices);
  return { element: field(label, control), control, read: () => values[control.value] ?? null, refuse: () => false };
}

/** `refuse` says beside the field that its text is not of the `kind` needed, if that is the error. Null takes it back. */
function textInput(label, attributes, parse, kind) {
  const message = h("small.refusal", { id: `refusal-${nInputs++}`, "aria-live": "polite" });
  const control = h("input", { autocomplete: "off", "aria-describedby": message.id, ...attributes });
  const element = field(label, control);
  const text = () => control.value.trim();
  const refuse = (error) => {
    const isUnreadable = Boolean(kind) && UNREADABLE.includes(error?.code);
    control.ariaInvalid = isUnreadable ? "true" : null;
    fill(message, isUnreadable && `Cannot read “${text()}”. Type ${kind}.`);
    return isUnreadable;
  };
  element.append(message);
  return { element, control, read: () => (text() ? parse(text()) : null), refuse };
}
