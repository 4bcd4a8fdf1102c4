// A tree's page: its progress while it trains, then its heading and its views.

import { Query } from "../lib/address.js";
import { Problem, aliasesByTree, get, send, treePath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { algorithmName, count, headlineScores, percent } from "../lib/format.js";
import { paletteOf } from "../lib/palette.js";
import { button, goTo, notices, outlet, problem, section, stat, treeAddress, withCode } from "../lib/widgets.js";
import { memberViewer } from "../viewer/members.js";
import { Nodes } from "../viewer/nodes.js";
import { viewer } from "../viewer/viewer.js";
import { detailsView } from "./details.js";
import { diffView } from "./diff.js";
import { driftView } from "./drift.js";
import { evaluationView } from "./evaluation.js";
import { exportView } from "./exports.js";
import { importanceView } from "./importance.js";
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
const MOST_KEPT = 8;

/** The views that were last shown, of any tree, so that Back finds a result as it was: `{context, query, element}`. */
let kept = [];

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
  const context = { tree, nodes, palette: paletteOf(tree, nodes.root), aliases, name, reload, signal };
  const drawing = tree.tree_count ? memberViewer(context) : viewer(context);
  const views = new Map([...VIEWS].filter(([view]) => !(tree.tree_count && NOT_FOR_FORESTS.includes(view))));
  const otherPage = h("div.page");
  const links = new Map(
    [["tree", [tree.tree_count ? "Trees" : "Tree"]], ...views].map(([view, [text]]) => [
      view,
      h("a", { href: treeAddress(name, `/${view}`) }, text),
    ]),
  );
  let shown;
  const searches = new Map();

  /** A tab leads back to its view as it was left, under the name that is in the address now. */
  function followQuery() {
    const query = new Query();
    context.name = decodeURIComponent(query.path.split("/")[2]);
    searches.set(shown, query.size ? `?${query}` : "");
    for (const [view, link] of links) link.href = treeAddress(context.name, `/${view}${searches.get(view) ?? ""}`);
  }
  addEventListener("querychange", followQuery, { signal });

  async function show(wanted, query, isReturn) {
    const view = views.has(wanted) ? wanted : "tree";
    for (const [each, link] of links) link.ariaCurrent = each === view ? "page" : null;
    drawing.element.hidden = view !== "tree";
    otherPage.hidden = view === "tree";
    const isSame = (old) => old.query.address === query.address && old.context.tree.id === tree.id;
    const old = kept.find((old) => isSame(old) && (isReturn || old.context === context));
    shown = view;
    followQuery();
    if (view === "tree") return drawing.show(query);
    if (old) return fill(otherPage, old.element);
    const { element, run } = outlet();
    // Details tells of aliases, which others may have moved meanwhile.
    if (view !== "details") kept = [{ context, query, element }, ...kept].slice(0, MOST_KEPT);
    fill(otherPage, element);
    await run(() => views.get(view)[1](context, query), "Loading…");
  }

  const navigation = h("nav.tabs", { "aria-label": "Views" }, [...links.values()]);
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
