// The trees and the stored tables. The address holds `search`, `tag`, and how many of each are shown.

import { aliasAddress, goTo, treeAddress } from "../../lib/address.js";
import { aliasesByTree, datasetPath, getSome, isUnfinished, mayPass, post, send } from "../../lib/api.js";
import { confirmed } from "../../lib/dialog.js";
import { fill, h } from "../../lib/dom.js";
import { algorithmName, count, describeDataset, moment, percent, scoresOf } from "../../lib/format.js";
import { linkTo, nameOf, originOf, shortId, titleOf } from "../../lib/names.js";
import { outlet } from "../../lib/outcomes.js";
import { button, fileButton, section, table, tableRow } from "../../lib/widgets.js";
import { forgetFile } from "../table/files.js";

const PAGE_SIZE = 20;
const POLL_MILLISECONDS = 1000;
const TREE_HEADINGS = ["Tree", "Aliases", "Algorithm", "#Leaves", "On unseen rows", "On training rows", "Created"];

/** `load()` fetches both lists, which then stay up to date until `stop()`. */
export function lists(query) {
  const [result, stopped] = [outlet(), new AbortController()];
  let [newest, timer] = [null, null];

  const change = (changes) => {
    query.update(changes);
    return load();
  };
  const filter = (changes) => change({ ...changes, trees: null, datasets: null });
  const tagChips = ({ tags }) =>
    tags?.map((tag) => button(tag, () => filter({ tag }), { class: "chip plain", title: `Show all tagged ${tag}` }));
  const trees = treeList(query, change, tagChips);
  const datasets = datasetList(query, change, tagChips);
  const panels = h("div.stack", trees.element, datasets.element);
  const chosenTag = h("span");

  async function refresh(signal) {
    const turn = (newest = {});
    const [someTrees, someDatasets, aliases] = await Promise.all([
      trees.get(signal),
      datasets.get(signal),
      aliasesByTree(),
    ]);
    if (turn !== newest) return;
    trees.show({ ...someTrees, items: someTrees.items.map((tree) => ({ ...tree, aliases: aliases.get(tree.id) })) });
    datasets.show(someDatasets);
    datasets.element.hidden = !someDatasets.items.length && !isFiltered(query);
    if (someTrees.items.some(isUnfinished)) refreshSoon(POLL_MILLISECONDS);
  }

  /** Nobody has asked for this, so nothing is dimmed, and a failure only leads to another try. */
  function refreshSoon(delay) {
    clearTimeout(timer);
    const attempt = () => {
      if (stopped.signal.aborted || result.element.ariaBusy) return;
      refresh(stopped.signal).catch((error) => mayPass(error) && refreshSoon(POLL_MILLISECONDS));
    };
    timer = setTimeout(attempt, delay);
  }

  function load() {
    const tag = query.get("tag");
    fill(chosenTag, tag && button(`Tagged ${tag} ✕`, () => filter({ tag: null }), { title: "Show all again" }));
    return result.run((signal) => refresh(signal).then(() => panels));
  }

  addEventListener("stored", load, { signal: stopped.signal });
  addEventListener("focus", () => refreshSoon(0), { signal: stopped.signal });
  const search = h("input", {
    type: "search",
    name: "search",
    value: query.get("search"),
    "aria-label": "Search",
    placeholder: "Search by name, tag, target, alias or id",
    oninput: () => filter({ search: search.value }),
  });
  const element = h("div.stack", h("search.row", search, chosenTag), result.element);
  return { element, load, stop: () => stopped.abort() };
}

const isFiltered = (query) => query.has("search") || query.has("tag");

/** The newest items at `path`. A row that has not changed stays in place, and so keeps the focus. */
function list(path, { query, change, headings, toCells }) {
  const [grid, none] = [table(headings, []), h("p.muted")];
  const shown = () => Math.max(parseInt(query.get(path)) || 0, PAGE_SIZE);
  const more = h(
    "div",
    button("Show more", () => change({ [path]: shown() + PAGE_SIZE })),
  );
  let rows = new Map();
  return {
    element: h(`div.stack.list.${path}`, grid, none, more),
    get: (signal) => getSome(path, { search: query.get("search")?.trim(), tag: query.get("tag") }, shown(), signal),
    show({ items, next }) {
      const rowOf = (item, state = JSON.stringify(item)) => [
        state,
        rows.get(state) ?? tableRow(headings, toCells(item)),
      ];
      rows = new Map(items.map((item) => rowOf(item)));
      fill(grid.querySelector("tbody"), [...rows.values()]);
      none.textContent = isFiltered(query) ? "None matches." : "There are none yet.";
      [grid.hidden, none.hidden, more.hidden] = [!rows.size, rows.size > 0, !next];
    },
  };
}

const nameCell = (item, facts, tags) => [
  h("span.name", linkTo(item, titleOf(item))),
  " ",
  tags,
  h("small", [...facts, shortId(item.id)].filter(Boolean).join(" · ")),
];

const scoreLines = (scores) =>
  scoresOf(scores).map(({ value, label }) => h("div.score", value, " ", h("small", label)));

function treeList(query, change, tagChips) {
  const status = ({ status, progress }) =>
    h("span.chip", { class: status }, status, status === "training" && ` ${percent(progress, 0)}`);
  const unseen = ({ cross_validated, out_of_bag }) => scoreLines(cross_validated ?? out_of_bag);
  const toCells = (tree) => [
    nameCell(tree, [tree.name && `predicts ${tree.target}`, originOf(tree)], tagChips(tree)),
    tree.aliases?.map((name) => h("a.chip", { href: aliasAddress(name) }, name)),
    [algorithmName(tree.algorithm), tree.parent && h("small", `made from ${shortId(tree.parent)}`)],
    tree.leaf_count && count(tree.leaf_count),
    tree.status !== "ready"
      ? status(tree)
      : unseen(tree.scores).length
        ? unseen(tree.scores)
        : h("small", "not measured"),
    [scoreLines(tree.scores.training), tree.counted_on && h("small", `on ${tree.counted_on.name ?? "another table"}`)],
    h("time", moment(tree.created_at)),
  ];
  const trees = list("trees", { query, change, headings: TREE_HEADINGS, toCells });
  const result = outlet();
  const importTree = (file) =>
    result.run(async () => {
      const { id } = await post("trees/import", { file });
      if (element.isConnected) goTo(treeAddress(id));
    }, "Importing…");
  const element = section("Trees", null, result.element, trees.element);
  element.querySelector("header").append(fileButton("Import JSON or PMML", importTree));
  return { ...trees, element };
}

function datasetList(query, change, tagChips) {
  const result = outlet();
  const remove = async (dataset) => {
    const text = `${nameOf(dataset)} will be gone for good. Its trees keep working.`;
    if (!(await confirmed({ title: "Delete this table?", text, action: "Delete", danger: true }))) return;
    await result.run(async () => {
      await send("DELETE", datasetPath(dataset.id));
      await Promise.all([forgetFile(dataset.id), change({})]);
    });
  };
  const toCells = (dataset) => [
    nameCell(dataset, [describeDataset(dataset)], tagChips(dataset)),
    h("time", moment(dataset.created_at)),
    button("Delete", () => remove(dataset), { class: "quiet", "aria-label": `Delete ${nameOf(dataset)}` }),
  ];
  const datasets = list("datasets", { query, change, headings: ["Table", "Stored", "#"], toCells });
  const element = section("Stored tables", "Open one to grow another tree from it.", result.element, datasets.element);
  return { ...datasets, element };
}
