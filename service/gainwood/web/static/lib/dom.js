// Building elements. Strings only ever become text nodes and attribute values, never markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.quiet", {href, onclick, style: {"--tone": …}}, …children)`. Null, undefined and false are left out. */
export const h = (selector, ...parts) => build((tag) => document.createElement(tag), selector, parts);

export const svg = (selector, ...parts) => build((tag) => document.createElementNS(SVG, tag), selector, parts);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isGiven));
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
