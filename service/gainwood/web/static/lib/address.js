// The address is the state: whatever a reload, a copied link or Back must bring back is written there.

export const treeAddress = (name, rest = "") => `#/trees/${encodeURIComponent(name)}${rest}`;

export const datasetAddress = (id) => `#/datasets/${encodeURIComponent(id)}`;

/** A tree's table. If this tab grew the tree, the training form there is filled in as it was. */
export const formAddress = ({ id, dataset }) => sessionStorage.getItem(`gainwood-form ${id}`) ?? datasetAddress(dataset);

export const keepFormAddress = ({ id }, address) => sessionStorage.setItem(`gainwood-form ${id}`, address);

export const aliasAddress = (name, rest = "") => `#/aliases/${encodeURIComponent(name)}${rest}`;

export function goTo(address) {
  location.hash = address;
}

/** The query of one address. It may outlive its view, and then no longer writes to the address bar. */
export class Query extends URLSearchParams {
  constructor(address = location.hash) {
    super(address.match(/\?(.*)/)?.[1]);
    this.path = pathOf(address);
  }

  get address() {
    return this.size ? `${this.path}?${this}` : this.path;
  }

  /**
   * Sets these names and keeps the rest, without a new history entry. A list repeats, and an empty value removes.
   * `path` is another name for the page on show, such as a tree's id in place of its alias.
   */
  update(changes, path = this.path) {
    const isOnShow = pathOf(location.hash) === this.path;
    for (const name of Object.keys(changes)) this.delete(name);
    for (const pair of queryPairs(changes)) this.append(...pair);
    this.path = path;
    if (!isOnShow) return;
    history.replaceState(history.state, "", this.address);
    dispatchEvent(new Event("querychange"));
  }
}

export const queryPairs = (values) =>
  Object.entries(values)
    .flatMap(([name, value]) => [value].flat().map((one) => [name, one ?? ""]))
    .filter(([, value]) => value !== "");

const pathOf = (address) => address.split("?")[0] || "#/";
