// The first page: a way to bring a table, and what the service holds already.

import { aliasesByTree, get, post, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { algorithmName, count, describeDataset, headlineScores, moment } from "../lib/format.js";
import { button, fileButton, goTo, outlet, pagedTable, section, treeAddress } from "../lib/widgets.js";
import { upload } from "./upload.js";

const PAGE_SIZE = 20;
const EXAMPLES = [
  { file: "loan.csv", title: "Loan applications", about: "15 rows that textbooks work by hand" },
  {
    file: "buys_computer.csv",
    title: "Who buys a computer",
    about: "1,024 customers in weighted rows",
    options: { weight: "計數" },
  },
];

export async function homePage(_, { reload }) {
  const [trees, datasets] = await Promise.all([treeList(), datasetList(reload)]);
  return { element: h("div.page.stack.roomy", welcome(), trees, datasets) };
}

function welcome() {
  const result = outlet();
  const start = (file, options) => result.run(() => upload({ file, options }), `Reading ${file.name}…`);
  const startExample = ({ file, options }) =>
    result.run(async () => {
      const bytes = await (await send("GET", `static/examples/${file}`)).blob();
      return upload({ file: new File([bytes], file), options });
    }, `Reading ${file}…`);
  const hover = (isOver) => () => zone.classList.toggle("over", isOver);
  const ondrop = ({ dataTransfer }) => {
    zone.classList.remove("over");
    if (dataTransfer.files.length) start(dataTransfer.files[0]);
  };
  const zone = h(
    "div.dropzone",
    h("strong", "Drop a table here"),
    h("span.muted", "CSV, Excel, ods, JSON, Parquet, Arrow, ARFF, SPSS, Stata or SAS, also zipped"),
    fileButton("Choose a file", start, { class: "primary" }),
  );
  const examples = EXAMPLES.map((example) =>
    button([h("strong", example.title), h("span.muted", example.about)], () => startExample(example), {
      class: "example",
    }),
  );
  return h(
    "section.stack",
    { ondragover: hover(true), ondragleave: hover(false), ondrop },
    h(
      "header.welcome",
      h("h1", "Decision trees you can answer for"),
      h("p.muted", "Grow a tree from a table, see why it splits where it does, and explain each decision."),
    ),
    h("div.ways-in", zone, h("div.examples", h("span.eyebrow", "Or try an example"), examples)),
    result.element,
  );
}

async function listOf(path, headings, toRow) {
  const load = async (cursor) => {
    const { items, next } = await get(path, { limit: PAGE_SIZE, cursor });
    return { rows: await Promise.all(items.map(toRow)), next };
  };
  const first = await load();
  return first.rows.length ? pagedTable(headings, first, load) : null;
}

async function treeList() {
  const aliases = await aliasesByTree();
  const list = await listOf("trees", ["Predicts", "Aliases", "Algorithm", "#Leaves", "Score", "Created"], (tree) => {
    const scores = headlineScores(tree).map(({ value, label }) => h("div", value, " ", h("small", label)));
    return [
      [h("a.name", { href: treeAddress(tree.id) }, tree.target), h("small.id", tree.id)],
      (aliases.get(tree.id) ?? []).map((name) => h("a.chip", { href: treeAddress(name) }, name)),
      algorithmName(tree.algorithm) + (tree.parent ? ", pruned or edited" : ""),
      tree.leaf_count && count(tree.leaf_count),
      scores.length ? scores : h("span.chip", { class: tree.status }, tree.status),
      h("time", moment(tree.created_at)),
    ];
  });
  const result = outlet();
  const importTree = (file) =>
    result.run(async () => goTo(treeAddress((await post("trees/import", { file })).id)), "Importing…");
  const panel = section("Trees", list ? null : "There are none yet.", result.element, list);
  panel.querySelector("header").append(fileButton("Import a JSON export", importTree));
  return panel;
}

async function datasetList(reload) {
  const result = outlet();
  const remove = ({ id }) => {
    if (!confirm(`Delete the table ${id}? Its trees keep working.`)) return;
    result.run(() => send("DELETE", `datasets/${id}`).then(reload));
  };
  const list = await listOf("datasets", ["Table", "Stored", "#"], (dataset) => [
    [h("a.name", { href: `#/datasets/${dataset.id}` }, describeDataset(dataset)), h("small.id", dataset.id)],
    h("time", moment(dataset.created_at)),
    button("Delete", () => remove(dataset), { class: "quiet" }),
  ]);
  return list && section("Stored tables", "Open one to grow another tree from it.", result.element, list);
}
