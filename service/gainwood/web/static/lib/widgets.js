// The pieces that views are made of.

import { treeAddress } from "./address.js";
import { getAll } from "./api.js";
import { fill, h } from "./dom.js";
import { nameOf } from "./names.js";
import { guarded, outlet } from "./outcomes.js";
import { inPageWords } from "./wording.js";

export { goTo, treeAddress } from "./address.js";
export { busy, form, outlet, problem } from "./outcomes.js";

export const notices = (warnings) =>
  warnings.length > 0 &&
  h(
    "div.notice.stack.tight",
    warnings.map(({ detail }) => h("p", inPageWords(detail))),
  );

/** A rule with a line for each condition, and the names of its columns in bold. */
export function ruleText(rule, names) {
  if (!names.length) return rule;
  const name = names.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  const tested = `(?= (?:[<>=!]|in |not in |is ))`;
  const lines = rule.split(new RegExp(`(?<= )(?=and \\(?(?:\\S+ < )?(?:${name})${tested})|(?<=, )(?=then )`));
  const column = new RegExp(`(?<=^|[ (])(${name})${tested}`);
  const emphasised = (line) => line.split(column).map((part, index) => (index % 2 ? h("strong", part) : part));
  return lines.map((line) => h("span.clause", emphasised(line)));
}

export const button = (text, onclick, attributes = {}) =>
  h("button", { type: "button", onclick: guarded(onclick), ...attributes }, text);

export const field = (name, control, hint) =>
  h("div.field", h("label", h("span", { title: name }, name), control), hint && h("small", hint));

export const numberInput = (name, attributes) => h("input", { name, type: "number", min: 1, ...attributes });

/** `choices` are pairs of a value and its text. */
export const select = (attributes, choices, chosen) =>
  h(
    "select",
    attributes,
    choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

/** Options that are the same stay, so that a list that is open is not disturbed. */
export function setChoices(control, choices, chosen) {
  const present = [...control.options].map(({ value, textContent }) => [value, textContent]);
  if (JSON.stringify(present) !== JSON.stringify(choices)) fill(control, [...select({}, choices).options]);
  const index = Math.max(
    choices.findIndex(([value]) => value === chosen),
    0,
  );
  if (control.selectedIndex !== index) control.selectedIndex = index;
}

export function fileButton(text, onfile, attributes = {}) {
  const onchange = ({ target }) => {
    const [file] = target.files;
    target.value = "";
    if (file) onfile(file);
  };
  return h("label.button", attributes, text, h("input.unseen", { type: "file", onchange }));
}

export const section = (title, lead, ...children) =>
  h("section.panel.stack", h("header", h("h2", title), lead && h("p.muted", lead)), children);

export const stat = (value, label) => h("div.stat", h("strong", value), h("span", label));

/** `entries` are pairs of a name and its value. Those without a value are left out. */
export const facts = (entries) =>
  h(
    "dl.facts",
    entries.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

export const meter = (share, colour = "var(--accent)") =>
  h("span.meter", h("i", { style: { width: `${100 * Math.min(Math.max(share || 0, 0), 1)}%`, background: colour } }));

/** A heading that starts with `#` marks a column of numbers. */
export function table(headings, rows) {
  const head = headings.map((text) => {
    const name = text.replace(/^#/, "");
    return name ? h("th", { scope: "col", ...alignment(text) }, name) : h("td");
  });
  const body = rows.map((row) => tableRow(headings, row));
  const element = h("div.scroller", h("table", h("thead", h("tr", head)), h("tbody", body)));
  overflows.observe(element);
  return element;
}

/** A row is a list of cells, or `{cells, ...attributes}`. */
export function tableRow(headings, row) {
  const { cells, ...attributes } = Array.isArray(row) ? { cells: row } : row;
  return h(
    "tr",
    attributes,
    cells.map((cell, column) => h("td", alignment(headings[column]), cell)),
  );
}

const alignment = (heading) => ({ class: heading.startsWith("#") && "number" });

/** The keys can scroll a table only if it can take the focus. */
const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
    else target.removeAttribute("tabindex");
  }
});

/** A table that grows a page at a time. A page is `{rows, next}`, and `load(cursor)` gives the following one. */
export function pagedTable(headings, first, load) {
  const [element, more, rows] = [h("div"), outlet(), []];
  const add = (page) => {
    rows.push(...page.rows);
    fill(element, table(headings, rows));
    return (
      page.next &&
      h(
        "div",
        button("Show more", () => more.run(async () => add(await load(page.next)), "Loading…")),
      )
    );
  };
  fill(more.element, add(first));
  return [element, more.element];
}

export function longTable(headings, items, toRow, size = 100) {
  const page = (start) => ({
    rows: items.slice(start, start + size).map(toRow),
    next: start + size < items.length ? start + size : null,
  });
  return pagedTable(headings, page(0), page);
}

/** A choice among the stored tables. It is set to `chosen`, or by default to the tree's own if that is still there. */
export async function datasetSelect(tree, none, onchange, chosen) {
  const text = (dataset) => (dataset.id === tree.dataset ? "The training table: " : "") + nameOf(dataset);
  const choices = (await getAll("datasets")).map((dataset) => [dataset.id, text(dataset)]);
  if (chosen && !choices.some(([id]) => id === chosen)) choices.unshift([chosen, "A table that is no longer stored"]);
  return select({ name: "dataset", onchange }, [["", none], ...choices], chosen ?? tree.dataset);
}

export const nodeLink = (tree, node, text) => h("a", { href: treeAddress(tree, `/tree?node=${node}`) }, text);
