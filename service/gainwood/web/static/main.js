// The router, and the controls that every page shares.

import { Query } from "./lib/address.js";
import { key } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { button, problem } from "./lib/widgets.js";
import { aliasPage } from "./views/alias/page.js";
import { datasetPage } from "./views/dataset.js";
import { homePage } from "./views/home.js";
import { treePage } from "./views/tree.js";

const PAGES = new Map([
  ["trees", treePage],
  ["datasets", datasetPage],
  ["aliases", aliasPage],
]);
const main = document.querySelector("main");
const keyDialog = document.querySelector("#key-dialog");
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
    present({
      element: h(
        "div.page.stack",
        problem(error),
        h("div.row", button("Try again", reload), h("a", { href: "#/" }, "All trees")),
      ),
    });
    if (!signal.aborted && ["unauthorized", "forbidden"].includes(error.code)) keyDialog.showModal();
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

const keyForm = keyDialog.querySelector("form");
document.querySelector("#key-button").addEventListener("click", () => keyDialog.showModal());
keyForm.elements.cancel.addEventListener("click", () => keyDialog.close());
keyForm.addEventListener("submit", (event) => {
  event.preventDefault();
  key.set(keyForm.elements.key.value.trim());
  keyForm.reset();
  keyDialog.close();
  reload();
});

// A file dropped beside its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

applyTheme(localStorage.getItem("gainwood-theme"));
history.scrollRestoration = "manual"; // The browser would scroll before the page is there.
addEventListener("hashchange", route);
addEventListener("querychange", () => (current.address = pageOf(new Query())));
route();
