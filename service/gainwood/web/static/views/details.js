// What the tree says of itself, its aliases, and deleting it.

import { aliasAddress, datasetAddress, goTo, treeAddress } from "../lib/address.js";
import { ALIAS_PATTERN, deleteAlias, moveAlias } from "../lib/aliases.js";
import { aliasesByTree, find, send, treePath } from "../lib/api.js";
import { confirmed } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { count, counted, figure, metricName, metricValue, moment } from "../lib/format.js";
import { linkTo, nameOf } from "../lib/names.js";
import { form, outlet } from "../lib/outcomes.js";
import { button, facts, field, section, table } from "../lib/widgets.js";

export async function detailsView({ tree, reload }) {
  const [aliases, parent] = await Promise.all([
    aliasesByTree(),
    tree.parent && find(treePath(tree.parent)).catch(() => null),
  ]);
  /** By its id, since an alias in the address may have left this tree. */
  const refresh = () => {
    if (!element.isConnected) return;
    history.replaceState(history.state, "", treeAddress(tree.id, "/details"));
    reload();
  };
  const hasScores = Object.keys(tree.scores.out_of_bag ?? tree.scores.training).length > 0;
  const element = h(
    "div.pair",
    h(
      "div.stack",
      aliasSection(tree, aliases.get(tree.id) ?? [], refresh),
      hasScores && section("Scores", null, scoreTable(tree.scores)),
      tree.edits.length > 0 && section("Edits", "Each made a new tree from the one before.", editList(tree.edits)),
      section("Options", "As training resolved them.", options(tree)),
    ),
    h("div.stack", section("About", null, about(tree, parent)), section("Delete", null, deletion(tree))),
  );
  return element;
}

function about(tree, parent) {
  const described = (table) => table && [h("bdi", table.name ?? "A table"), `, ${counted(table.row_count, "row")}`];
  return facts([
    ["Id", h("code", tree.id)],
    ["Created", moment(tree.created_at)],
    ["Trained on", described(tree.origin)],
    ["Its SHA-256", tree.origin?.sha256 && h("code", tree.origin.sha256)],
    ["Counted on", described(tree.counted_on)],
    ["Stored table", tree.dataset && h("a", { href: datasetAddress(tree.dataset) }, h("code", tree.dataset))],
    ["Made from", parent ? linkTo(parent) : tree.parent && [h("code", tree.parent), ", which is not available"]],
    ["Positive class", tree.positive_class !== null && String(tree.positive_class)],
    ["Cut-off", tree.cutoff !== null && String(tree.cutoff)],
    ["Nodes", count(tree.node_count)],
    ["Fitting took", tree.timings.fit_seconds && `${figure(tree.timings.fit_seconds)} s`],
    ["Fingerprint", h("code", tree.fingerprint)],
  ]);
}

function options({ parameters }) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const given = Object.entries(parameters).filter(([, value]) => value !== null);
  return facts(given.map(([name, value]) => [h("code", name), text(value)]));
}

function editList(edits) {
  const before = (id) => typeof id === "string" && h("a", { href: treeAddress(id) }, "The tree before");
  return h(
    "ol.edits",
    edits.map(({ description, tree }) => h("li", h("bdi", description), h("div", before(tree)))),
  );
}

function scoreTable({ training, cross_validated, out_of_bag, baseline }) {
  const own = out_of_bag
    ? { "#Out of bag": out_of_bag }
    : { "#Cross-validated": cross_validated, "#Training": training };
  const columns = { ...own, "#A single leaf": baseline };
  const line = (name) => [metricName(name), ...Object.values(columns).map((each) => metricValue(name, each?.[name]))];
  return table(["Score", ...Object.keys(columns)], Object.keys(out_of_bag ?? training ?? {}).map(line));
}

function aliasSection(tree, names, refresh) {
  const result = outlet();
  const point = async ({ alias }) => (await moveAlias(alias.value.trim(), tree)) && refresh();
  const remove = (name) => result.run(async () => (await deleteAlias(name, tree.id)) && refresh());
  const line = (name) =>
    h(
      "div.row.apart",
      h("a.row", { href: aliasAddress(name) }, h("span.chip", name), "History, rules and gate"),
      button("Delete", () => remove(name), { class: "quiet", "aria-label": `Delete the alias ${name}` }),
    );
  const wanted = tree.alias_status === "refused" && !names.includes(tree.alias) ? tree.alias : null;
  const title = "Letters, digits, _, - and .";
  const input = h("input", {
    name: "alias",
    value: wanted,
    required: true,
    pattern: ALIAS_PATTERN,
    title,
    autocomplete: "off",
  });
  return section(
    "Aliases",
    "Programs call a tree by an alias, which can later move to a better tree.",
    names.length > 0 && h("div.stack.tight", names.map(line)),
    result.element,
    form(".stack.tight", point, h("div.row.ends", field("Alias", input), h("button", "Point it here"))),
  );
}

function deletion(tree) {
  const remove = (force) => send("DELETE", treePath(tree.id), { query: { force } });
  const ask = (text, action) => confirmed({ title: "Delete this tree?", text, action, danger: true });
  const insist = async (error) => {
    const [use, canBeForced] = error.message.split(" To delete it even so");
    if (error.code !== "tree_in_use" || canBeForced === undefined) throw error;
    return (await ask(use, "Delete it even so")) && remove(true);
  };
  const submit = async () => {
    if (!(await ask(`${nameOf(tree)} will be gone for good.`, "Delete the tree"))) return;
    if ((await remove(false).catch(insist)) && element.isConnected) goTo("#/");
  };
  const element = form(".stack", submit, h("div", h("button.danger", "Delete this tree")));
  return element;
}
