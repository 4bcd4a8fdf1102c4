// A question that must be answered before anything else happens.

import { h } from "./dom.js";

/** Whether the user chose `action`. `text` is anything that `h` takes. Cancel has the focus, so Enter does no harm. */
export function confirmed({ title, text, action, danger = false }) {
  // The second half of a double click may land on a button that the first half has put there.
  const answer = (value) => (event) => event.detail > 1 || dialog.close(value);
  const dialog = h(
    "dialog",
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
  document.body.append(dialog);
  dialog.showModal();
  const closed = new AbortController();
  addEventListener("hashchange", () => dialog.close(), { signal: closed.signal });
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      closed.abort();
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}
