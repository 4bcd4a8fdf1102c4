// A forest's drawing: one member at a time.

import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { numberInput, outlet } from "../lib/widgets.js";
import { Nodes } from "../viewer/nodes.js";
import { viewer } from "../viewer/viewer.js";

/** As `viewer`. The nodes in `context` are those of the first member. */
export function memberViewer(context) {
  const { tree } = context;
  let [drawing, query] = [viewer(context), null];
  const [place, result] = [h("div.member", drawing.element), outlet()];
  const onchange = ({ target }) =>
    target.reportValidity() &&
    result.run(async (signal) => {
      const nodes = await Nodes.of(tree, target.valueAsNumber);
      if (signal.aborted) return;
      drawing = viewer({ ...context, nodes });
      fill(place, drawing.element);
      query.update({ node: null });
      drawing.show(query);
    });
  const last = tree.tree_count - 1;
  const choice = h(
    "div.row.member-choice",
    h("label.row", "Member", numberInput("member", { min: 0, max: last, value: 0, required: true, onchange })),
    h("span.muted", `of 0 to ${count(last)}. Its counts are those of its own sample of the rows.`),
    result.element,
  );
  return { element: h("div.member", choice, place), show: (given) => drawing.show((query = given)) };
}
