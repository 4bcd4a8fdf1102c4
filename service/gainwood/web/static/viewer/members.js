// A forest's drawing: one member at a time.

import { treeAddress } from "../lib/address.js";
import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { outlet } from "../lib/outcomes.js";
import { numberInput } from "../lib/widgets.js";
import { NODE_ID, Nodes } from "./nodes.js";
import { viewer } from "./viewer.js";

/** As `viewer`, and the query also has the `member`. The nodes in `context` are those of the first. */
export function memberViewer(context) {
  const { tree } = context;
  const last = tree.tree_count - 1;
  let [drawing, member, query] = [viewer(context), 0, null];
  const [place, result] = [h("div.member", drawing.element), outlet()];

  const show = (wanted, changes) =>
    result.run(async (signal) => {
      if (!NODE_ID.test(wanted) || wanted > last) {
        place.hidden = true;
        throw new Problem({ detail: `The forest has no member “${wanted}”. Choose one from 0 to ${count(last)}.` });
      }
      input.value = wanted;
      if (Number(wanted) !== member) {
        const nodes = await Nodes.of(tree, Number(wanted), signal);
        signal.throwIfAborted();
        [drawing, member] = [viewer({ ...context, nodes }, drawing.typedRow()), nodes.member];
        fill(place, drawing.element);
      }
      if (changes) query.update(changes, treeAddress(tree.id, "/tree"));
      place.hidden = false;
      drawing.show(query);
    });

  const onchange = () => input.reportValidity() && show(input.value, { member: input.value, node: null });
  const input = numberInput("member", { min: 0, max: last, required: true, onchange });
  const choice = h(
    "div.row.member-choice",
    h("label.row", "Member", input),
    h("span.muted", `of 0 to ${count(last)}, on its own sample`),
    result.element,
  );
  return { element: h("div.member", choice, place), show: (given) => show((query = given).get("member") ?? "0") };
}
