// What stands above a tree's views: its name, where it came from, its scores and its warnings.

import { aliasAddress, formAddress } from "../lib/address.js";
import { moveAlias } from "../lib/aliases.js";
import { fill, h } from "../lib/dom.js";
import { algorithmName, count, counted, headlineScores, scoresOf } from "../lib/format.js";
import { linkTo, nameOf, originOf, shortId, titleOf } from "../lib/names.js";
import { outlet } from "../lib/outcomes.js";
import { renameButton, tagLinks } from "../lib/renaming.js";
import { button, notices, stat } from "../lib/widgets.js";
import { inPageWords } from "../lib/wording.js";

/** Where mistakes have unequal costs, a worse tree often has the better accuracy. */
const WITH_COSTS = { cost: "cost", roc_auc: "AUC" };

/** `parent` is null if the tree has none, or if that cannot be read any more. */
export function heading({ tree, aliases }, parent) {
  const [title, facts] = [h("div.row"), h("p.lineage")];
  const rename = renameButton(
    () => tree,
    ({ name, tags }) => {
      Object.assign(tree, { name, tags });
      update();
    },
  );

  function update() {
    const chips = aliases.get(tree.id)?.map((alias) => h("a.chip", { href: aliasAddress(alias) }, alias));
    fill(title, h("h1", { title: titleOf(tree) }, titleOf(tree)), chips, tagLinks(tree), rename);
    fill(
      facts,
      lineage(tree, parent).map((fact, index) => [index > 0 && " · ", fact]),
    );
  }

  update();
  const size = h(
    "div.stats.compact",
    stat(algorithmName(tree.algorithm), tree.task),
    tree.tree_count && stat(count(tree.tree_count), tree.tree_count === 1 ? "tree" : "trees"),
    stat(count(tree.leaf_count), tree.leaf_count === 1 ? "leaf" : "leaves"),
    stat(count(tree.depth), "deep"),
  );
  return h("div.tree-title", title, size, facts, h("div.stats.compact.scores", scores(tree, parent)));
}

function lineage(tree, parent) {
  const ownTable = (text) => (tree.dataset ? h("a", { href: formAddress(tree) }, text) : text);
  const made = !parent ? "made" : tree.edits.length > parent.edits.length ? "edited" : "pruned";
  const parentLink =
    parent && h("span", { title: nameOf(parent) }, linkTo(parent, `${titleOf(parent)} ${shortId(parent.id)}`));
  return [
    h("span", { title: tree.id }, shortId(tree.id)),
    tree.name && ["predicts ", h("bdi", tree.target)],
    tree.origin && (tree.counted_on ? originOf(tree) : ownTable(originOf(tree))),
    tree.counted_on &&
      ownTable(`counted on ${tree.counted_on.name ?? counted(tree.counted_on.row_count, "other row")}`),
    tree.parent && [`${made} from `, parentLink ?? shortId(tree.parent)],
  ].filter(Boolean);
}

/**
 * A tree that was made from another has only training scores, which flatter it beside its parent's cross-validated
 * ones. So it says that, and shows the parent's scores on the same rows.
 */
function scores(tree, parent) {
  const { training, cross_validated, out_of_bag } = tree.scores;
  if (!tree.parent || cross_validated || out_of_bag)
    return headlineScores(tree).map(({ value, label }) => stat(value, label));
  const sameRows = parent && parent.counted_on?.sha256 === tree.counted_on?.sha256;
  const summary = (values) => (training && "cost" in training ? scoresOf(values, WITH_COSTS) : scoresOf(values));
  const before = new Map(summary(sameRows ? parent.scores.training : null).map(({ label, value }) => [label, value]));
  return [
    summary(training).map(({ value, label }) =>
      stat(value, [`training ${label}`, before.has(label) && ` (parent ${before.get(label)})`]),
    ),
    h("span.chip.plain", "not cross-validated"),
  ];
}

export function warnings({ tree, aliases, reload }) {
  const isAliasElsewhere = tree.alias_detail && !aliases.get(tree.id)?.includes(tree.alias);
  const all = isAliasElsewhere ? [{ detail: tree.alias_detail }, ...tree.warnings] : tree.warnings;
  if (!all.length) return null;
  const result = outlet();
  const move = () => result.run(async () => (await moveAlias(tree.alias, tree)) && reload());
  const summary = h("summary", h("strong", counted(all.length, "warning")), h("span", inPageWords(all[0].detail)));
  const wayOut = isAliasElsewhere && h("div.row", button(`Move ${tree.alias} here…`, move), result.element);
  return h("details.warnings", summary, notices(all), wayOut);
}
