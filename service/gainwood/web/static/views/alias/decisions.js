// An alias's record: turning it on, looking a decision up, and its explanation by the tree that made it.

import { aliasPath, find, post, send, treePath } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { answer, moment, percent } from "../../lib/format.js";
import { linkTo, shortId } from "../../lib/names.js";
import { form, outlet } from "../../lib/outcomes.js";
import { paletteOf } from "../../lib/palette.js";
import { button, field, nodeLink, numberInput, pagedTable, section } from "../../lib/widgets.js";
import { explanationOf } from "../../viewer/explanation.js";
import { Nodes } from "../../viewer/nodes.js";
import { SETTINGS, facts, replaceSetting } from "./parts.js";

const PAGE_SIZE = 10;

/** A whole number beyond 2⁵³, such as a long id, keeps its digits, where the browser can do that. */
const exactly = (_, value, { source } = {}) =>
  typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? JSON.rawJSON(source) : value;

const cellText = (value) => value?.rawJSON ?? (value && typeof value === "object" ? JSON.stringify(value) : value);

const answerOf = ({ prediction, classes }) =>
  answer({ task: classes ? "classification" : "regression" }, cellText(prediction));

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

/** It is asked by the tree's id, so that nothing is recorded again. */
async function explained(decision, signal) {
  const { key, decided_at, expires_at, row, classes, probabilities, prediction, node_id } = decision;
  const tree = await find(treePath(decision.tree), signal);
  const cells = Object.fromEntries(Object.entries(row).map(([name, value]) => [name, cellText(value)]));
  const why = async () => {
    const [reply, nodes] = await Promise.all([
      post(treePath(tree.id, "/explain"), { json: { rows: [row] }, signal }),
      Nodes.of(tree, tree.tree_count ? 0 : null),
    ]);
    return h("div.stack.explained", explanationOf(reply, cells, { tree, palette: paletteOf(tree, nodes.root) }));
  };
  const chance =
    classes?.includes(prediction) && `, with a probability of ${percent(probabilities[classes.indexOf(prediction)])}`;
  const values = Object.entries(cells).map(([name, value]) => [h("bdi", name), h("bdi", String(value ?? "missing"))]);
  return section(
    ["The decision on ", h("bdi", key)],
    null,
    facts([
      ["Recorded answer", [h("bdi.name", answerOf(decision)), chance]],
      ["Decided", moment(decided_at)],
      [
        "By",
        tree
          ? [linkTo(tree), node_id !== null && [" at ", nodeLink(tree.id, node_id, `node ${node_id}`)]]
          : shortId(decision.tree),
      ],
      ["Kept until", moment(expires_at)],
    ]),
    h("details", h("summary", "The row as it was sent"), facts(values)),
    tree ? await why() : h("p.notice", "The tree that made it has been deleted, so it cannot be explained."),
  );
}

function recordSection(context) {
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
