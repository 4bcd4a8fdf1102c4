// A tree's nodes, fetched as they are needed, and which of them are unfolded. Ids are in preorder.

import { get, treePath } from "../lib/api.js";

const BRANCHES_AT_ONCE = 20; // Of one split, which can have thousands.
const AHEAD = { depth: 3, limit: 120 };
const MATCHES_AT_ONCE = 12;

export const NODE_ID = /^\d{1,15}$/;

export class Nodes {
  #known = new Map();
  #shown = new Map(); // By unfolded node: the ids of its children on show, in order.
  #conditions = new Map([[0, []]]);

  /** Of a forest, the nodes are those of one `member`, and the importance is the whole forest's. */
  static async of(tree, member, signal) {
    const nodes = Object.assign(new Nodes(), { tree, member });
    const { importance } = await nodes.#fetch(tree.node_count <= AHEAD.limit ? {} : AHEAD, signal);
    nodes.importance = tree.importance ?? importance;
    return nodes;
  }

  get root() {
    return this.get(0);
  }

  get(id) {
    return this.#known.get(id);
  }

  isUnfolded(id) {
    return this.#shown.has(id);
  }

  shownChildren(id) {
    return this.#shown.get(id) ?? [];
  }

  /** The ids of a node and of all that are on show below it. */
  visible(top) {
    const ids = [top];
    for (const id of ids) ids.push(...this.shownChildren(id));
    return ids;
  }

  /** The folded splits among those, the heaviest first. */
  frontier(top = 0) {
    const folded = this.visible(top)
      .filter((id) => !this.isUnfolded(id))
      .map((id) => this.get(id));
    return folded.filter(({ split }) => split).sort((a, b) => b.count - a.count);
  }

  fold(id) {
    this.#shown.delete(id);
  }

  foldAll() {
    this.#shown.clear();
  }

  /** Shows a node's first children or, if it is unfolded already, its next ones. */
  async unfold(id) {
    const shown = new Set(this.shownChildren(id));
    const hidden = this.get(id).children.filter((child) => !shown.has(child));
    await this.#show(id, hidden.slice(0, Math.max(BRANCHES_AT_ONCE, shown.size)));
  }

  /** A node's whole rule, merged by column. The service refuses an id that the tree lacks. */
  async conditionsOf(id) {
    if (!this.#conditions.has(id)) {
      const { nodes } = await this.#report({ node: id, depth: 0, conditions: true });
      this.#conditions.set(id, nodes[0].conditions);
    }
    return this.#conditions.get(id);
  }

  /** A page of the nodes whose conditions have these words. */
  search(text, cursor, signal) {
    return this.#report({ search: text, limit: MATCHES_AT_ONCE, cursor }, signal);
  }

  /** What is unfolded, but for all below `except`. It goes by branches, since an edit shifts the ids. */
  shape(except, id = 0) {
    const shown = id === except ? [] : this.shownChildren(id);
    return shown.map((child) => [this.get(id).children.indexOf(child), this.shape(except, child)]);
  }

  /** Unfolds as much of another tree's `shape` as this one has. */
  async unfoldLike(shape, id = 0) {
    const { children } = this.get(id);
    const shared = shape.filter(([branch]) => branch < children.length);
    await this.#show(
      id,
      shared.map(([branch]) => children[branch]),
    );
    await Promise.all(shared.map(([branch, below]) => this.unfoldLike(below, children[branch])));
  }

  /** Unfolds the way to a node. Gives the nodes that were folded. */
  async reveal(target) {
    const opened = [];
    for (let node = this.root; node.id !== target && node.split;) {
      const next = node.children.findLast((child) => child <= target);
      if (!this.isUnfolded(node.id)) {
        opened.push(node.id);
        await this.unfold(node.id);
      }
      await this.#show(node.id, [next]);
      node = this.get(next);
    }
    return opened;
  }

  /** The nodes from the root to a known node. */
  pathTo(id) {
    const path = [];
    for (let node = this.get(id); node; node = this.get(node.parent)) path.push(node);
    return path.reverse();
  }

  async load(parent, children) {
    const unknown = () => children.filter((child) => !this.#known.has(child));
    if (unknown().length && this.get(parent).children.length === 2) await this.#fetch({ node: parent, ...AHEAD });
    for (let left = unknown(); left.length; left = unknown()) {
      await this.#fetch({ node: parent, depth: 1, cursor: left[0], limit: Math.min(left.length, 1000) });
    }
  }

  async #show(parent, children) {
    await this.load(parent, children);
    if (children.length)
      this.#shown.set(
        parent,
        [...new Set([...this.shownChildren(parent), ...children])].sort((a, b) => a - b),
      );
  }

  #report(query, signal) {
    return get(treePath(this.tree.id, "/explain"), { ...query, member: this.member }, signal);
  }

  async #fetch(query, signal) {
    const page = await this.#report(query, signal);
    for (const node of page.nodes) this.#known.set(node.id, node);
    return page;
  }
}
