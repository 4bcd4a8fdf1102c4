// The tabs beside the drawing.

import { h } from "../lib/dom.js";
import { button } from "../lib/widgets.js";

/** `contents` maps a panel's name to its title and element. `onopen(name)` reports a tab that the user has chosen. */
export function panels(contents, onopen) {
  const names = [...contents.keys()];
  const open = (wanted) => {
    const chosen = Math.max(names.indexOf(wanted), 0);
    tabs.forEach((tab, index) =>
      Object.assign(tab, { ariaSelected: String(index === chosen), tabIndex: index === chosen ? 0 : -1 }),
    );
    bodies.forEach((body, index) => (body.hidden = index !== chosen));
  };
  const tabs = [...contents].map(([name, [title]], index) => {
    const onkeydown = ({ key }) => {
      const next = tabs[index + { ArrowLeft: -1, ArrowRight: 1 }[key]];
      next?.click();
      next?.focus();
    };
    return button(title, () => onopen(name), { role: "tab", onkeydown });
  });
  const bodies = [...contents.values()].map(([title, content]) =>
    h("div.side-body", { role: "tabpanel", tabindex: 0, "aria-label": title }, content),
  );
  open();
  return { elements: [h("div.segments", { role: "tablist" }, tabs), bodies], open };
}
