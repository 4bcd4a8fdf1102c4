// What an alias serves and what guards it, and moving or deleting it.

import { aliasAddress } from "../../lib/address.js";
import { deleteAlias, moveAlias } from "../../lib/aliases.js";
import { h } from "../../lib/dom.js";
import { headlineScores, moment } from "../../lib/format.js";
import { linkTo } from "../../lib/names.js";
import { form } from "../../lib/outcomes.js";
import { treePicker } from "../../lib/tree-picker.js";
import { facts, section, stat } from "../../lib/widgets.js";
import { SETTINGS, chips } from "./parts.js";

export async function servingView({ name, alias, tree, isAdmin, refresh }) {
  const picker = await treePicker("The new tree", { beside: tree });
  picker.choice.required = true;
  const move = async () => (await moveAlias(name, picker.picked())) && refresh();
  const remove = async () => (await deleteAlias(name, tree.id)) && refresh();
  const guard = (text, view, setting) => [
    h("a", { href: aliasAddress(name, `/${view}`) }, text),
    h("bdi", SETTINGS[setting](alias[setting])),
  ];
  return [
    h(
      "div.pair.even",
      section("What it serves", null, served(alias, tree)),
      section(
        "What guards it",
        "Rules and the gate refuse a move, even a forced one.",
        facts([
          guard("Its rules", "rules", "rules"),
          guard("Its gate", "gate", "gate"),
          guard("Its record", "decisions", "record"),
        ]),
      ),
    ),
    section(
      "Move it",
      "Its callers get the new tree's answers within a second.",
      form(".stack.tight", move, picker.element, h("div", h("button.primary", "Move the alias…"))),
    ),
    isAdmin
      ? form(".stack", remove, h("div", h("button.danger", "Delete this alias…")))
      : h("small", "Deleting an alias takes an admin key."),
  ];
}

function served({ history, record }, tree) {
  const move = history.find(({ change }) => change === "move");
  const scores = headlineScores(tree).map(({ value, label }) => stat(value, label));
  return [
    scores.length > 0 && h("div.stats", scores),
    facts([
      ["Tree", linkTo(tree)],
      ["Since", move && [moment(move.moved_at), move.by && `, by ${move.by}`]],
      ["Predicts", [h("bdi.name", tree.target), " ", chips(tree.classes ?? [])]],
      ["Cut-off", tree.cutoff !== null && `${tree.cutoff} for “${tree.positive_class}”`],
      ["Callers send", chips([...new Set([...(record ? [record.key] : []), ...tree.required_columns])])],
    ]),
  ];
}
