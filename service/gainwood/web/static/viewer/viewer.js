// The drawing with its legend and buttons, beside panels for the selected node, for a row and for edits.

import { goTo as goToAddress, queryPairs, treeAddress } from "../lib/address.js";
import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { outlet, problem } from "../lib/outcomes.js";
import { button } from "../lib/widgets.js";
import { legend } from "./classes.js";
import { Canvas } from "./drawing/canvas.js";
import { KEYS_HELP, ZOOM_STEP, bindCommands } from "./drawing/commands.js";
import { changeBar, lastEdit } from "./edit/change.js";
import { editor } from "./edit/editor.js";
import { editPanel } from "./edit/panel.js";
import { inspect } from "./inspector.js";
import { NODE_ID } from "./nodes.js";
import { panels } from "./panels.js";
import { rowPanel } from "./row.js";
import { nodeSearch } from "./search.js";

const NARROW = matchMedia("(width < 860px)"); // The panels are then below the drawing.

let handedOver = null; // From a tree's viewer to that of the tree which an edit, or its undoing, leads to.

/** The query has the selected `node`, the open `panel`, and the tree of a `pending` edit. */
export function viewer(context, typedRow) {
  const { tree, nodes } = context;
  const taken = handedOver?.to === tree.id ? handedOver : null;
  const [inspector, edits] = [outlet(), h("div.stack")];
  const [trouble, tally] = [h("div.trouble"), h("span.tally", { role: "status" })];
  let [query, selected] = [null, null];
  handedOver = null;

  // A node's id means something in one tree only, so the address names that, and not an alias which may move.
  const remember = (changes) => query.update(changes, treeAddress(tree.id, "/tree"));

  // Changes to the drawing wait for nodes, and would fold each other's work if they overlapped.
  let queue = Promise.resolve();
  const run = (work) => {
    const turn = (queue = queue.then(work).then(() => null, problem));
    canvas.element.ariaBusy = "true";
    turn.then((outcome) => {
      fill(trouble, outcome);
      if (turn === queue) canvas.element.ariaBusy = null;
    });
  };

  function goTo(id) {
    canvas.element.focus({ preventScroll: true });
    run(() => canvas.goTo(id));
    showNode();
  }

  function onselect(node) {
    if (selected) remember({ node: node.id });
    if (selected?.id === node.id && !inspector.element.querySelector(".problem")) return;
    selected = node;
    const apply = (change) => editing.apply({ node: node.id, ...change });
    inspector.run(() => inspect(node, context, { goTo, apply }));
    fill(edits, editPanel(node, context, apply));
    editing.clear();
    for (const { parentElement } of [inspector.element, edits]) parentElement.scrollTop = 0;
  }

  function onchange() {
    const shown = canvas.places.filter((place) => !place.more).length;
    const whole = !nodes.frontier().length && shown === canvas.places.length;
    const part = tree.tree_count
      ? `${counted(shown, "node")} on show`
      : `${count(shown)} of ${count(tree.node_count)} nodes`;
    tally.textContent = whole ? counted(shown, "node") : part;
  }

  function openPanel(panel) {
    side.open(panel);
    query.update({ panel: panel === "node" ? null : panel });
    if (panel === "row") row.resume();
  }

  function showNode() {
    if (query.get("panel") === "row") openPanel("node");
    if (NARROW.matches) stage.scrollIntoView({ block: "start" });
  }

  /** An edit changes no id up to its own node's. `edit` is null for a pruning, which may change any. */
  function leaveFor(id, edit) {
    const node = edit && (edit.node ?? selected.id);
    const kept = queryPairs({ member: query.get("member"), node, panel: query.get("panel") });
    const address = treeAddress(id, `/tree?${new URLSearchParams(kept)}`);
    if (!element.offsetParent) return h("p", "The edit is done. ", h("a", { href: address }, "Open the new tree"));
    handedOver = { to: id, view: canvas.snapshot(node ?? 0, edit?.node), row: row.typed() };
    goToAddress(address);
  }

  const canvas = new Canvas(context, { onselect, onchange });
  const search = nodeSearch(context, goTo, NARROW.matches);
  const row = rowPanel(context, (id) => run(() => canvas.light(id)), taken?.row ?? typedRow);
  const editing = editor(context, {
    onpending: (pending) => (pending ? remember({ pending }) : query.update({ pending })),
    onready: (made) => leaveFor(made.id, lastEdit(made)),
  });
  const side = panels(
    new Map([
      ["node", ["Node", inspector.element]],
      ["row", ["Predict a row", row.element]],
      ["edit", ["Edit", edits]],
    ]),
    openPanel,
  );
  bindCommands(canvas, run, { find: search.focus, ontap: showNode });

  const tools = h(
    "div.tools",
    button("−", () => canvas.camera.zoom(1 / ZOOM_STEP), { "aria-label": "Zoom out" }),
    button("+", () => canvas.camera.zoom(ZOOM_STEP), { "aria-label": "Zoom in" }),
    button("Fit", () => run(() => canvas.fit())),
    button("Unfold more", () => run(() => canvas.unfoldMore())),
    button("Reset", () => run(() => canvas.overview())),
    tally,
  );
  const top = h("div.stage-top", legend(context), search.element);
  const stage = h("div.stage", top, canvas.element, tools, h("p.keys", KEYS_HELP), trouble);
  const element = h(
    "div.viewer",
    tree.parent && changeBar(context, () => run(() => leaveFor(tree.parent, lastEdit(tree)))),
    stage,
    h("aside.side", side.elements, editing.element),
  );

  /** The overview depends on the drawing's size, so it waits until the drawing is first on the screen. */
  function show(given) {
    const [wanted, pending] = ["node", "pending"].map((name) => given.get(name));
    query = given;
    side.open(query.get("panel"));
    if (wanted !== null || taken) canvas.element.focus({ preventScroll: true });
    run(async () => {
      if (!selected) await (taken ? canvas.restore(taken.view) : canvas.overview());
      if (pending) editing.resume(pending);
      if (query.get("panel") === "row") row.resume();
      if (wanted !== null && !NODE_ID.test(wanted)) {
        throw new Problem({ detail: `The tree has no node “${wanted}”. Its ids are whole numbers from 0.` });
      }
      if (Number(wanted) !== selected.id) await canvas.goTo(Number(wanted));
      else if (wanted !== null) remember({});
    });
  }
  return { element, show, typedRow: row.typed };
}
