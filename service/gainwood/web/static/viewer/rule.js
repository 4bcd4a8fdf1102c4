// Conditions in full: a node's whole rule, the tests on the way to it, and long texts that open.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { button } from "../lib/widgets.js";

const MOST_CHARACTERS = 120; // Of a text until it is opened.

/** `conditions` are those of the node report, one for each column. */
export function ruleOf(conditions) {
  const line = ({ feature, condition }) =>
    h(
      "li",
      abridged(condition, (text) => withName(text, feature)),
    );
  return h("ul.conditions", { "aria-label": "The whole rule" }, conditions.map(line));
}

/** The name comes first, or after the lower end of an interval. */
function withName(text, name) {
  const start = text.startsWith(`${name} `) ? 0 : text.indexOf(` < ${name} `) + " < ".length;
  if (!text.startsWith(name, start)) return text;
  return [text.slice(0, start), h("strong", h("bdi", name)), text.slice(start + name.length)];
}

export function abridged(text, render = (part) => part) {
  const letters = [...text];
  if (letters.length <= MOST_CHARACTERS) return render(text);
  const [start, whole] = [
    h("span", render(`${letters.slice(0, MOST_CHARACTERS - 20).join("")}…`)),
    h("span", render(text)),
  ];
  const open = (isOpen) => {
    [start.hidden, whole.hidden] = [isOpen, !isOpen];
    Object.assign(toggle, { textContent: isOpen ? "Less" : "More", ariaExpanded: String(isOpen) });
  };
  const toggle = button("", () => open(whole.hidden), { class: "link more" });
  open(false);
  return [start, whole, " ", toggle];
}

/** The nodes above one, as buttons that go there. */
export function trail(ancestors, goTo) {
  const step = ({ id, condition }) =>
    h(
      "li",
      button(condition ?? "All rows", () => goTo(id), { class: "link" }),
    );
  return h(
    "details.trail",
    h("summary", `The way here: ${counted(ancestors.length, "test")}`),
    h("ol", ancestors.map(step)),
  );
}
