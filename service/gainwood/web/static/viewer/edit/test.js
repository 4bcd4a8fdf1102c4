// A form for a test of one's own: a threshold, a date, or groups of categories.

import { fill, h } from "../../lib/dom.js";
import { button, field, numberInput, select } from "../../lib/widgets.js";
import { choiceInput, columnInput } from "../inputs.js";

/** It starts from the chosen column's candidate at the node. `force(split)` gets the `split` of an edit. */
export function testForm(node, tree, force) {
  const place = h("div.stack.tight");
  const names = tree.columns.map(({ name }) => name);
  const feature = choiceInput("Column", names);
  const submit = h("button.primary", "Force this test");
  let read;

  function choose() {
    const column = tree.columns[feature.control.value];
    const known = [node.split, ...node.candidates].find((split) => split?.feature === column.name);
    const levels = new Map(Object.entries(tree.parameters.ordered ?? {})).get(column.name);
    const fields = (column.categories && !levels ? groupFields : thresholdFields)(column, known, levels);
    read = fields.read;
    submit.hidden = !read;
    fill(place, fields.elements);
  }

  const onsubmit = (event) => {
    event.preventDefault();
    if (read) force({ feature: feature.read(), ...read() });
  };
  feature.control.value = Math.max(names.indexOf(node.split?.feature), 0);
  feature.control.addEventListener("change", choose);
  if (!names.length) return h("p.muted", "The tree has no column to test.");
  choose();
  const best = button("Use the column's best", () => force({ feature: feature.read() }));
  return h("form.stack.tight", { onsubmit }, feature.element, place, h("div.row", submit, best));
}

function thresholdFields(column, known, levels) {
  const label = "Top branch: at most";
  const limit = levels ? choiceInput(label, levels.slice(0, -1)) : columnInput(column, label);
  const highest = levels?.findLastIndex((level) => known?.groups?.[0].map(String).includes(String(level)));
  limit.control.value = levels ? Math.min(Math.max(highest, 0), levels.length - 2) : (known?.threshold ?? "");
  limit.control.required = true;
  const sides = [
    ["", "the default way"],
    ["0", "the top branch"],
    ["1", "the bottom branch"],
  ];
  const missing = select({}, sides, String(missingBranch(column, known)));
  return {
    elements: h("div.fields.narrow", limit.element, field("Missing values take", missing)),
    read: () => ({ threshold: limit.read(), missing_branch: missing.value ? Number(missing.value) : null }),
  };
}

const missingBranch = (column, known) => (column.missing_count ? known?.missing_branch : null) ?? "";

/** A candidate lists just the categories that occur at the node. */
function groupFields(column, known) {
  if (!known?.groups && column.categories.length < column.distinct_count) {
    return { elements: h("p.muted", "This column has too many categories to group by hand.") };
  }
  const start = known?.groups ?? [column.categories.slice(0, 1), column.categories.slice(1)];
  const branchInput = (value, attributes) => numberInput(null, { value, ...attributes });
  const lines = start.flatMap((group, branch) =>
    group.map((value) => [value, branchInput(branch + 1, { required: true })]),
  );
  const missing = missingBranch(column, known);
  lines.push([null, branchInput(missing === "" ? "" : missing + 1, { placeholder: "default" })]);
  const read = () => {
    const given = lines.filter(([, input]) => input.value);
    const byBranch = Map.groupBy(given, ([, input]) => input.valueAsNumber);
    const branches = [...byBranch.keys()].sort((a, b) => a - b);
    return { groups: branches.map((branch) => byBranch.get(branch).map(([value]) => value)) };
  };
  const check = () =>
    lines[0][1].setCustomValidity(read().groups.length > 1 ? "" : "A test needs two branches or more.");
  const line = ([value, input]) =>
    h("label", value === null ? h("i", "missing values") : h("bdi", String(value)), input);
  check();
  return {
    elements: h(
      "fieldset.groups",
      { oninput: check },
      h("legend", "The branch of each category, from 1 at the top"),
      lines.map(line),
    ),
    read,
  };
}
