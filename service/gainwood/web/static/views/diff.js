// Where this tree and another decide differently.

import { get, treePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { algorithmName, answer, count, counted, moment, percent } from "../lib/format.js";
import {
  datasetSelect,
  field,
  nodeLink,
  notices,
  outlet,
  pagedTable,
  ruleText,
  section,
  select,
  stat,
} from "../lib/widgets.js";

const PAGE_SIZE = 50;

export async function diffView(context) {
  const { tree, aliases } = context;
  const result = outlet();
  const { items } = await get("trees", { limit: 1000 });
  const others = items.filter(
    ({ id, status, task, tree_count }) => id !== tree.id && status === "ready" && task === tree.task && !tree_count,
  );
  if (!others.length)
    return section("Diff", `There is no other ${tree.task} tree to compare with. Grow or prune one first.`);
  others.sort((a, b) => (b.target === tree.target) - (a.target === tree.target));
  const describe = ({ id, target, algorithm, leaf_count, created_at }) => [
    id,
    `${aliases.get(id)?.join(", ") ?? target}: ${algorithmName(algorithm)}, ${counted(leaf_count, "leaf", "leaves")}, ${moment(created_at)}`,
  ];
  const compare = () => {
    const [path, dataset] = [treePath(tree.id, `/diff/${other.value}`), stored.value];
    const load = (cursor) => get(path, { dataset, cursor, limit: PAGE_SIZE });
    result.run(async () => other.value && report(await load(), load, context), "Comparing…");
  };
  const other = select({ onchange: compare }, [["", "Choose…"], ...others.map(describe)], tree.parent);
  const stored = await datasetSelect(tree, "No table: estimate", compare);
  compare();
  const choices = h("div.row.ends", field("The other tree", other), field("Count the rows of", stored));
  return [
    section("Diff", "The regions, among all possible rows, where two trees decide differently.", choices),
    result.element,
  ];
}

function report(first, load, { tree, palette }) {
  const isCounted = first.row_count !== undefined;
  if (!first.region_count && first.complete)
    return section("No difference", "The two trees agree on every possible row.");
  const tag = (value) => (tree.classes?.includes(value) === false ? answer(tree, value) : palette.tag(value));
  const page = ({ regions, next }) => ({
    next,
    rows: regions.map(({ rule, conditions, before, after, node_ids, share, changed_rows }) => [
      ruleText(
        rule,
        conditions.map(({ column }) => column),
      ),
      nodeLink(first.tree, node_ids[0], tag(before)),
      nodeLink(first.other, node_ids[1], tag(after)),
      isCounted ? count(changed_rows) : percent(share, 2),
    ]),
  });
  const loadPage = async (cursor) => page(await load(cursor));
  const changed =
    isCounted &&
    stat(
      count(first.changed_rows),
      `of ${counted(first.row_count, "row")} change: ${percent(first.changed_rows / first.row_count)}`,
    );
  const headings = ["Region", "This tree", "The other", isCounted ? "#Rows" : "#Estimated share"];
  return section(
    "Where they differ",
    null,
    h("div.stats", stat(count(first.region_count), first.region_count === 1 ? "region" : "regions"), changed),
    notices(first.warnings),
    h("div.regions.stack", pagedTable(headings, page(first), loadPage)),
  );
}
