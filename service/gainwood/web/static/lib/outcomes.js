// Showing what comes of a request: late replies, double clicks and problems are handled here, once.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { inPageWords } from "./wording.js";

export function problem(error) {
  if (!(error instanceof Problem)) console.error(error);
  return h("p.notice.problem", { role: "alert" }, inPageWords(error.message), error.code && h("small", error.code));
}

export const busy = (text) => h("p.busy", { role: "status" }, text);

/**
 * An area that shows the outcome, or the problem, of the newest work given to `run`. Newer work aborts the `signal`
 * that `work` was given. Until the outcome is there, the old one is dimmed, under the words `waiting` if there are any.
 */
export function outlet() {
  const element = h("div.stack.outlet");
  let latest = null;

  async function run(work, waiting) {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    element.querySelectorAll(":scope > :is(.busy, .problem)").forEach((old) => old.remove());
    if (waiting) element.append(busy(waiting));
    element.ariaBusy = "true";
    const content = await (async () => work(signal))().catch((error) => signal.aborted || problem(error));
    if (signal.aborted) return;
    element.ariaBusy = null;
    fill(element, content);
    element.querySelectorAll(":scope > .problem").forEach(pointOut);
  }

  return { element, run, clear: () => run(() => null) };
}

export function pointOut(message) {
  for (const control of linkOptions(message)) unfold(control);
  message.scrollIntoView({ block: "nearest" });
}

/** Each option that a message names becomes a link to the nearest control of that `name`, in the words of its label. */
export const linkOptions = (message) =>
  [...message.querySelectorAll("[data-option]")].flatMap((option) => {
    const [name, value] = option.dataset.option.split("=");
    const control = nearest(message, `[name="${CSS.escape(name)}"]`);
    const label = control?.ariaLabel ?? control?.labels?.[0]?.querySelector("span")?.textContent;
    if (!label) return [];
    const choice = [...(control.options ?? [])].find((each) => each.value === value)?.text.split(":")[0] ?? value;
    const onclick = () => unfold(control).focus();
    option.replaceWith(h("button.link.inline", { type: "button", onclick }, label, choice && ` “${choice}”`));
    return [control];
  });

function unfold(control) {
  for (let fold = control; (fold = fold.parentElement?.closest("details"));) fold.open = true;
  return control;
}

const nearest = (element, selector) =>
  element && (element.querySelector(selector) ?? nearest(element.parentElement, selector));

/** An action that returns a promise does not start again until that is settled, nor from a double click's second half. */
export function guarded(action) {
  let [isPending, waits] = [false, false];
  return async (event, ...rest) => {
    if (isPending || (waits && event?.detail > 1)) return;
    const outcome = action(event, ...rest);
    isPending = waits = outcome instanceof Promise;
    try {
      await outcome;
    } finally {
      isPending = false;
    }
  };
}

/** A form that cannot be sent twice at once, with what `submit` gives or throws below it. An edit clears a problem. */
export function form(selector, submit, ...children) {
  const result = outlet();
  const send = guarded(() => result.run(() => submit(element.elements, new FormData(element)), "Working…"));
  const onsubmit = (event) => {
    event.preventDefault();
    send();
  };
  const onclick = (event) => event.detail > 1 && event.target.type === "submit" && event.preventDefault();
  const oninput = () => result.element.querySelector(":scope > .problem")?.remove();
  const element = h(`form${selector}`, { onsubmit, onclick, oninput }, children, result.element);
  return element;
}
