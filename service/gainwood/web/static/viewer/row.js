// A form for one row, explained as it is typed.

import { post, treePath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { outlet } from "../lib/outcomes.js";
import { pause } from "../lib/pause.js";
import { button } from "../lib/widgets.js";
import { explanationOf } from "./explanation.js";
import { answerInput, columnInput } from "./inputs.js";

const MOST_IN_SHORT_FORM = 12;

/** `light(id)` shows the path to a node, or none for null. `typed` has the texts of a row that was begun elsewhere. */
export function rowPanel({ tree, nodes, palette }, light, typed = new Map()) {
  const importance = (column) => nodes.importance[column.name];
  const used = new Set(tree.required_columns);
  const inputs = tree.columns
    .filter(({ name }) => used.has(name))
    .sort((a, b) => importance(b) - importance(a))
    .map((column) => columnInput(column));
  const goal = answerInput(tree, tree.classes ? "Class to reach" : "Value to reach", "any other");
  const [result, glance] = [outlet(), h("span.glance", { "aria-hidden": "true" })];

  /** The pause is a part of the work, so that the old answer fades, and its request is dropped, at the first key. */
  function explain({ pauses = false } = {}) {
    for (const input of [...inputs, goal]) input.refuse(null);
    goalField.hidden = false;
    result.run(async (signal) => {
      if (pauses) await pause(signal);
      const row = Object.fromEntries(inputs.map(({ name, read }) => [name, read()]));
      const ask = (query) =>
        post(treePath(tree.id, "/explain"), { json: { rows: [row], desired: goal.read() }, query, signal });
      try {
        // The answer is the whole forest's, and the path is that through the member on show.
        const [reply, walked = reply] = await Promise.all([
          ask(),
          tree.tree_count ? ask({ member: nodes.member, counterfactuals: 0 }) : undefined,
        ]);
        signal.throwIfAborted();
        showAnswer(reply.explanations[0], walked.explanations[0]);
        return explanationOf(reply, row, { tree, palette, apply });
      } catch (error) {
        signal.throwIfAborted();
        showAnswer(null);
        const input = error.column === tree.target ? goal : inputs.find(({ name }) => name === error.column);
        if (!input?.refuse(error)) throw error;
      }
    });
  }

  function showAnswer(answer, walked = answer) {
    const end = walked && nodes.get(walked.node_id);
    const asked = new Set([...(walked?.path.map(({ feature }) => feature) ?? []), end?.split?.feature]);
    for (const { name, element } of inputs) element.classList.toggle("asked", asked.has(name));
    fill(glance, answer && palette.tag(answer.prediction));
    light(walked?.node_id ?? null);
  }

  function apply(changes) {
    const changed = inputs.filter(({ name }) => Object.hasOwn(changes, name));
    for (const { name, control } of changed) control.value = changes[name];
    changed[0].control.focus();
    explain();
  }

  function clear() {
    for (const input of [...inputs, goal]) {
      input.control.value = "";
      input.refuse(null);
    }
    showAnswer(null);
    result.clear();
    goalField.hidden = true;
  }

  const onsubmit = (event) => {
    event.preventDefault();
    explain();
  };
  const form = h(
    "form.stack.tight.row-form",
    { class: inputs.length > MOST_IN_SHORT_FORM && "long", oninput: () => explain({ pauses: true }), onsubmit },
    h(
      "small",
      inputs.length ? "Empty means unknown. A category may be one that training never saw." : "The tree asks nothing.",
    ),
    h(
      "div.fields.narrow",
      inputs.map(({ element }) => element),
    ),
    h("div.row.actions", h("button.primary", "Explain"), button("Clear", clear), glance),
  );
  for (const { name, control } of inputs) control.value = typed.get(name) ?? "";
  const goalField = h("div", { hidden: true, onchange: () => explain() }, goal.element);
  return {
    element: h("div.stack", form, result.element, !tree.tree_count && goalField),
    typed: () => new Map([...typed, ...inputs.map(({ name, control }) => [name, control.value])]),
    resume: () => inputs.some(({ control }) => control.value) && !result.element.childElementCount && explain(),
  };
}
