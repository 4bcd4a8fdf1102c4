// The tree in other forms: a preview and a download of each.

import { send, treePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { button, datasetSelect, field, numberInput, outlet, section } from "../lib/widgets.js";

const FORMATS = [
  { format: "rules", name: "Rules", about: "An if-then for each leaf", takesDepth: true },
  { format: "text", name: "Text", about: "An indented outline", takesDepth: true },
  { format: "svg", name: "SVG", about: "A picture", takesDepth: true },
  { format: "report", name: "Report", about: "For a validator, in HTML" },
  { format: "python", name: "Python", about: "No dependencies", takesForests: true },
  { format: "sql", name: "SQL", about: "SQLite and Postgres" },
  { format: "json", name: "JSON", about: "Can be imported again", takesForests: true },
  { format: "dot", name: "DOT", about: "For Graphviz", takesDepth: true },
  { format: "mermaid", name: "Mermaid", about: "For Markdown", takesDepth: true },
  { format: "pmml", name: "PMML", about: "For scoring engines" },
  { format: "onnx", name: "ONNX", about: "For ONNX Runtime", takesForests: true },
];
const PREVIEW_BYTES = 40_000;

let fileAddress = null; // Only the last export is held in memory.

export async function exportView({ tree }) {
  const result = outlet();
  const formats = FORMATS.filter(({ takesForests }) => takesForests || !tree.tree_count);
  const depth = numberInput("depth", { min: 0, placeholder: "all", onchange: () => show(chosen) });
  const depthField = field("Depth", depth);
  const dataset = await datasetSelect(tree, "None", () => show(chosen));
  const by = h("input", { name: "by", placeholder: "a column", onchange: () => show(chosen) });
  const reportFields = [field("Score on", dataset), field("Subgroups by", by)];
  const buttons = formats.map((entry) =>
    button([h("strong", entry.name), h("small", entry.about)], () => show(entry), { class: "example" }),
  );
  let chosen;

  function show(entry) {
    chosen = entry;
    buttons.forEach((each, index) => (each.ariaPressed = String(formats[index] === entry)));
    depthField.hidden = !entry.takesDepth;
    reportFields.forEach((each) => (each.hidden = entry.format !== "report"));
    by.disabled = !dataset.value;
    const query = { format: entry.format, depth: entry.takesDepth ? depth.value : null };
    if (entry.format === "report" && dataset.value) Object.assign(query, { dataset: dataset.value, by: by.value });
    result.run(async (signal) => {
      const reply = await send("GET", treePath(tree.id, "/export"), { query });
      const [, name] = reply.headers.get("Content-Disposition").match(/filename="(.+)"/);
      const file = await reply.blob();
      return !signal.aborted && preview(entry.format, file, name);
    }, "Exporting…");
  }

  show(formats[0]);
  return section(
    "Export",
    tree.tree_count ? "Run the forest elsewhere, or keep a copy." : "Read the tree, draw it, or run it elsewhere.",
    h("div.formats", buttons),
    h("div.row", depthField, reportFields),
    result.element,
  );
}

async function preview(format, file, name) {
  URL.revokeObjectURL(fileAddress);
  fileAddress = URL.createObjectURL(file);
  const isText = !["onnx", "report"].includes(format); // The page's policy would strip a report of its styles.
  const isCut = file.size > PREVIEW_BYTES;
  const copy = async ({ target }) => {
    await navigator.clipboard.writeText(await file.text());
    target.textContent = "Copied";
  };
  const actions = h(
    "div.row",
    h("a.button.primary", { href: fileAddress, download: name }, "Download"),
    isText && navigator.clipboard && button("Copy", copy),
    h("small", `${name}, ${counted(file.size, "byte")}`),
  );
  if (!isText) return actions;
  if (format === "svg")
    return [actions, h("div.preview", { tabindex: 0 }, h("img", { src: fileAddress, alt: "The tree as a picture" }))];
  return [
    actions,
    h(
      "pre.preview",
      { tabindex: 0, class: format === "rules" && "prose" },
      await file.slice(0, PREVIEW_BYTES).text(),
      isCut && "\n… The download has the rest.",
    ),
  ];
}
