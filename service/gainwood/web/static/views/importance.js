// Which columns the tree leans on.

import { h } from "../lib/dom.js";
import { counted, percent } from "../lib/format.js";
import { longTable, meter, section } from "../lib/widgets.js";

const MOST_UNUSED_NAMED = 100;

export function importanceView({ tree, nodes }) {
  const ranked = Object.entries(nodes.importance).sort((a, b) => b[1] - a[1]);
  const tested = new Set(tree.required_columns);
  const unused = tree.columns.filter(({ name }) => !tested.has(name));
  const line = ([name, share]) => [h("bdi.name", name), percent(share), meter(share / ranked[0][1])];
  return section(
    "Importance",
    `Each column's share of the ${tree.task === "regression" ? "variance" : "entropy"} that the splits remove.`,
    ranked.length
      ? h("div.bars.stack", longTable(["Column", "#Share", ""], ranked, line))
      : h("p", "The tree is a single leaf."),
    unused.length > 0 &&
      h(
        "p",
        h("span.muted", `${counted(unused.length, "column")} that the tree never tests: `),
        unused.slice(0, MOST_UNUSED_NAMED).map(({ name }) => h("span.chip.plain", { title: name }, name)),
      ),
  );
}
