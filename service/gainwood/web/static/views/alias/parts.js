// What the views of an alias's page share.

import { configureAlias } from "../../lib/aliases.js";
import { h } from "../../lib/dom.js";
import { count, counted, metricName } from "../../lib/format.js";

const MOST_CHIPS = 40;

export const chips = (labels) => [
  labels.slice(0, MOST_CHIPS).map((label) => h("span.chip.plain", { title: String(label) }, String(label))),
  labels.length > MOST_CHIPS && h("span.muted", ` and ${count(labels.length - MOST_CHIPS)} more`),
];

/** Each setting in a few words, also one that is absent or has been removed. */
export const SETTINGS = {
  rules(rules) {
    const names = rules.map(({ name }) => name).filter(Boolean);
    const rest = names.length < rules.length ? ` and ${rules.length - names.length} more` : "";
    return rules.length
      ? counted(rules.length, "rule") + (names.length ? `: ${names.join(", ")}${rest}` : "")
      : "No rules";
  },
  gate: (gate) =>
    gate?.dataset ? `A gate on ${metricName(gate.metric)}, with a tolerance of ${gate.tolerance}` : "No gate",
  record: (record) =>
    record?.key
      ? `Decisions are recorded by ${record.key} and kept for ${counted(record.days, "day")}`
      : "Decisions are not recorded",
};

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Replaces a gate or a record. It asks first if there is a `question`, or if the page shows an outdated setting. */
export async function replaceSetting({ alias, refresh }, setting, value, question = null) {
  let isOutdated = false;
  const ask = (now) => {
    isOutdated = !isSame(now[setting], alias[setting]);
    if (!isOutdated) return question;
    const text = h(
      "p",
      "It has been changed since this page showed it. ",
      h("strong", SETTINGS[setting](now[setting])),
      ".",
    );
    return { title: `Replace somebody else's ${setting}?`, text, action: "Replace it", danger: true };
  };
  const isSet = await configureAlias(alias.name, () => ({ [setting]: value }), ask);
  if (isSet || isOutdated) refresh();
}
