// What an edit or a pruning changed: the scores of the tree and of its parent, on the same rows.

import { treeAddress } from "../../lib/address.js";
import { find, treePath } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, metricName, metricValue } from "../../lib/format.js";
import { problem } from "../../lib/outcomes.js";
import { button } from "../../lib/widgets.js";
import { abridged } from "../rule.js";

const METRICS = ["accuracy", "roc_auc", "cost", "rmse", "r2"];
const LOWER_IS_BETTER = ["cost", "rmse"];

/** The edit that made a tree from its parent. There is none if it was pruned. */
export const lastEdit = ({ edits, parent }) => (edits.at(-1)?.tree === parent ? edits.at(-1) : null);

/** The bar above the drawing of a tree that has a parent. All of it comes from the service, so a reload keeps it. */
export function changeBar({ tree, signal }, undo) {
  const [scores, actions] = [h("div.changes"), h("div.row")];
  const compare = h("a", { href: treeAddress(tree.id, `/diff?other=${tree.parent}`) }, "Compare");
  const show = (parent) => {
    fill(
      scores,
      parent
        ? scoreChanges(parent, tree)
        : h("small", "The tree before it has been deleted, so this cannot be undone."),
    );
    // The second half of a double click would land on the parent's own Undo.
    fill(actions, parent && [!tree.tree_count && compare, button("Undo", ({ detail }) => detail > 1 || undo())]);
  };
  find(treePath(tree.parent), signal).then(show, (error) => signal.aborted || fill(scores, problem(error)));
  const description = h("p", abridged(lastEdit(tree)?.description ?? "Pruned from a larger tree."));
  return h("section.change", { "aria-label": "The last change" }, h("div", description, scores), actions);
}

/** A cross-validated score is never set against a training score, nor one table's against another's. */
export function scoreChanges(parent, tree) {
  const [before, after] = [parent, tree].map(({ scores }) => scores.training ?? {});
  const tableOf = ({ counted_on }) => JSON.stringify(counted_on && [counted_on.sha256, counted_on.row_count]);
  const isSameTable = tableOf(parent) === tableOf(tree);
  const shared = isSameTable ? METRICS.filter((name) => name in before && name in after) : [];
  const score = (name) => {
    const gain = (after[name] - before[name]) * (LOWER_IS_BETTER.includes(name) ? -1 : 1);
    return change(metricName(name), metricValue(name, before[name]), metricValue(name, after[name]), gain);
  };
  const why = isSameTable ? "There are no scores to compare" : "The two trees were counted on different tables";
  return [
    change("Leaves", count(parent.leaf_count), count(tree.leaf_count)),
    shared.map(score),
    h("small", shared.length ? "on the training rows" : `${why}: evaluate both on one table.`),
  ];
}

function change(name, before, after, gain) {
  const verdict = gain > 0 ? "better" : gain < 0 && "worse";
  const moved = [before, " → ", h("strong", { class: verdict }, after), verdict && h("span.unseen", ` (${verdict})`)];
  return h("span.score", h("span.muted", name), " ", before === after ? [h("strong", after), " as before"] : moved);
}
