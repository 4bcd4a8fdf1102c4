// Where the cards go. The tree grows to the right, so that long names and wide splits have room.

export const CARD = { width: 190, height: 94 };
const COLUMN = CARD.width + 68;
const ROW = CARD.height + 13;

/**
 * The places on show, in preorder: `{key, node, parent, x, y}`, with `y` at the card's middle. A split that has
 * children left to show gets a place for them, with their number in `more` and itself as `node`.
 *
 * Subtrees are packed as closely as their outlines allow, as Reingold and Tilford do, but without recursion.
 */
export function layOut(nodes) {
  const places = [];
  const stack = [{ key: "0", node: nodes.root, parent: null }];
  while (stack.length) {
    const place = stack.pop();
    const shown = place.more ? [] : nodes.shownChildren(place.node.id);
    const more = shown.length && place.node.children.length - shown.length;
    place.children = shown.map((id) => ({ key: String(id), node: nodes.get(id), parent: place }));
    if (more) place.children.push({ key: `more-${place.key}`, node: place.node, parent: place, more });
    places.push(place);
    stack.push(...place.children.toReversed());
  }
  const outlines = new Map();
  for (const place of places.toReversed()) outlines.set(place, pack(place.children, outlines));
  for (const place of places) {
    place.x = place.parent ? place.parent.x + COLUMN : 0;
    place.y = place.parent ? place.parent.y + place.offset : 0;
  }
  return places;
}

/** Sets each child's `offset` from its parent. An outline is the highest and lowest middle at each depth. */
function pack(children, outlines) {
  const below = [];
  for (const child of children) {
    const outline = outlines.get(child);
    outlines.delete(child);
    child.offset = outline
      .slice(0, below.length)
      .reduce((least, [top], depth) => Math.max(least, below[depth][1] + ROW - top), 0);
    outline.forEach(
      ([top, bottom], depth) => (below[depth] = [below[depth]?.[0] ?? top + child.offset, bottom + child.offset]),
    );
  }
  const middle = (children.at(-1)?.offset ?? 0) / 2;
  for (const child of children) child.offset -= middle;
  return [[0, 0], ...below.map(([top, bottom]) => [top - middle, bottom - middle])];
}

export function boundsOf(places) {
  const box = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const { x, y } of places) {
    box.left = Math.min(box.left, x);
    box.right = Math.max(box.right, x + CARD.width);
    box.top = Math.min(box.top, y - CARD.height / 2);
    box.bottom = Math.max(box.bottom, y + CARD.height / 2);
  }
  return box;
}
