// Starting, changing and stopping an alias's record of decisions.

import { h } from "../../lib/dom.js";
import { form, outlet } from "../../lib/outcomes.js";
import { button, field, numberInput, section } from "../../lib/widgets.js";
import { SETTINGS, replaceSetting } from "./parts.js";

export function recordSection(context) {
  const { record } = context.alias;
  const isLocked = Boolean(record) && !context.isAdmin;
  const key = h("input", {
    name: "key_column",
    value: record?.key,
    required: true,
    disabled: isLocked,
    placeholder: "such as application_id",
    autocomplete: "off",
  });
  const days = numberInput("days", {
    min: isLocked ? record.days : 1,
    max: 36_525,
    required: true,
    value: record?.days ?? 365,
  });
  const stopping = outlet();
  const submit = () => {
    const wanted = { key: key.value.trim(), days: days.valueAsNumber };
    const text = h(
      "p",
      "From now on, it refuses any row without a value in ",
      h("bdi.name", wanted.key),
      ". Make sure that its callers send one.",
    );
    const question = wanted.key !== record?.key && { title: "Record every decision?", text, action: "Record" };
    return replaceSetting(context, "record", wanted, question);
  };
  const question = {
    title: "Stop recording?",
    text: "Those that are recorded stay until they expire.",
    action: "Stop recording",
    danger: true,
  };
  const stop = () => stopping.run(() => replaceSetting(context, "record", {}, question));
  return section(
    "Recording",
    [h("bdi", SETTINGS.record(record)), "."],
    form(
      ".stack",
      submit,
      h(
        "div.row.ends.choices",
        field("Key column", key),
        field("Days to keep", days),
        h("button", record ? "Save" : "Start recording…"),
        record && context.isAdmin && button("Stop recording…", stop, { class: "danger" }),
      ),
      !context.isAdmin && h("small", "Once it records, this key may only raise the days."),
    ),
    stopping.element,
  );
}
