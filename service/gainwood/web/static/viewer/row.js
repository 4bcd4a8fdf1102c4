// A form for one row, explained as it is typed.

import { post, treePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button, field, outlet, select } from "../lib/widgets.js";
import { explanationOf } from "./explanation.js";

const PAUSE_MILLISECONDS = 200;
const PLAIN_NUMBER = /^-?\d{1,15}(\.\d+)?$/;

/** `light(id)` shows the path to a node, or none for null. */
export function rowPanel({ tree, nodes, palette }, light) {
  const importance = (column) => nodes.importance[column.name];
  const used = new Set(tree.required_columns);
  const inputs = tree.columns
    .filter(({ name }) => used.has(name))
    .sort((a, b) => importance(b) - importance(a))
    .map(inputFor);
  const goal = goalInput(tree);
  const result = outlet();
  let timer;

  function explain() {
    clearTimeout(timer);
    const row = Object.fromEntries(inputs.map(({ name, read }) => [name, read()]));
    result.run(async (signal) => {
      const json = { rows: [row], desired: goal.read() };
      const ask = (query) =>
        post(treePath(tree.id, "/explain"), { json, query }).catch((error) => {
          if (!signal.aborted) showPath(null);
          throw error;
        });
      const reply = await ask();
      // The answer is the whole forest's, and the path is that through the member on show.
      const walked = tree.tree_count ? await ask({ member: nodes.member, counterfactuals: 0 }) : reply;
      if (!signal.aborted) showPath(walked.explanations[0]);
      return explanationOf(reply, row, { tree, palette, apply });
    });
  }

  function showPath(explanation) {
    const end = explanation && nodes.get(explanation.node_id);
    const asked = new Set([...(explanation?.path.map(({ feature }) => feature) ?? []), end?.split?.feature]);
    for (const { name, element } of inputs) element.classList.toggle("asked", asked.has(name));
    light(explanation?.node_id ?? null);
  }

  function apply(changes) {
    const changed = inputs.filter(({ name }) => Object.hasOwn(changes, name));
    for (const { name, write } of changed) write(changes[name]);
    changed[0].element.querySelector("input, select").focus();
    explain();
  }

  function clear() {
    clearTimeout(timer);
    form.reset();
    goal.write("");
    showPath(null);
    result.run(() => null);
  }

  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(explain, PAUSE_MILLISECONDS);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    explain();
  };
  const form = h(
    "form.stack.tight",
    { oninput, onsubmit },
    h(
      "div.fields.narrow.cells",
      inputs.map(({ element }) => element),
    ),
    h(
      "div.row",
      h("button.primary", "Explain"),
      button("Clear", clear),
      h("small", inputs.length ? "Empty means unknown." : "The tree asks nothing."),
    ),
  );
  const goalField = h("div.goal", { onchange: explain }, goal.element);
  return h("div.stack", form, result.element, !tree.tree_count && goalField);
}

function goalInput(tree) {
  return tree.task === "regression"
    ? textInput("Value to reach", { placeholder: "any other" }, asNumber)
    : choiceInput("Class to reach", tree.classes, "any other");
}

function inputFor(column, index) {
  const { name, type, categories, distinct_count, minimum, maximum } = column;
  if (type !== "categorical") {
    const range = `${minimum} to ${maximum}`;
    return textInput(name, { placeholder: range, title: range }, type === "numeric" ? asNumber : String);
  }
  if (categories.length === distinct_count) return choiceInput(name, categories, "");
  const list = h(
    "datalist",
    { id: `categories-${index}` },
    categories.map((value) => h("option", { value: String(value) })),
  );
  const input = textInput(
    name,
    { list: list.id },
    (text) => categories.find((value) => String(value) === text) ?? text,
  );
  input.element.append(list);
  return input;
}

/** What is no plain number goes as text, for the service to read or to refuse. */
const asNumber = (text) => (PLAIN_NUMBER.test(text) ? Number(text) : text);

function textInput(name, attributes, parse) {
  const control = h("input", { autocomplete: "off", ...attributes });
  const read = () => (control.value.trim() ? parse(control.value.trim()) : null);
  return { name, element: field(name, control), read, write: (value) => (control.value = value) };
}

/** Choices go by position, since true, 1 and "1" are different labels. */
function choiceInput(name, labels, none) {
  const control = select({}, [["", none], ...labels.map((label) => [String(label), String(label)])]);
  const read = () => labels[control.selectedIndex - 1] ?? null;
  return {
    name,
    element: field(name, control),
    read,
    write: (value) => (control.selectedIndex = labels.indexOf(value) + 1),
  };
}
