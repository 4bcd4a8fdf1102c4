// Questions that must be answered before anything else happens.

import { h } from "./dom.js";

/** A modal dialog, which goes when it is closed or the address changes. */
export function showDialog(attributes, ...children) {
  const dialog = h("dialog", attributes, children);
  const closed = new AbortController();
  addEventListener("hashchange", () => dialog.close(), { signal: closed.signal });
  dialog.addEventListener("close", () => {
    closed.abort();
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Whether the user chose `action`. `text` is anything that `h` takes. Cancel has the focus, so Enter does no harm. */
export function confirmed({ title, text, action, danger = false }) {
  // The second half of a double click may land on a button that the first half has put there.
  const answer = (value) => (event) => event.detail > 1 || dialog.close(value);
  const dialog = showDialog(
    { role: "alertdialog", "aria-label": title },
    h(
      "div.stack",
      h("h2", title),
      h("div.stack.tight", typeof text === "string" ? h("p", text) : text),
      h(
        "div.row",
        h("button", { class: danger ? "danger" : "primary", onclick: answer("yes") }, action),
        h("button", { autofocus: true, onclick: answer("") }, "Cancel"),
      ),
    ),
  );
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")));
}
