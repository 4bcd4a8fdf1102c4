// A recorded decision, explained by the tree that made it.

import { find, post, treePath } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { answer, moment, percent } from "../../lib/format.js";
import { linkTo, shortId } from "../../lib/names.js";
import { paletteOf } from "../../lib/palette.js";
import { facts, nodeLink, section } from "../../lib/widgets.js";
import { explanationOf } from "../../viewer/explanation.js";
import { Nodes } from "../../viewer/nodes.js";

/** A whole number beyond 2⁵³, such as a long id, keeps its digits, where the browser can do that. */
export const exactly = (_, value, { source } = {}) =>
  typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? JSON.rawJSON(source) : value;

const cellText = (value) => value?.rawJSON ?? (value && typeof value === "object" ? JSON.stringify(value) : value);

export const answerOf = ({ prediction, classes }) =>
  answer({ task: classes ? "classification" : "regression" }, cellText(prediction));

/** It is asked by the tree's id, so that nothing is recorded again. */
export async function explained(decision, signal) {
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
