// Sending an edit, and following it until its tree is ready or it is refused.

import { Problem, get, isUnfinished, post, send, treePath, untilEnded } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { percent } from "../../lib/format.js";
import { nameAfter } from "../../lib/names.js";
import { busy, problem } from "../../lib/outcomes.js";
import { pause } from "../../lib/pause.js";
import { button, datasetSelect } from "../../lib/widgets.js";

const WORDS = { split: "the test", threshold: "a threshold", groups: "groups", prediction: "the decision" };

/**
 * `onpending(id)` reports the tree that is being grown, or null, and `onready(tree)` the finished one.
 * `element` tells of the edit in hand. There is only one at a time, so a double click makes one tree.
 */
export function editor({ tree, signal }, { onpending, onready }) {
  const element = h("div.edit-status.stack.tight", { "aria-live": "polite" });

  async function attempt(work, edit) {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(element, busy("Editing…"));
    try {
      const made = await finished(await work());
      onpending(null);
      fill(element, made && onready(made));
    } catch (error) {
      if (signal.aborted) return;
      onpending(null);
      const lacksRows = edit && (error.option === "dataset" || edit.dataset);
      fill(element, await (lacksRows ? picker(edit, error).catch(problem) : refusal(error)), dismiss());
    }
    element.ariaBusy = null;
  }

  function apply(edit) {
    const json = { ...edit, name: nameAfter(tree, "edited") };
    return attempt(() => post(treePath(tree.id, "/edit"), { json, query: { wait: 0 }, signal }), edit);
  }

  /** Takes up an edit that was queued before a reload. */
  const resume = (id) => attempt(() => get(treePath(id), {}, signal));

  /** Null if it is cancelled, or is no edit of this tree. */
  async function finished(made) {
    if (made.parent !== tree.id) return null;
    const [path, words, cancelled] = [treePath(made.id), busy(), new AbortController()];
    const tell = (now) => {
      if (!now) fill(words, "The service does not answer. The edit will go on when it is back.");
      else if (now.status === "queued") fill(words, "Waiting for a worker…");
      else if (now.status === "training") fill(words, `Growing: ${percent(now.progress, 0)}`);
    };
    if (isUnfinished(made)) {
      const cancel = button("Cancel", () => cancelled.abort());
      onpending(made.id);
      tell(made);
      fill(element, h("div.row.apart", words, cancel));
    }
    try {
      made = await untilEnded(made, AbortSignal.any([signal, cancelled.signal]), tell);
    } catch (error) {
      if (!cancelled.signal.aborted) throw error;
      return send("DELETE", path).then(() => null);
    }
    if (made.status === "ready") return made;
    await send("DELETE", path).catch(() => null); // A refused edit would otherwise stay in the list of trees.
    throw new Problem(made.error);
  }

  async function picker(edit, error) {
    const choice = await datasetSelect(tree, "Choose a table", null, edit.dataset);
    const onsubmit = (event) => {
      event.preventDefault();
      apply({ ...edit, dataset: choice.value });
    };
    const lack = tree.dataset ? "The tree's table has been deleted" : "The tree has no stored table";
    choice.required = true;
    return [
      edit.dataset ? refusal(error) : h("p", h("strong", `${lack}, and this edit needs rows.`)),
      choice.length > 1 &&
        h(
          "form.stack.tight",
          { onsubmit },
          h("label.field", h("span", "Table to grow from"), choice),
          h("small", "If it is not the training table, all of the tree's counts are taken from it."),
          h("button.primary", "Edit with this table"),
        ),
      h("small", "Store a table on the ", h("a", { href: "#/" }, "first page"), " to have it offered here."),
    ];
  }

  const dismiss = () => button("Dismiss", () => fill(element), { class: "link more" });

  return { element, apply, resume, clear: () => element.ariaBusy || fill(element) };
}

/** The service's reason, in the words of the form. */
function refusal(error) {
  if (!(error instanceof Problem)) return problem(error);
  const reworded = error.message
    .replace(", or null if it is unknown", "")
    .replace(/`(\w+)`/g, (option, name) => WORDS[name] ?? option);
  const detail = {
    absent_column: `This table lacks the column “${error.column}”, which the tree needs. Choose another.`,
    forbidden: `${error.message} The button Key, at the top, takes another.`,
  }[error.code];
  return problem(new Problem({ ...error, detail: detail ?? reworded[0].toUpperCase() + reworded.slice(1) }));
}
