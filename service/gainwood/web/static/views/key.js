// The dialog that asks for the service's key.

import { Problem, key, send } from "../lib/api.js";
import { showDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { form } from "../lib/outcomes.js";
import { button, field } from "../lib/widgets.js";

const REFUSALS = {
  unauthorized: "The service does not know this key.",
  forbidden: "This key may not work with trees. Enter an admin key or a train key.",
};

let dialog = null;

/** A key replaces the one in use only once the service has accepted it. */
export function askForKey(onchange) {
  if (dialog?.open) return;
  const input = h("input", {
    type: "password",
    autocomplete: "off",
    required: true,
    pattern: " *[!-~][ -~]*",
    title: "A key is plain ASCII.",
  });
  const use = (value) => {
    key.set(value);
    dialog.close();
    onchange();
  };
  const submit = async () => {
    const value = input.value.trim();
    try {
      await send("GET", "trees", { query: { limit: 1 }, headers: { Authorization: `Bearer ${value}` } });
    } catch (error) {
      input.select();
      throw new Problem({ detail: REFUSALS[error.code] ?? error.message });
    }
    if (dialog.open) use(value);
  };
  dialog = showDialog(
    { "aria-label": "The service's key" },
    form(
      ".stack",
      submit,
      h("h2", "The service's key"),
      h(
        "p.muted",
        key.get() ? "This tab has a key." : "A service with keys asks for one.",
        " It is kept until the tab is closed.",
      ),
      field("Admin key or train key", input),
      h(
        "div.row",
        h("button.primary", "Use this key"),
        button("Cancel", () => dialog.close()),
        key.get() && button("Forget the key", () => use(""), { class: "quiet" }),
      ),
    ),
  );
}
