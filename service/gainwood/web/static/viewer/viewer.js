// The drawing with its legend and buttons, beside a panel for the selected node or for a row.

import { fill, h } from "../lib/dom.js";
import { count, counted, figure } from "../lib/format.js";
import { NEUTRAL, swatch } from "../lib/palette.js";
import { button, outlet, problem } from "../lib/widgets.js";
import { Canvas } from "./canvas.js";
import { KEYS_HELP, ZOOM_STEP, bindCommands } from "./commands.js";
import { inspect } from "./inspector.js";
import { rowPanel } from "./row.js";

export function viewer(context) {
  const { tree, nodes } = context;
  const [inspector, trouble, tally] = [outlet(), h("div.trouble"), h("span.tally", { role: "status" })];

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

  const goTo = (id) => {
    canvas.element.focus({ preventScroll: true });
    run(() => canvas.goTo(id));
  };
  const canvas = new Canvas(context, {
    onselect: (node) => inspector.run(() => inspect(node, context, goTo)),
    onchange: () => {
      const shown = canvas.places.filter((place) => !place.more).length;
      const whole = !nodes.frontier().length && shown === canvas.places.length;
      const total = tree.tree_count ? "the" : count(tree.node_count);
      tally.textContent = whole ? counted(shown, "node") : `${count(shown)} of ${total} nodes`;
    },
  });
  bindCommands(canvas, run);

  const side = panels([
    ["Node", inspector.element],
    ["Predict a row", rowPanel(context, (id) => run(() => canvas.light(id)))],
  ]);
  canvas.element.addEventListener(
    "click",
    ({ target }) => target.closest(".card") && !target.closest(".fold") && side.open(0),
  );

  const tools = h(
    "div.tools",
    button("−", () => canvas.camera.zoom(1 / ZOOM_STEP), { "aria-label": "Zoom out" }),
    button("+", () => canvas.camera.zoom(ZOOM_STEP), { "aria-label": "Zoom in" }),
    button("Fit", () => run(() => canvas.fit())),
    button("Unfold more", () => run(() => canvas.unfoldMore())),
    button("Reset", () => run(() => canvas.overview())),
    tally,
  );
  const stage = h("div.stage", canvas.element, legend(context), tools, h("p.keys", KEYS_HELP), trouble);
  const element = h("div.viewer", stage, side.element);

  /** The overview depends on the drawing's size, so it waits until the drawing is first on the screen. */
  function show(query) {
    const node = Number(query.get("node") ?? NaN);
    run(() => canvas.places.length || canvas.overview());
    if (!(node >= 0 && node < tree.node_count)) return;
    side.open(0);
    goTo(node);
  }
  return { element, show };
}

function legend({ tree, nodes, palette }) {
  const key = (spread) => h("span.key", `${spread} · a branch is as wide as its rows`);
  if (tree.task === "regression") {
    const above = h("span", `above the mean, ${figure(nodes.root.mean)}`);
    return h("div.legend", h("span", "below"), h("span.ramp"), above, key("σ is the standard deviation"));
  }
  const others = tree.classes.length - palette.coloured.length;
  const rest = others > 0 && swatch(NEUTRAL, counted(others, "other"));
  return h("div.legend", palette.coloured.map(palette.tag), rest, key("H is the entropy in bits"));
}

function panels(contents) {
  const open = (chosen) => {
    tabs.forEach((tab, index) =>
      Object.assign(tab, { ariaSelected: String(index === chosen), tabIndex: index === chosen ? 0 : -1 }),
    );
    bodies.forEach((body, index) => (body.hidden = index !== chosen));
  };
  const tabs = contents.map(([title], index) => {
    const onkeydown = ({ key }) => {
      const next = tabs[index + { ArrowLeft: -1, ArrowRight: 1 }[key]];
      next?.click();
      next?.focus();
    };
    return button(title, () => open(index), { role: "tab", onkeydown });
  });
  const bodies = contents.map(([title, content]) =>
    h("div.side-body", { role: "tabpanel", "aria-label": title }, content),
  );
  open(0);
  return { element: h("aside.side", h("div.segments", { role: "tablist" }, tabs), bodies), open };
}
