// A tree that is not ready: its progress, or why it failed.

import { formAddress, goTo } from "../lib/address.js";
import { Problem, send, treePath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { nameOf, titleOf } from "../lib/names.js";
import { outlet, problem } from "../lib/outcomes.js";
import { button, section } from "../lib/widgets.js";
import { labelOf } from "../lib/wording.js";

const ABOUT_LIMITS = ["tree_too_large", "not_enough_memory"]; // These name options without backticks.

/** `update(null)` says that the service does not answer. */
export function progressPage(tree) {
  const [bar, words, result] = [h("progress", { "aria-label": "Training" }), h("div", { role: "status" }), outlet()];
  const remove = button("Stop", () => result.run(() => send("DELETE", treePath(tree.id)).then(() => goTo("#/"))));
  const back = tree.dataset && h("a", { href: formAddress(tree) }, "Back to the table");

  function update(now) {
    if (!now) return fill(words, "The service does not answer. The training will go on when it is back.");
    const { status, progress, error } = now;
    Object.assign(bar, { value: progress, hidden: Boolean(error) });
    remove.textContent = error ? "Delete" : "Stop";
    const doing = status === "queued" ? "Waiting for a worker" : `Training: ${percent(progress, 0)}`;
    fill(words, error ? problem(inFormWords(error)) : doing);
  }

  update(tree);
  const title = `A ${tree.algorithm === "forest" ? "forest" : "tree"} for ${tree.target}`;
  const panel = section(title, nameOf(tree), bar, words, h("div.row", remove, back), result.element);
  return { element: h("div.page.slim", panel), title: titleOf(tree), update };
}

function inFormWords(error) {
  const named = (word) => (ABOUT_LIMITS.includes(error.code) && labelOf(word)) || word;
  return new Problem({ ...error, detail: error.detail.replace(/\w+_\w+/g, named) });
}
