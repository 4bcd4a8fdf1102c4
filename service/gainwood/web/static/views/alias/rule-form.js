// Writing a rule: conditions on columns, and one claim about the rows that meet them.

import { fill, h } from "../../lib/dom.js";
import { form } from "../../lib/outcomes.js";
import { button, field, numberInput, select, setChoices } from "../../lib/widgets.js";

const WITHOUT_VALUE = { missing: "is missing", known: "is known" };
const FOR_NUMBERS = { "<": "<", "<=": "≤", ">": ">", ">=": "≥", "=": "=", ...WITHOUT_VALUE };
const FOR_CATEGORIES = {
  "=": "is",
  "!=": "is not",
  in: "is one of",
  "not in": "is none of",
  ...WITHOUT_VALUE,
  unseen: "is unseen",
};
const ON_CLASSES = { never: "the answer is never", always: "the answer is always" };
const ON_LEVELS = {
  at_most: "is at most",
  at_least: "is at least",
  increasing: "never falls as a column rises",
  decreasing: "never rises as a column rises",
};

/** `add(rule)` and `check(rule)` give what to show below the form. */
export function ruleForm(tree, { add, check }) {
  const [conditions, list, claim] = [new Set(), h("div.stack.tight.when"), claimInput(tree)];
  const edited = () => element.dispatchEvent(new Event("input"));
  const more = button("Add a condition", () => {
    const condition = conditionInput(tree, () => {
      conditions.delete(condition);
      condition.element.remove();
      more.focus();
      edited();
    });
    conditions.add(condition);
    list.append(condition.element);
    condition.element.querySelector("select").focus();
    edited();
  });
  let action = add;
  const submit = ({ rule_name, whole_numbers, complete_rows }) =>
    action({
      ...(rule_name.value.trim() && { name: rule_name.value.trim() }),
      ...(conditions.size && { when: [...conditions].map(({ read }) => read()) }),
      ...claim.read(),
      ...(complete_rows.checked && { complete_rows: true }),
      ...(whole_numbers.checked && { whole_numbers: true }),
    });
  const element = form(
    ".stack.rule-form",
    submit,
    h(
      "fieldset",
      h("legend", "When"),
      h(
        "div.stack.tight",
        list,
        h("div.row", more, h("small.every-row", "Without one, the rule speaks of every row.")),
      ),
    ),
    h("fieldset", h("legend", "Then"), claim.element),
    h(
      "div.row.ends",
      field(
        "Name of the rule",
        h("input", { name: "rule_name", maxlength: 200, placeholder: "optional", autocomplete: "off" }),
      ),
      tick("Whole numbers only", { name: "whole_numbers" }),
      tick("Complete rows only", { name: "complete_rows" }),
    ),
    h(
      "div.row",
      h("button", { onclick: () => (action = check) }, "Check it"), // First, so that Enter changes nothing.
      h("button.primary", { onclick: () => (action = add) }, "Add the rule"),
    ),
  );
  // A proof or a counterexample is of the rule as it was.
  element.addEventListener("input", () => element.querySelector(".findings")?.remove());
  return element;
}

const tick = (text, attributes) =>
  h("label.row.tick", h("input", { type: "checkbox", ...attributes }), h("span", text));

/** Choices go by position, since true, 1 and "1" are different labels. */
function labelInput(labels, attributes = {}) {
  const control = select(
    attributes,
    labels.map((label) => [String(label), String(label)]),
  );
  const read = () =>
    control.multiple ? [...control.selectedOptions].map(({ index }) => labels[index]) : labels[control.selectedIndex];
  return { control, read };
}

function conditionInput({ columns, required_columns }, onremove) {
  const isTested = ({ name }) => required_columns.includes(name);
  const offered = columns.toSorted((a, b) => isTested(b) - isTested(a));
  const name = labelInput(
    offered.map((column) => column.name),
    { onchange: () => offerTests() },
  );
  const [test, slot, orMissing] = [h("select", { onchange: () => offerValue() }), h("div.value"), tick("or missing")];
  const column = () => offered[name.control.selectedIndex];
  let value;

  function offerTests() {
    setChoices(test, Object.entries(column().type === "categorical" ? FOR_CATEGORIES : FOR_NUMBERS), test.value);
    value = null;
    offerValue();
  }

  function offerValue() {
    const [takesValue, isList] = [!["missing", "known", "unseen"].includes(test.value), test.value.endsWith("in")];
    if (value?.isList !== isList) value = { isList, ...valueInput(column(), isList) };
    fill(slot, takesValue && field(isList ? "Values" : "Value", value.control));
    orMissing.hidden = !takesValue;
  }

  const read = () => ({
    column: column().name,
    op: test.value,
    ...(!orMissing.hidden && { value: value.read() }),
    ...(!orMissing.hidden && orMissing.control.checked && { or_missing: true }),
  });
  offerTests();
  const removal = button("Remove", onremove, { class: "quiet", "aria-label": "Remove this condition" });
  return {
    element: h("div.row.ends.condition", field("Column", name.control), field("Test", test), slot, orMissing, removal),
    read,
  };
}

function valueInput({ type, categories, distinct_count, minimum, maximum }, isList) {
  const required = true;
  if (type === "categorical" && categories.length === distinct_count)
    return labelInput(categories, { multiple: isList, required });
  if (type === "numeric") {
    const control = numberInput(null, { min: null, step: "any", required, placeholder: `${minimum} to ${maximum}` });
    return { control, read: () => control.valueAsNumber };
  }
  const control = isList
    ? h("textarea", { rows: 3, required, placeholder: "one to a line" })
    : h("input", { required, placeholder: type === "datetime" && `such as ${minimum}` });
  return { control, read: () => (isList ? control.value.split("\n").filter(Boolean) : control.value) };
}

function claimInput({ classes, positive_class, columns, parameters }) {
  const subject = classes ? "the probability" : "the value";
  const ordered = columns
    .filter(({ name, type }) => type !== "categorical" || Object.hasOwn(parameters.ordered ?? {}, name))
    .map(({ name }) => name);
  const onLevels = Object.entries(ON_LEVELS).filter(([kind]) => kind.startsWith("at_") || ordered.length);
  const words = {
    ...(classes && ON_CLASSES),
    ...Object.fromEntries(onLevels.map(([kind, text]) => [kind, `${subject} ${text}`])),
  };
  const kind = select({ onchange: () => offer() }, Object.entries(words));
  const [label, rising] = [labelInput(classes ?? []), labelInput(ordered)];
  const bound = numberInput(null, {
    min: classes && 0,
    max: classes && 1,
    step: "any",
    required: true,
    placeholder: classes && "0 to 1",
  });
  const rest = h("div.row.ends");
  const isBound = () => kind.value.startsWith("at_");

  function offer() {
    const isOnClasses = kind.value in ON_CLASSES;
    const last = isBound() ? field("Bound", bound) : field("The column that rises", rising.control);
    fill(rest, classes && field(isOnClasses ? "Class" : "Of the class", label.control), !isOnClasses && last);
  }

  function read() {
    if (kind.value in ON_CLASSES) return { [kind.value]: label.read() };
    const claim = isBound() ? { [kind.value]: bound.valueAsNumber } : { monotonic: { [rising.read()]: kind.value } };
    return { ...claim, ...(classes && { for_class: label.read() }) };
  }

  label.control.selectedIndex = Math.max(classes?.indexOf(positive_class) ?? 0, 0);
  offer();
  return { element: h("div.row.ends", field("Claim", kind), rest), read };
}
