// The name and the tags of a tree or a stored table.

import { datasetPath, send, treePath } from "./api.js";
import { showDialog } from "./dialog.js";
import { h } from "./dom.js";
import { isTree, nameOf } from "./names.js";
import { form } from "./outcomes.js";
import { button, field } from "./widgets.js";

export const tagsField = (tags) =>
  field("Tags", h("input", { name: "tags", value: tags?.join(", "), placeholder: "with commas between them" }));

export const tagsOf = (text) =>
  text
    .split(",")
    .map((tag) => tag.trim())
    .filter(Boolean);

export const tagLinks = ({ tags }) =>
  tags?.map((tag) => h("a.chip.plain", { href: `#/?${new URLSearchParams({ tag })}` }, tag));

/** `current()` gives the tree or table, and `onrenamed` gets it as it is afterwards. */
export const renameButton = (current, onrenamed) =>
  button("Rename", () => askForName(current, onrenamed), { class: "quiet small" });

function askForName(current, onrenamed) {
  const item = current();
  // Only what was edited is sent, so that a change from another tab stays.
  const edited = (input, value) => (input.value === input.defaultValue ? undefined : value);
  const save = async (controls) => {
    const [name, tags] = [controls.namedItem("name"), controls.tags];
    const json = { name: edited(name, name.value.trim()), tags: edited(tags, tagsOf(tags.value)) };
    const reply = await send("PATCH", (isTree(item) ? treePath : datasetPath)(current().id), { json });
    onrenamed(await reply.json());
    dialog.close();
  };
  const dialog = showDialog(
    { "aria-label": "Rename" },
    form(
      ".stack",
      save,
      h("header", h("h2", "Rename"), h("p.muted", nameOf(item))),
      field("Name", h("input", { name: "name", value: item.name })),
      tagsField(item.tags),
      h(
        "div.row",
        h("button.primary", "Save"),
        button("Cancel", () => dialog.close()),
      ),
    ),
  );
}
