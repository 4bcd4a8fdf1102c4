// The router, and the controls that every page shares.

import { Query } from "./lib/address.js";
import { h } from "./lib/dom.js";
import { problem } from "./lib/outcomes.js";
import { button } from "./lib/widgets.js";
import { aliasPage } from "./views/alias/page.js";
import { bring } from "./views/home/arrivals.js";
import { homePage } from "./views/home/page.js";
import { askForKey } from "./views/key.js";
import { datasetPage } from "./views/table/page.js";
import { treePage } from "./views/tree.js";

const PAGES = new Map([
  ["trees", treePage],
  ["datasets", datasetPage],
  ["aliases", aliasPage],
]);
const main = document.querySelector("main");
const themeButton = document.querySelector("#theme-button");
const scrolls = new Map(); // By history entry.
let [current, entry] = [null, null];

/**
 * An address is `#/kind/name/view?query`. A page gives its `element`, its `title`, and `show(view, query, isReturn)`
 * if it has views or a query. `isReturn` says that Back or Forward led here.
 */
async function route() {
  const query = new Query();
  const [, kind, name, view] = query.path.split("/");
  scrolls.set(entry, scrollY);
  if (!history.state) history.replaceState({ entry: Math.random() }, "");
  const isReturn = history.state.entry !== entry && scrolls.has(history.state.entry);
  const turn = (entry = history.state.entry);
  const address = pageOf(query);
  if (current?.address !== address) {
    current?.leaving.abort();
    const leaving = new AbortController();
    current = { address, leaving, page: open((name && PAGES.get(kind)) || homePage, name, leaving.signal) };
  }
  const page = await current.page;
  if (turn === entry) await page?.show?.(view, query, isReturn);
  if (turn === entry && isReturn) scrollTo(0, scrolls.get(entry));
}

const pageOf = ({ path }) => path.split("/", 3).join("/");

async function open(makePage, name, signal) {
  const present = ({ element, title }) => {
    if (signal.aborted) return;
    document.title = title ? `${title} · Gainwood` : "Gainwood";
    main.replaceChildren(element);
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  try {
    const page = await makePage(name && decodeURIComponent(name), { signal, present, reload });
    present(page);
    return signal.aborted ? null : page;
  } catch (error) {
    if (signal.aborted) return null;
    present({
      element: h(
        "div.page.stack",
        problem(error),
        h("div.row", button("Try again", reload), h("a", { href: "#/" }, "All trees")),
      ),
    });
    return null;
  }
}

function reload() {
  current.address = null;
  return route();
}

function applyTheme(theme) {
  if (theme) document.documentElement.style.colorScheme = theme;
  const dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  themeButton.textContent = dark ? "Light" : "Dark";
}

themeButton.addEventListener("click", () => {
  localStorage.setItem("gainwood-theme", themeButton.textContent.toLowerCase());
  applyTheme(themeButton.textContent.toLowerCase());
});

document.querySelector("#key-button").addEventListener("click", () => askForKey(reload));
addEventListener("keyneeded", () => askForKey(reload));

// A file may be dropped anywhere. The browser would otherwise open it in place of the page.
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (event.defaultPrevented || !event.dataTransfer.files.length) return;
  event.preventDefault();
  bring([...event.dataTransfer.files]);
});

applyTheme(localStorage.getItem("gainwood-theme"));
history.scrollRestoration = "manual"; // The browser would scroll before the page is there.
addEventListener("hashchange", route);
addEventListener("querychange", () => (current.address = pageOf(new Query())));
route();
