// What clicks and keys do to the drawing. The keys are those of any tree widget.

export const ZOOM_STEP = 1.3;
export const KEYS_HELP = "Arrows walk the tree · Enter folds · * unfolds more · + − 0 zoom · / finds";

/** `run` takes work that may wait for nodes, and shows its problem. `ontap` reports a click that selects a card. */
export function bindCommands(canvas, run, { find, ontap }) {
  const { element, camera } = canvas;
  const toggle = (place) => place && canvas.toggle(place);
  const select = (place) => place && canvas.select(place);
  const neighbour = (place, step) => canvas.places[canvas.places.indexOf(place) + step];
  const zoomIn = () => camera.zoom(ZOOM_STEP);
  const keys = new Map([
    ["ArrowDown", (place) => select(neighbour(place, 1))],
    ["ArrowUp", (place) => select(neighbour(place, -1))],
    ["ArrowRight", (place) => (place.children.length ? select(place.children[0]) : toggle(place))],
    ["ArrowLeft", (place) => (place.children.length ? toggle(place) : select(place.parent))],
    ["Home", () => select(canvas.places[0])],
    ["End", () => select(canvas.places.at(-1))],
    ["Enter", toggle],
    [" ", toggle],
    ["*", () => canvas.unfoldMore()],
    ["+", zoomIn],
    ["=", zoomIn],
    ["-", () => camera.zoom(1 / ZOOM_STEP)],
    ["0", () => canvas.fit()],
    ["/", find],
  ]);

  element.addEventListener("keydown", (event) => {
    if (!keys.has(event.key) || event.ctrlKey || event.metaKey || event.altKey || !canvas.selected) return;
    event.preventDefault();
    run(() => keys.get(event.key)(canvas.selected));
  });
  element.addEventListener("click", ({ target, detail: clicks }) => {
    const card = target.closest(".card");
    const action = target.closest(".fold, .more") || clicks === 2 ? toggle : select;
    if (card) run(() => action(canvas.placeOf(card.dataset.key)));
    if (card && action === select) ontap();
  });
}
