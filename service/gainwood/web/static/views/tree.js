// A tree's page: its progress while it trains, then its heading and its views.

import { Query, treeAddress } from "../lib/address.js";
import { aliasesByTree, get, treePath, untilEnded } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { titleOf } from "../lib/names.js";
import { outlet } from "../lib/outcomes.js";
import { paletteOf } from "../lib/palette.js";
import { memberViewer } from "../viewer/members.js";
import { Nodes } from "../viewer/nodes.js";
import { viewer } from "../viewer/viewer.js";
import { detailsView } from "./details.js";
import { diffView } from "./diff.js";
import { driftView } from "./drift.js";
import { evaluationView } from "./evaluation.js";
import { exportView } from "./exports.js";
import { heading, warnings } from "./heading.js";
import { importanceView } from "./importance.js";
import { progressPage } from "./progress.js";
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
const MOST_KEPT = 8;

/** The views that were last shown, of any tree, so that Back finds a result as it was: `{context, query, element}`. */
let kept = [];

export async function treePage(name, { signal, present, reload }) {
  let tree = await get(treePath(name), {}, signal);
  if (tree.status !== "ready") {
    const progress = progressPage(tree);
    present(progress);
    tree = await untilEnded(tree, signal, progress.update);
    if (tree.status === "failed") return progress;
  }
  const parent = tree.parent && (await get(treePath(tree.parent), {}, signal).catch(() => null));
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
    kept = kept.filter(({ element }) => !element.querySelector(".problem")); // Its cause may have passed.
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
    h("header.tree-heading", heading(context, parent), navigation),
    warnings(context),
    drawing.element,
    otherPage,
  );
  return { element, title: titleOf(tree), show };
}
