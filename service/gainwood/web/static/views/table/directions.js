// The training form's monotonic directions. The address lists columns as `increasing` and `decreasing`.

import { fill, h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { select, setChoices } from "../../lib/widgets.js";

const WAYS = { increasing: "only rises", decreasing: "only falls" };

export function directionControls(query, onchange) {
  const [lead, lines] = [h("small"), h("div.stack.tight")];
  const add = select(
    { name: "monotonic", "aria-label": "Directions", oninput: () => set(add.value, "increasing") },
    [],
  );
  const known = new Map();
  const chosen = () => new Map(Object.keys(WAYS).flatMap((way) => query.getAll(way).map((name) => [name, way])));

  function set(name, wanted) {
    const listed = (way) => [...query.getAll(way).filter((other) => other !== name), ...(way === wanted ? [name] : [])];
    query.update({ increasing: listed("increasing"), decreasing: listed("decreasing") });
    if (!wanted) add.focus();
    onchange();
  }

  function line(name, way) {
    if (!known.has(name)) {
      const attributes = {
        class: "small",
        "aria-label": `Direction of ${name}`,
        oninput: ({ target }) => set(name, target.value),
      };
      const choice = select(attributes, [...Object.entries(WAYS), ["", "is free"]]);
      known.set(name, h("label.line", h("span", "with ", h("bdi.name", name)), choice));
    }
    known.get(name).control.value = way;
    return known.get(name);
  }

  /** `outcome` is what rises or falls, in words. */
  function update(columns, outcome) {
    const ways = chosen();
    const hasOrder = ({ name, type, levels }) => (type !== "categorical" || levels) && name !== query.get("target");
    const free = columns.filter((column) => hasOrder(column) && !ways.has(column.name));
    setChoices(add, [["", "Add a column…"], ...free.map(({ name }) => [name, name])], "");
    fill(lead, `Whatever the other columns hold, ${outcome}:`);
    fill(
      lines,
      [...ways.keys()].sort().map((name) => line(name, ways.get(name))),
    );
  }

  return {
    element: [lead, lines, add],
    update,
    option: () => (chosen().size ? Object.fromEntries(chosen()) : null),
    summary: () => chosen().size > 0 && counted(chosen().size, "column"),
  };
}
