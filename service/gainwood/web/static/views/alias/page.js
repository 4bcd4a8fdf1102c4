// An alias's page. Others may change an alias at any time, so each view reads it anew.

import { aliasAddress } from "../../lib/address.js";
import { aliasPath, find, get, send, treePath } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { linkTo } from "../../lib/names.js";
import { outlet } from "../../lib/outcomes.js";
import { facts, section } from "../../lib/widgets.js";
import { driftView } from "../drift.js";
import { decisionsView } from "./decisions.js";
import { gateView } from "./gate.js";
import { historyView } from "./history.js";
import { chips } from "./parts.js";
import { rulesView } from "./rules.js";
import { servingView } from "./serving.js";

const VIEWS = new Map([
  ["serving", ["Serving", servingView]],
  ["history", ["History", historyView]],
  ["rules", ["Rules", rulesView]],
  ["gate", ["Gate", gateView]],
  ["decisions", ["Decisions", decisionsView]],
  ["drift", ["Drift", driftView]],
]);
const ONCE_DELETED = ["history", "decisions"];

export async function aliasPage(name, { signal }) {
  let role;
  try {
    role = (await send("GET", aliasPath(name, "/history"), { query: { limit: 1 }, signal })).headers.get(
      "Gainwood-Role",
    );
  } catch (error) {
    if (error.code !== "forbidden") throw error;
    return callersPage(
      name,
      await get(`v2/models/${encodeURIComponent(name)}`, {}, signal).catch(() => Promise.reject(error)),
    );
  }
  const [state, content] = [h("p.muted"), outlet()];
  const links = new Map(
    [...VIEWS].map(([view, [text]]) => [view, h("a", { href: aliasAddress(name, `/${view}`) }, text)]),
  );
  const page = h("div.page", { tabindex: -1 }, content.element);
  let shown;

  function show(wanted, query) {
    shown = { wanted, query };
    return content.run(async (latest) => {
      const alias = await find(aliasPath(name), latest);
      const tree = alias && (await get(treePath(alias.tree), {}, latest));
      latest.throwIfAborted();
      const offered = alias ? [...VIEWS.keys()] : ONCE_DELETED;
      const view = offered.includes(wanted) ? wanted : offered[0];
      for (const [each, link] of links)
        Object.assign(link, { hidden: !offered.includes(each), ariaCurrent: each === view ? "page" : null });
      fill(state, alias ? ["Serves ", linkTo(tree)] : "This alias has been deleted.");
      const refresh = () => shown.wanted === wanted && showAgain();
      return VIEWS.get(view)[1]({ name, alias, tree, isAdmin: role === "admin", refresh }, query);
    }, "Loading…");
  }

  async function showAgain() {
    if (signal.aborted) return;
    page.focus({ preventScroll: true }); // The control that had the focus is about to go.
    await show(shown.wanted, shown.query);
  }

  const navigation = h("nav.tabs", { "aria-label": "Views" }, [...links.values()]);
  const element = h("div.alias-page", h("header.alias-heading", title(name, state), navigation), page);
  return { element, title: name, show };
}

const title = (name, state) => h("div.alias-title", h("h1", h("span.eyebrow", "Alias"), " ", h("bdi", name)), state);

/** All that a key that only predicts may know, which the inference protocol tells. */
function callersPage(name, { parameters }) {
  const panel = section(
    "What it serves",
    "This key may only predict. A train or admin key also shows the alias's history, rules, gate, decisions and drift.",
    facts([
      ["Tree", h("code", parameters.tree)],
      ["Callers send", chips(JSON.parse(parameters.required_columns))],
      ["Answers", parameters.classes ? chips(JSON.parse(parameters.classes)) : "A number"],
    ]),
  );
  return { element: h("div.page.stack", title(name), panel), title: name };
}
