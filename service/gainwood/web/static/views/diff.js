// Where this tree and another decide differently.

import { find, get, treePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { answer, count, counted, percent } from "../lib/format.js";
import { linkTo } from "../lib/names.js";
import { outlet } from "../lib/outcomes.js";
import { absentBox, tableChoice, withColumnAdvice } from "../lib/table-choice.js";
import { treePicker } from "../lib/tree-picker.js";
import { field, nodeLink, notices, numberInput, pagedTable, ruleText, section, stat } from "../lib/widgets.js";

const PAGE_SIZE = 50;
const ANSWERS = { classification: "a class", regression: "a number" };

export async function diffView(context, query) {
  const { tree } = context;
  const result = outlet();
  const wanted = query.get("other") ?? tree.parent;
  // A parent may have been deleted, or be closed to this key. Only a tree that the address names must be there.
  const chosen = wanted && (await find(treePath(wanted)).catch(() => null));
  const onchange = (other) => {
    query.update({ other: other?.id });
    compare();
  };
  const [picker, table] = await Promise.all([
    treePicker("The other tree", { beside: tree, chosen, suit: ({ tree_count }) => !tree_count, onchange }),
    tableChoice(tree, query, "No table: estimate", compare),
  ]);
  const absent = absentBox(query, compare);
  const tolerance = numberInput("tolerance", { min: 0, step: "any", placeholder: "0", value: query.get("tolerance") });
  tolerance.addEventListener("change", () => {
    query.update({ tolerance: tolerance.value });
    compare();
  });

  function compare() {
    const options = {
      dataset: table.chosen(),
      allow_absent: query.get("allow_absent"),
      tolerance: query.get("tolerance"),
    };
    absent.hidden = !options.dataset;
    result.run(async (signal) => {
      const other = picker.picked() ?? (query.has("other") && (await get(treePath(query.get("other")), {}, signal)));
      if (!other) return null;
      if (other.task !== tree.task) return unlikeTasks(tree, other);
      const load = (cursor) =>
        get(treePath(tree.id, `/diff/${other.id}`), { ...options, cursor, limit: PAGE_SIZE }, signal);
      const first = await load().catch((error) => Promise.reject(withColumnAdvice(error)));
      return report(first, load, other, context);
    }, "Comparing…");
  }

  if (chosen) query.update({ other: chosen.id });
  compare();
  const counting = h(
    "div.row.ends.choices",
    field("Count the rows of", table.control),
    tree.task === "regression" && field("Ignore differences up to", tolerance),
    absent,
  );
  const lead = "The regions, among all possible rows, where two trees decide differently.";
  return [section("Diff", lead, picker.element, counting), result.element];
}

function unlikeTasks(tree, other) {
  const predicted = ({ task, target }) => [`${ANSWERS[task]}, `, h("bdi.name", target)];
  const words = ["This tree predicts ", predicted(tree), ", and the other ", predicted(other), "."];
  return section(
    "They cannot be compared",
    null,
    h("p.notice", words, ` Choose a tree that predicts ${ANSWERS[tree.task]}.`),
  );
}

function report(first, load, other, { tree, palette }) {
  const isCounted = first.row_count !== undefined;
  if (!first.region_count && first.complete)
    return section(
      "No difference",
      "The two trees give the same answer to every possible row.",
      notices(first.warnings),
    );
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
    ["The other is ", linkTo(other), "."],
    notices(first.warnings),
    h("div.stats", stat(count(first.region_count), first.region_count === 1 ? "region" : "regions"), changed),
    first.region_count > 0 && h("div.regions.stack", pagedTable(headings, page(first), loadPage)),
  );
}
