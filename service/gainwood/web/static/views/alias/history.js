// Who changed an alias, how and when, and going back to an earlier tree.

import { moveAlias } from "../../lib/aliases.js";
import { aliasPath, find, get, treePath } from "../../lib/api.js";
import { confirmed } from "../../lib/dialog.js";
import { h } from "../../lib/dom.js";
import { moment } from "../../lib/format.js";
import { linkTo, nameOf } from "../../lib/names.js";
import { outlet } from "../../lib/outcomes.js";
import { button, pagedTable, section } from "../../lib/widgets.js";
import { SETTINGS } from "./parts.js";

const PAGE_SIZE = 25;
const CHANGES = { move: "Pointed at ", delete: "Deleted, while it served " };

const treeOrId = (tree, id) => (tree ? linkTo(tree) : h("span.muted", h("code", id), ", which has been deleted"));

export async function historyView({ name, alias, refresh }) {
  const [trees, result] = [new Map(), outlet()];
  const mayRestore = (tree) =>
    confirmed({
      title: `Restore the alias ${name}?`,
      text: `It will serve ${nameOf(tree)}. It comes back without its rules, its gate and its record.`,
      action: "Restore the alias",
    });
  const goBack = (tree) =>
    result.run(async () => (alias || (await mayRestore(tree))) && (await moveAlias(name, tree)) && refresh());
  let isServedMarked = false;

  function action({ change, moved_at }, tree) {
    if (change !== "move" || !tree) return null;
    if (tree.id === alias?.tree) {
      const mark = !isServedMarked && h("span.chip", "serving");
      isServedMarked = true;
      return mark;
    }
    const text = alias ? "Roll back" : "Restore";
    return button(text, () => goBack(tree), { "aria-label": `${text} to ${nameOf(tree)}, of ${moment(moved_at)}` });
  }

  function line(entry) {
    const tree = trees.get(entry.tree);
    const settings = Object.entries(SETTINGS).filter(([setting]) => entry[setting]);
    return [
      h("time", { datetime: entry.moved_at, title: entry.moved_at }, moment(entry.moved_at)),
      entry.by ? h("bdi", entry.by) : h("span.muted", "no key"),
      [
        entry.change in CHANGES &&
          h(
            "p",
            CHANGES[entry.change],
            treeOrId(tree, entry.tree),
            " ",
            entry.forced && h("span.chip.failed", "forced"),
          ),
        settings.map(([setting, words]) => h("p", h("bdi", words(entry[setting])))),
      ],
      action(entry, tree),
    ];
  }

  async function load(cursor) {
    const { items, next } = await get(aliasPath(name, "/history"), { limit: PAGE_SIZE, cursor });
    const unknown = [...new Set(items.map(({ tree }) => tree))].filter((id) => !trees.has(id));
    await Promise.all(unknown.map(async (id) => trees.set(id, await find(treePath(id)))));
    return { rows: items.map(line), next };
  }

  const lead = "Every change, the newest first. Going back is a move like any other: the rules and the gate judge it.";
  const changes = pagedTable(["When", "Who", "What", "Action"], await load(), load);
  return section(
    "History",
    alias ? lead : "Every change, the newest first.",
    result.element,
    h("div.history.stack", changes),
  );
}
