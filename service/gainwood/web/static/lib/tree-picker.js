// A choice among the stored trees, with a search that narrows it.

import { aliasesByTree, get } from "./api.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";
import { nameOf } from "./names.js";
import { outlet } from "./outcomes.js";
import { pause } from "./pause.js";
import { field } from "./widgets.js";

const MOST_LISTED = 100;

/**
 * Offers the ready trees that `suit`, but not `beside`. Those with its target come first. `chosen` is a tree, and
 * stays on offer whatever the search. `picked()` gives the tree that is chosen now.
 */
export async function treePicker(label, { beside, chosen, suit = () => true, onchange }) {
  const [aliases, found] = [await aliasesByTree(), outlet()];
  let trees = [];
  const picked = () => trees.find(({ id }) => id === choice.value);
  const choice = h("select", { onchange: () => onchange?.((chosen = picked())), oninput: () => (chosen = picked()) });

  function offer(matches) {
    trees = [...(chosen && !matches.some(({ id }) => id === chosen.id) ? [chosen] : []), ...matches];
    const option = (tree) =>
      h("option", { value: tree.id }, aliases.has(tree.id) && `${aliases.get(tree.id).join(", ")}: `, nameOf(tree));
    const isAlike = ({ target, task }) => target === beside?.target && task === beside.task;
    const group = (title, members) => members.length > 0 && h("optgroup", { label: title }, members.map(option));
    const others = trees.filter((tree) => !isAlike(tree));
    fill(
      choice,
      h("option", { value: "" }, "Choose…"),
      group("The same target", trees.filter(isAlike)),
      group("Other targets", others),
    );
    choice.value = chosen?.id ?? "";
  }

  const find = (typing) =>
    found.run(async (signal) => {
      if (typing) await pause(signal);
      const { items, next } = await get("trees", { search: search.value.trim(), limit: MOST_LISTED }, signal);
      signal.throwIfAborted();
      const matches = items.filter((tree) => tree.status === "ready" && tree.id !== beside?.id && suit(tree));
      offer(matches);
      const more = next ? ` of the newest ${MOST_LISTED}. Search to find others` : "";
      return h("small", `${counted(matches.length, "tree")} to choose from${more}.`);
    });
  const onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    choice.focus();
  };
  const search = h("input", {
    type: "search",
    maxlength: 200,
    placeholder: "name, tag, alias or table",
    oninput: find,
    onkeydown,
  });

  await find();
  const status = h("div", { role: "status" }, found.element);
  return { element: h("div.picker", field("Search trees", search), field(label, choice), status), picked, choice };
}
