// Going to a node by its number or by the words of its condition. The service searches, since it has all nodes.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { outlet } from "../lib/outcomes.js";
import { pause } from "../lib/pause.js";
import { button } from "../lib/widgets.js";
import { NODE_ID } from "./nodes.js";

export function nodeSearch({ nodes, palette }, goTo, isNarrow) {
  const results = outlet();
  let searched;

  const hit = (id, ...content) => {
    const choose = () => {
      results.clear();
      goTo(id);
    };
    return h("li", button(content, choose, { class: "hit" }));
  };
  const match = ({ id, split, condition, count, prediction }) =>
    hit(
      id,
      h("bdi.name", condition),
      h("small", h("span", `${split ? "Node" : "Leaf"} ${id} · ${counted(count, "row")}`), palette.tag(prediction)),
    );

  async function list(text, signal, earlier = [], cursor = null) {
    const page = await nodes.search(text, cursor, signal);
    const found = [...earlier, ...page.nodes];
    const hits = [...(NODE_ID.test(text) ? [hit(Number(text), `Go to node ${text}`)] : []), ...found.map(match)];
    const more = async () => {
      input.focus();
      await results.run((later) => list(text, later, found, page.next));
      stops()[hits.length + 1]?.focus();
    };
    if (!hits.length) return h("p.muted", { role: "status" }, "No condition has all of these words.");
    return h(
      "ul",
      { "aria-label": "Nodes found" },
      hits,
      page.next && h("li", button("Show more", more, { class: "hit more" })),
    );
  }

  function search() {
    const text = input.value.trim();
    searched = /[^\s=,{}]/.test(text)
      ? results.run((signal) => pause(signal).then(() => list(text, signal)))
      : results.clear();
  }

  const stops = () => [input, ...results.element.querySelectorAll("button")];

  async function onsubmit(event) {
    event.preventDefault();
    const text = input.value.trim();
    if (NODE_ID.test(text)) return results.clear().then(() => goTo(Number(text)));
    if (!results.element.childElementCount && !results.element.ariaBusy) search();
    const awaited = searched;
    await awaited;
    if (awaited === searched && !results.element.ariaBusy) stops()[1]?.click();
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step && event.key !== "Escape") return;
    event.preventDefault();
    (step ? stops()[stops().indexOf(event.target) + step] : input)?.focus();
    if (!step) results.clear();
  }

  const input = h("input", {
    type: "search",
    autocomplete: "off",
    maxlength: 200,
    placeholder: isNarrow ? "Find" : "Find a condition or node",
    "aria-label": "Find a condition or node",
    oninput: search,
  });
  const onfocusin = ({ relatedTarget }) => element.contains(relatedTarget) || search();
  const onfocusout = ({ relatedTarget }) => element.contains(relatedTarget) || results.clear();
  const element = h(
    "form.search",
    { role: "search", onsubmit, onkeydown, onfocusin, onfocusout },
    input,
    results.element,
  );
  // Safari gives a clicked button no focus, so the list would close before the click.
  results.element.addEventListener("mousedown", (event) => event.preventDefault());
  return { element, focus: () => input.focus() };
}
