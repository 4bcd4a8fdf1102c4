// Building elements. Strings only ever become text nodes and attribute values, never markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.quiet", {href, onclick, style: {"--tone": …}}, …children)`. Null, undefined and false are left out. */
export const h = (selector, ...parts) => build((tag) => document.createElement(tag), selector, parts);

export const svg = (selector, ...parts) => build((tag) => document.createElementNS(SVG, tag), selector, parts);

/** A child that is there already stays untouched, and so keeps its focus and its scroll position. */
export function fill(element, ...children) {
  const wanted = children.flat(Infinity).filter(isGiven);
  const staying = new Set(element.firstChild && wanted);
  for (const child of [...element.childNodes]) if (!staying.has(child)) child.remove();
  let next = element.firstChild;
  for (const child of wanted) {
    if (!next) element.append(child);
    else if (child === next) next = next.nextSibling;
    else next.before(child);
  }
  return element;
}

const isGiven = (value) => value !== null && value !== undefined && value !== false;

function build(create, selector, parts) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!isGiven(value)) continue;
    if (name === "style") Object.entries(value).forEach((entry) => element.style.setProperty(...entry));
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, parts);
}
