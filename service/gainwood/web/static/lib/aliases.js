// Changing an alias. Each change names the version that the user was shown, so that nobody else's is undone unasked.

import { Query, aliasAddress, goTo } from "./address.js";
import { Problem, aliasPath, find, send, treePath } from "./api.js";
import { confirmed } from "./dialog.js";
import { h } from "./dom.js";
import { moment } from "./format.js";
import { nameOf } from "./names.js";
import { differences, findings, gateScores } from "./refusals.js";

/** For the `pattern` of a field that takes an alias's name. */
export const ALIAS_PATTERN = String.raw`\s*[\p{L}\p{N}_][\p{L}\p{N}_.\-]{0,99}\s*`;

/** Calls `act(headers)` once the user agrees that `what` replaces the alias's tree. Null if the user declines. */
export const claimAlias = (name, what, act) =>
  withConsent(name, async (alias) => alias && moveQuestion(alias, what), act);

/** Creates the alias or moves it. True if it then points at the tree. */
export async function moveAlias(name, tree) {
  const question = async (alias) => alias && alias.tree !== tree.id && moveQuestion(alias, nameOf(tree));
  const move = async (headers, alias, ask) => {
    if (alias?.tree === tree.id) return true;
    const put = (force) => send("PUT", aliasPath(name), { json: { tree: tree.id, force }, headers });
    try {
      return await put(false);
    } catch (error) {
      if (error.code === "incompatible_tree") return (await ask(forceQuestion(name, error))) && put(true);
      if (!Object.hasOwn(GUARDS, error.code)) throw error;
      const { view, title, text } = GUARDS[error.code];
      if (await ask({ title: title(name), text: text(error, tree), action: `See the ${view}` }))
        goTo(aliasAddress(name, `/${view}`));
      return false;
    }
  };
  return Boolean(await withConsent(name, question, move));
}

/** `shown` is the id of the tree that the page shows it at. True if the alias is then gone. */
export async function deleteAlias(name, shown) {
  const question = async (alias) =>
    alias && {
      title: `Delete the alias ${name}?`,
      text: [
        alias.tree !== shown && h("p.notice", "It has moved to another tree since this page showed it."),
        await servedBy(alias),
        h("p", "Its callers will get errors. Its history, its recorded decisions and its trees stay."),
      ],
      action: "Delete the alias",
      danger: true,
    };
  const remove = (headers, alias) => !alias || send("DELETE", aliasPath(name), { headers });
  return Boolean(await withConsent(name, question, remove));
}

/** Sets what `change(alias)` gives. `question(alias)` may give something to ask first. True if it was set. */
export async function configureAlias(name, change, question = () => null) {
  const put = (headers, alias) => {
    if (!alias) throw new Problem({ detail: `Somebody has deleted the alias ${name}. Its History says who.` });
    return send("PUT", aliasPath(name), { json: change(alias), headers });
  };
  return Boolean(await withConsent(name, async (alias) => alias && question(alias), put));
}

/** Reads the alias, asks, and acts on just that version. If the alias changes in between, it all starts again. */
async function withConsent(name, question, act) {
  const { path } = new Query();
  const ask = async (asked) => new Query().path === path && confirmed(asked);
  for (let isAgain = false; ; isAgain = true) {
    const alias = await find(aliasPath(name));
    const asked = await question(alias);
    const again = isAgain && h("p.notice", "Somebody has just changed this alias, so nothing was done yet.");
    if (asked && !(await ask({ ...asked, text: [again, asked.text] }))) return null;
    try {
      return await act(alias ? { "If-Match": `"${alias.version}"` } : { "If-None-Match": "*" }, alias, ask);
    } catch (error) {
      if (error.code !== "precondition_failed") throw error;
    }
  }
}

async function moveQuestion(alias, what) {
  return {
    title: `Move the alias ${alias.name}?`,
    text: [await servedBy(alias), h("p", "Its callers will get the answers of ", h("strong", h("bdi", what)), ".")],
    action: "Move the alias",
  };
}

async function servedBy({ tree: id, history }) {
  const tree = await find(treePath(id));
  const move = history.find(({ change }) => change === "move");
  const since = move && `, since ${moment(move.moved_at)}${move.by ? `, when ${move.by} moved it` : ""}`;
  return h("p", "It serves ", h("strong", h("bdi", tree ? nameOf(tree) : id)), since, ".");
}

const forceQuestion = (name, error) => ({
  title: `This could break the callers of ${name}`,
  text: [differences(error), h("p", "The alias has not moved. Force it only if its callers are ready for this.")],
  action: "Force the move",
  danger: true,
});

const NO_FORCING = "The alias has not moved, and this cannot be forced.";

/** The refusals that `force` does not lift, each with the view of the alias's page that has the setting. */
const GUARDS = {
  unproved_rule: {
    view: "rules",
    title: (name) => `The rules of ${name} refuse this tree`,
    text: (error, tree) => [findings(error.results, tree), h("p", NO_FORCING)],
  },
  gate_failed: {
    view: "gate",
    title: (name) => `The gate of ${name} refuses this tree`,
    text: (error) => [gateScores(error), h("p", NO_FORCING)],
  },
};
