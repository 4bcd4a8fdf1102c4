// What the tree says of itself, its aliases, and deleting it.

import { send, treePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted, figure, metricName, metricValue, moment } from "../lib/format.js";
import { button, field, form, goTo, outlet, section, table, treeAddress } from "../lib/widgets.js";

const aliasPath = (name) => `aliases/${encodeURIComponent(name)}`;
const forceBox = (text) => h("label.row", h("input", { type: "checkbox", name: "force" }), h("span.muted", text));

export function detailsView(context) {
  const { tree } = context;
  const remove = async ({ force }) => {
    if (!confirm(`Delete the tree ${tree.id}?`)) return;
    await send("DELETE", treePath(tree.id), { query: { force: force.checked } });
    goTo("#/");
  };
  const deletion = form(
    ".stack",
    remove,
    h("div.row", h("button.danger", "Delete this tree"), forceBox("even if an alias once pointed at it")),
  );
  return h(
    "div.pair",
    section("About", null, facts(tree)),
    h(
      "div.stack",
      Object.keys(tree.scores.out_of_bag ?? tree.scores.training).length > 0 && section("Scores", null, scoreTable(tree.scores)),
      tree.edits.length > 0 && section("Edits", "Each made a new tree from the one before.", editList(tree.edits)),
      aliasSection(context),
      section("Delete", null, deletion),
    ),
  );
}

function facts(tree) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const entries = [
    ["Id", h("code", tree.id)],
    ["Created", moment(tree.created_at)],
    ["Table", tree.dataset && h("a", { href: `#/datasets/${tree.dataset}` }, tree.dataset)],
    ["Counted on", tree.counted_on && `${tree.counted_on.name ?? "another table"}, ${counted(tree.counted_on.row_count, "row")}`],
    ["Made from", tree.parent && h("a", { href: treeAddress(tree.parent) }, tree.parent)],
    ["Positive class", tree.positive_class !== null && String(tree.positive_class)],
    ["Nodes", count(tree.node_count)],
    ["Fitting took", tree.timings.fit_seconds && `${figure(tree.timings.fit_seconds)} s`],
    ["Fingerprint", h("code", tree.fingerprint)],
    ...Object.entries(tree.parameters).map(([name, value]) => [h("code", name), text(value)]),
  ];
  return h(
    "dl.facts",
    entries.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

function editList(edits) {
  const before = (id) => typeof id === "string" && h("a", { href: treeAddress(id) }, "The tree before");
  return h(
    "ol.reasons",
    edits.map(({ description, tree }) => h("li", h("bdi", description), " ", before(tree))),
  );
}

function scoreTable({ training, cross_validated, out_of_bag, baseline }) {
  const own = out_of_bag ? { "#Out of bag": out_of_bag } : { "#Cross-validated": cross_validated, "#Training": training };
  const columns = { ...own, "#A single leaf": baseline };
  const line = (name) => [metricName(name), ...Object.values(columns).map((each) => metricValue(name, each?.[name]))];
  return table(["", ...Object.keys(columns)], Object.keys(out_of_bag ?? training ?? {}).map(line));
}

function aliasSection({ tree, aliases, reload }) {
  const result = outlet();
  const show = (name) => {
    history.replaceState(null, "", treeAddress(name, "/details"));
    return reload();
  };
  const point = async ({ alias, force }) => {
    const name = alias.value.trim();
    const isElsewhere = [...aliases].some(([id, names]) => id !== tree.id && names.includes(name));
    if (isElsewhere && !confirm(`Move the alias ${name} here? Its callers will get this tree's answers.`)) return;
    await send("PUT", aliasPath(name), { json: { tree: tree.id, force: force.checked } });
    await show(name);
  };
  const remove = (name) =>
    confirm(`Delete the alias ${name}? Its callers will get errors.`) &&
    result.run(() => send("DELETE", aliasPath(name)).then(() => show(tree.id)));
  return section(
    "Aliases",
    "Programs call a tree by an alias, which can later move to a better tree.",
    aliases.get(tree.id)?.map((name) =>
      h(
        "div.row.apart",
        h("span.chip", name),
        button("Delete", () => remove(name), { class: "quiet" }),
      ),
    ),
    result.element,
    form(
      ".stack.tight",
      point,
      h("div.row.ends", field("Alias", h("input", { name: "alias", required: true })), h("button", "Point it here")),
      forceBox("even if its callers lack a column or expect other classes"),
    ),
  );
}
