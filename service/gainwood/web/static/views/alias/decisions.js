// Looking up the decisions that an alias has recorded.

import { aliasPath, send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { moment } from "../../lib/format.js";
import { outlet } from "../../lib/outcomes.js";
import { button, field, pagedTable, section } from "../../lib/widgets.js";
import { answerOf, exactly, explained } from "./decision.js";
import { recordSection } from "./record.js";

const PAGE_SIZE = 10;

export function decisionsView(context, query) {
  const [list, explanation] = [outlet(), outlet()];
  const key = h("input", {
    name: "key",
    type: "search",
    value: query.get("key"),
    placeholder: "all",
    autocomplete: "off",
  });
  const idOf = (decision) => `${decision.decided_at} ${decision.key}`;
  let pressed = null;

  function explain(decision, control) {
    if (pressed) pressed.ariaPressed = "false";
    (pressed = control).ariaPressed = "true";
    query.update({ decision: idOf(decision) });
    return explanation.run((signal) => explained(decision, signal), "Explaining…");
  }

  async function lookUp(signal) {
    const [wanted, shown, listed] = [query.get("key"), query.get("decision"), []];
    const line = (decision) => {
      const open = () => {
        explain(decision, control).then(() => explanation.element.scrollIntoView({ block: "nearest" }));
      };
      const control = button("Explain", open, {
        "aria-pressed": "false",
        "aria-label": `Explain ${decision.key} of ${moment(decision.decided_at)}`,
      });
      listed.push([decision, control]);
      return [
        h("bdi.name", decision.key),
        h("time", { title: decision.decided_at }, moment(decision.decided_at)),
        h("bdi", answerOf(decision)),
        control,
      ];
    };
    const read = async (filter) => {
      const reply = await send("GET", aliasPath(context.name, "/decisions"), {
        query: { limit: PAGE_SIZE, ...filter },
        signal,
      });
      return JSON.parse(await reply.text(), exactly);
    };
    const load = async (cursor) => {
      const { items, next } = await read({ key: wanted, cursor });
      return { rows: items.map(line), next };
    };
    explanation.clear();
    const first = await load();
    const [, since, ofKey] = shown?.match(/^(\S+) (.*)$/s) ?? [];
    const isShown = (decision) => idOf(decision) === shown;
    // A link may name a decision that newer ones have pushed off the first page.
    const older = async () => (await read({ key: ofKey, since, limit: 1000 })).items.find(isShown);
    const [decision, control] = listed.find(([each]) => (since ? isShown(each) : wanted)) ?? [
      since && (await older()),
      h("button"),
    ];
    signal.throwIfAborted();
    if (decision) explain(decision, control);
    else if (since)
      explanation.run(() => h("p.notice", "The decision that this link names has expired, or has been erased."));
    if (!first.rows.length)
      return h("p", wanted ? ["No decision is recorded for ", h("bdi.name", wanted), "."] : "No decision is recorded.");
    return h("div.decisions.stack", pagedTable(["Key", "Decided", "Answer", "Why"], first, load));
  }

  const onsubmit = (event) => {
    event.preventDefault();
    query.update({ key: key.value.trim(), decision: null });
    list.run(lookUp, "Looking…");
  };
  list.run(lookUp, "Looking…");
  const search = h("form.row.ends", { onsubmit }, field("Key", key), h("button.primary", "Look up"));
  return [
    context.alias && recordSection(context),
    h("div.pair.lookup", section("Decisions", "The newest first.", search, list.element), explanation.element),
  ];
}
