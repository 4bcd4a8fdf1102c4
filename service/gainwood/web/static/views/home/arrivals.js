// Files on their way to the service. An upload goes on while the user looks at other pages.

import { datasetAddress, goTo, queryPairs } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import { linkTo } from "../../lib/names.js";
import { outlet, pointOut, problem } from "../../lib/outcomes.js";
import { button, section } from "../../lib/widgets.js";
import { storeFile } from "../table/readings.js";
import { readingForm } from "../upload.js";

const element = h("div.stack.tight.arrivals");

const forget = (selector) => element.querySelectorAll(`:scope > ${selector}`).forEach((each) => each.remove());

/** A line for each file, to put on the first page until `signal` says that it has been left. */
export function arrivals(signal) {
  signal.addEventListener("abort", () => forget(":has(.stored)"));
  return element;
}

/** Stores each file. One that comes alone is opened, with `choices` in its training form. */
export function bring(files, choices = {}) {
  if (!element.isConnected) goTo("#/");
  forget(":not([aria-busy])");
  return Promise.all(files.map((file) => arrive(file, new URLSearchParams(queryPairs(choices)))));
}

async function arrive(file, search) {
  const result = outlet();
  element.append(result.element);

  const store = (reading) =>
    result.run(async () => {
      try {
        return stored(await storeFile(file, reading));
      } catch (error) {
        return refused(error, reading);
      }
    }, `Reading ${file.name}…`);

  function stored(dataset) {
    if (element.isConnected && element.children.length === 1)
      goTo(datasetAddress(dataset.id) + (search.size ? `?${search}` : ""));
    else dispatchEvent(new Event("stored"));
    return h("p.stored", { role: "status" }, "Stored ", linkTo(dataset));
  }

  function refused(error, reading) {
    const message = problem(error);
    const wayOut =
      error.status === 422 && error.option !== "source"
        ? readingForm(reading, store)
        : h(
            "div",
            button("Try again", () => store(reading)),
          );
    const panel = section(`${file.name} was not stored`, null, message, wayOut);
    panel.querySelector("header").append(button("Dismiss", () => result.element.remove(), { class: "quiet" }));
    requestAnimationFrame(() => pointOut(message));
    return panel;
  }

  await store({});
}
