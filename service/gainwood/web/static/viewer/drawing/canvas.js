// The drawing of a tree. Only the cards and ribbons on the screen are in the document.

import { fill, h, svg } from "../../lib/dom.js";
import { Camera } from "./camera.js";
import { cardOf } from "./cards.js";
import { CARD, boundsOf, layOut } from "./layout.js";
import { ribbonTo } from "./ribbons.js";

const READABLE_SCALE = 0.72;
const MOST_TRIED_FOR_OVERVIEW = 40;
const MOST_UNFOLDED_AT_ONCE = 32;
const UNFOLDED_AFTER_EDIT = 3;
const OVERSCAN = 150;

export class Canvas {
  places = [];
  #byKey = new Map();
  #selected = "0";
  #lit = null; // The keys on a row's path.
  #openedForPath = [];
  #width = 0; // When it was last on the screen.
  #ribbons = svg("svg.ribbons", { "aria-hidden": "true" });
  #cards = h("div", { role: "none" });
  #world = h("div.world", { role: "none" }, this.#ribbons, this.#cards);

  /** `onselect(node)` and `onchange()` report a new selection and a new set of nodes on show. */
  constructor(context, { onselect, onchange }) {
    Object.assign(this, { context, nodes: context.nodes, onselect, onchange });
    this.element = h(
      "div.canvas",
      { role: "tree", tabindex: 0, "aria-label": `The tree for ${context.tree.target}` },
      this.#world,
    );
    this.camera = new Camera(this.element, () => this.#draw());
    new ResizeObserver(() => this.#followResize()).observe(this.element);
  }

  get selected() {
    return this.#byKey.get(this.#selected);
  }

  placeOf(key) {
    return this.#byKey.get(String(key));
  }

  select(place) {
    this.#selected = place.key;
    this.#draw();
    this.camera.bringIntoView(boundsOf([place]));
    this.onselect(place.node);
  }

  async toggle(place) {
    if (!place.node.split) return;
    if (place.children.length) this.nodes.fold(place.node.id);
    else await this.nodes.unfold(place.node.id);
    this.#openedForPath = [];
    const anchor = place.more ? place.parent.children.at(-2) : place;
    this.#arrange(anchor.key);
    const moved = this.placeOf(anchor.key);
    if (!moved) return; // Folded away while its children were loading.
    if (place.more) this.select(moved);
    else this.camera.bringIntoView(boundsOf([moved, ...moved.children]), boundsOf([moved]));
  }

  /** Unfolds the heaviest splits for as long as the tree stays readable on the screen. */
  async overview() {
    const tried = new Set();
    this.nodes.foldAll();
    this.#openedForPath = [];
    for (let next = this.nodes.frontier()[0]; next && tried.size < MOST_TRIED_FOR_OVERVIEW;) {
      await this.nodes.unfold(next.id);
      if (tried.size && this.camera.scaleToFit(boundsOf(layOut(this.nodes))) < READABLE_SCALE) this.nodes.fold(next.id);
      tried.add(next.id);
      next = this.nodes.frontier().find(({ id }) => !tried.has(id));
    }
    this.#arrange();
    this.camera.fit(boundsOf(this.places), boundsOf([this.places[0]]), { leastScale: READABLE_SCALE, glide: false });
  }

  /** Unfolds the heaviest splits below the selected node or, if there are none, below its nearest ancestor. */
  async unfoldMore() {
    const top = this.nodes.pathTo(this.selected.node.id).findLast(({ id }) => this.nodes.frontier(id).length)?.id ?? 0;
    await Promise.all(
      this.nodes
        .frontier(top)
        .slice(0, MOST_UNFOLDED_AT_ONCE)
        .map(({ id }) => this.nodes.unfold(id)),
    );
    this.#arrange();
    this.camera.fit(boundsOf(this.nodes.visible(top).map((id) => this.placeOf(id))), boundsOf([this.selected]));
  }

  fit() {
    this.camera.fit(boundsOf(this.places), boundsOf([this.selected]));
  }

  async goTo(id) {
    if (!this.nodes.get(id)) await this.nodes.conditionsOf(id); // Refuses a wrong id before anything is unfolded.
    await this.nodes.reveal(id);
    this.#openedForPath = [];
    this.#arrange();
    const place = this.placeOf(id);
    this.select(place);
    const around = [place, place.parent, place.parent?.parent, ...place.children].filter(Boolean);
    this.#frame(around, place, READABLE_SCALE);
  }

  /** How the drawing stands around a node, for `restore` in a tree that differs from this one below `changed`. */
  snapshot(id, changed) {
    const { x, y } = this.placeOf(id) ?? this.selected;
    const { scale } = this.camera;
    const at = { x: this.camera.x + x * scale, y: this.camera.y + y * scale, scale };
    return { id, changed, at, shape: this.nodes.shape(changed) };
  }

  async restore({ id, changed, at, shape }) {
    await this.nodes.unfoldLike(shape);
    await this.nodes.reveal(id);
    for (let n = 0; changed === id && n < UNFOLDED_AFTER_EDIT && this.nodes.frontier(id).length; n++) {
      await this.nodes.unfold(this.nodes.frontier(id)[0].id);
    }
    this.#selected = String(id);
    this.#arrange();
    const place = this.selected;
    this.camera.moveTo({ x: at.x - place.x * at.scale, y: at.y - place.y * at.scale, scale: at.scale });
    this.camera.bringIntoView(boundsOf([place, ...place.children]), boundsOf([place]));
  }

  /** Lights the path to a node, or none for null. What only the last path needed is folded again. */
  async light(id) {
    this.#openedForPath.forEach((opened) => this.nodes.fold(opened));
    this.#openedForPath = id === null ? [] : await this.nodes.reveal(id);
    const path = id === null ? [] : this.nodes.pathTo(id).map((node) => String(node.id));
    this.#lit = path.length ? new Set(path) : null;
    this.element.classList.toggle("has-path", Boolean(this.#lit));
    this.#arrange();
    const places = path.map((key) => this.placeOf(key)).filter(Boolean);
    this.#frame(places.length ? places : this.places, places.at(-1) ?? this.selected, 0.85 * READABLE_SCALE);
  }

  /** Shows all that is unfolded if it can still be read, and otherwise these places, or at least `kept`. */
  #frame(places, kept, leastScale) {
    const fitsWhole = this.camera.scaleToFit(boundsOf(this.places)) >= READABLE_SCALE;
    this.camera.fit(boundsOf(fitsWhole ? this.places : places), boundsOf([kept]), { leastScale });
  }

  /** Lays the tree out again, with one card staying where it is on the screen. */
  #arrange(anchorKey = this.#selected) {
    const [before, wasSelected] = [this.placeOf(anchorKey), this.selected];
    this.places = layOut(this.nodes);
    this.#byKey = new Map(this.places.map((place) => [place.key, place]));
    let nearest = wasSelected ?? this.selected;
    while (!this.#byKey.has(nearest.key)) nearest = nearest.parent;
    this.#selected = nearest.key;
    if (nearest !== wasSelected) this.onselect(nearest.node);
    this.camera.pan(0, (before?.y - this.placeOf(anchorKey)?.y) * this.camera.scale || 0);
    this.onchange();
  }

  /** Turning a phone, or narrowing a window, must not lose the selected card. */
  #followResize() {
    const width = this.element.clientWidth || this.#width;
    if (this.selected && this.#width && width !== this.#width) this.camera.bringIntoView(boundsOf([this.selected]));
    else this.#draw();
    this.#width = width;
  }

  #draw() {
    const { x, y, scale, view } = this.camera;
    const isNear = ({ left, top, right, bottom }) =>
      left < view.right + OVERSCAN &&
      right > view.left - OVERSCAN &&
      top < view.bottom + OVERSCAN &&
      bottom > view.top - OVERSCAN;
    const cards = this.places.filter((place) => place.key === this.#selected || isNear(boundsOf([place])));
    const ribbons = this.places.filter((place) => place.parent && isNear(boundsOf([place, place.parent])));
    this.#world.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
    this.element.style.backgroundPosition = `${x}px ${y}px`;
    this.element.classList.toggle("far", scale * CARD.height < 30);
    this.#update(
      this.#cards,
      cards.map((place) => (place.card ??= cardOf(place, this.context))),
    );
    this.#update(
      this.#ribbons,
      ribbons.map((place) => (place.ribbon ??= ribbonTo(place, this.context))),
    );
    for (const { card, key } of cards) card.ariaSelected = String(key === this.#selected);
    if (cards.length) this.element.setAttribute("aria-activedescendant", `node-${this.#selected}`);
  }

  #update(layer, elements) {
    for (const element of elements) element.classList.toggle("lit", this.#lit?.has(element.dataset.key) ?? false);
    const shown = [...layer.children];
    if (elements.length !== shown.length || elements.some((element, index) => element !== shown[index]))
      fill(layer, elements);
  }
}
