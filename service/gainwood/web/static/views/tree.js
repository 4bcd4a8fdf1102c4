// A tree's page: its progress while it trains, then its heading and its views.

import { Problem, aliasesByTree, get, send, treePath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { algorithmName, count, headlineScores, percent } from "../lib/format.js";
import { paletteOf } from "../lib/palette.js";
import { button, goTo, notices, outlet, problem, section, stat, treeAddress, withCode } from "../lib/widgets.js";
import { Nodes } from "../viewer/nodes.js";
import { viewer } from "../viewer/viewer.js";
import { detailsView } from "./details.js";
import { diffView } from "./diff.js";
import { driftView } from "./drift.js";
import { evaluationView } from "./evaluation.js";
import { exportView } from "./exports.js";
import { importanceView } from "./importance.js";
import { memberViewer } from "./members.js";
import { pruningView } from "./pruning.js";

const VIEWS = new Map([
  ["importance", ["Importance", importanceView]],
  ["pruning", ["Pruning", pruningView]],
  ["evaluate", ["Evaluate", evaluationView]],
  ["drift", ["Drift", driftView]],
  ["diff", ["Diff", diffView]],
  ["export", ["Export", exportView]],
  ["details", ["Details", detailsView]],
]);
const NOT_FOR_FORESTS = ["pruning", "diff"];
const POLL_SECONDS = 0.5;

export async function treePage(name, { signal, present, reload }) {
  let tree = await get(treePath(name), {}, signal);
  if (tree.status !== "ready") {
    const progress = progressPage(tree);
    present(progress);
    while (tree.status === "queued" || tree.status === "training") {
      progress.update((tree = await get(treePath(tree.id), { wait: POLL_SECONDS }, signal)));
    }
    if (tree.status === "failed") return progress;
  }
  const [nodes, aliases] = await Promise.all([Nodes.of(tree, tree.tree_count ? 0 : null), aliasesByTree()]);
  const context = { tree, nodes, palette: paletteOf(tree, nodes.root), aliases, reload };
  const drawing = tree.tree_count ? memberViewer(context) : viewer(context);
  const views = new Map([...VIEWS].filter(([view]) => !(tree.tree_count && NOT_FOR_FORESTS.includes(view))));
  const other = outlet();
  const otherPage = h("div.page", other.element);
  const tabs = [["tree", [tree.tree_count ? "Trees" : "Tree"]], ...views].map(([view, [text]]) => [
    view,
    h("a", { href: treeAddress(name, `/${view}`) }, text),
  ]);

  function show(wanted, query) {
    const view = views.has(wanted) ? wanted : "tree";
    for (const [each, link] of tabs) link.ariaCurrent = each === view ? "page" : null;
    drawing.element.hidden = view !== "tree";
    otherPage.hidden = view === "tree";
    if (view === "tree") drawing.show(Number(query.get("node") ?? NaN));
    else other.run(() => views.get(view)[1](context), "Loading…");
  }

  const navigation = h(
    "nav.tabs",
    { "aria-label": "Views" },
    tabs.map(([, link]) => link),
  );
  const element = h(
    "div.tree-page",
    h("header.tree-heading", heading(context), navigation),
    warnings(tree),
    drawing.element,
    otherPage,
  );
  return { element, title: tree.target, show };
}

function heading({ tree, aliases }) {
  return h(
    "div.tree-title",
    h(
      "div.row",
      h("h1", { title: tree.target }, tree.target),
      aliases.get(tree.id)?.map((alias) => h("span.chip", alias)),
    ),
    h(
      "div.stats.compact",
      stat(algorithmName(tree.algorithm), tree.task),
      tree.tree_count && stat(count(tree.tree_count), tree.tree_count === 1 ? "tree" : "trees"),
      stat(count(tree.leaf_count), tree.leaf_count === 1 ? "leaf" : "leaves"),
      stat(count(tree.depth), "deep"),
      headlineScores(tree).map(({ value, label }) => stat(value, label)),
    ),
  );
}

function warnings(tree) {
  const all = tree.alias_detail ? [{ detail: tree.alias_detail }, ...tree.warnings] : tree.warnings;
  if (!all.length) return null;
  const summary = h(
    "summary",
    h("strong", all.length === 1 ? "1 warning" : `${all.length} warnings`),
    h("span", withCode(all[0].detail)),
  );
  return h("details.warnings", summary, notices(all));
}

function progressPage(tree) {
  const [bar, words, result] = [h("progress", { "aria-label": "Training" }), h("div", { role: "status" }), outlet()];
  const remove = button("Stop", () => result.run(() => send("DELETE", treePath(tree.id)).then(() => goTo("#/"))));
  const back = tree.dataset && h("a", { href: `#/datasets/${tree.dataset}` }, "Back to the table");
  const update = ({ status, progress, error }) => {
    Object.assign(bar, { value: progress, hidden: Boolean(error) });
    remove.textContent = error ? "Delete" : "Stop";
    const doing = status === "queued" ? "Waiting for a worker" : `Training: ${percent(progress, 0)}`;
    fill(words, error ? problem(new Problem(error)) : doing);
  };
  update(tree);
  const panel = section(`A tree for ${tree.target}`, tree.id, bar, words, h("div.row", remove, back), result.element);
  return { element: h("div.page.slim", panel), title: tree.target, update };
}
