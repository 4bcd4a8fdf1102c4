// The tree in other forms: a preview and a download of each.

import { fill, h } from "../lib/dom.js";
import { exportOf, save } from "../lib/download.js";
import { counted } from "../lib/format.js";
import { form, outlet } from "../lib/outcomes.js";
import { pause } from "../lib/pause.js";
import { button, field, numberInput, section } from "../lib/widgets.js";
import { scoringChoices } from "./evaluate/choices.js";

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

/** Download stays in its place and reads the choices when it is pressed, so no preview can come between the two. */
export async function exportView({ tree }, query) {
  const formats = FORMATS.filter(({ takesForests }) => takesForests || !tree.tree_count);
  let chosen = formats.find(({ format }) => format === query.get("format")) ?? formats[0];
  let shown;
  const result = outlet();
  const depth = numberInput("depth", { min: 0, placeholder: "all", value: query.get("depth"), oninput: show });
  const depthField = field("Depth", depth);
  const report = await scoringChoices(tree, query, show);
  const choose = (entry) => {
    chosen = entry;
    show();
  };
  const buttons = formats.map((entry) =>
    button([h("strong", entry.name), h("small", entry.about)], () => choose(entry), { class: "example" }),
  );

  function written(signal) {
    const options = { format: chosen.format, depth: chosen.takesDepth ? depth.value : null };
    if (chosen.format !== "report") return exportOf(tree, options, signal);
    return report.withTable(signal, (scoring) => exportOf(tree, { ...options, ...scoring }, signal));
  }

  function show(typing) {
    const { format, takesDepth } = chosen;
    query.update({ format, depth: takesDepth ? depth.value : null });
    buttons.forEach((each, index) => (each.ariaPressed = String(formats[index] === chosen)));
    depthField.hidden = !takesDepth;
    depth.disabled = !takesDepth;
    report.element.hidden = format !== "report";
    download.dispatchEvent(new Event("input")); // A problem of the last download is out of date.
    shown = result.run(
      async (signal) => {
        if (typing) await pause(signal);
        // A report has no preview, since the page's policy would strip it of its styles.
        if (format === "report") return report.withTable(signal, () => null);
        return format !== "onnx" && preview(format, await written(signal));
      },
      format === "report" ? "Reading…" : "Exporting…",
    );
  }

  const download = form(
    ".stack",
    async () => {
      if (chosen.format === "report") await shown; // A file may still be on its way to the service.
      save(await written(new AbortController().signal));
    },
    h("div.row.ends", depthField, h("button.primary", "Download")),
  );
  show();
  return section(
    "Export",
    tree.tree_count ? "Run the forest elsewhere, or keep a copy." : "Read the tree, draw it, or run it elsewhere.",
    h("div.formats", buttons),
    report.element,
    download,
    result.element,
  );
}

async function preview(format, file) {
  const copy = async ({ target }) => {
    await navigator.clipboard.writeText(await file.text());
    fill(target, "Copied");
  };
  const about = h(
    "div.row.apart",
    h("small", `${file.name}, ${counted(file.size, "byte")}`),
    navigator.clipboard && button("Copy", copy, { class: "quiet" }),
  );
  const box = { tabindex: 0, role: "group", "aria-label": "Preview" };
  if (format === "svg") {
    const onload = ({ target }) => URL.revokeObjectURL(target.src);
    return [
      about,
      h("div.preview", box, h("img", { src: URL.createObjectURL(file), alt: "The tree as a picture", onload })),
    ];
  }
  const rest = file.size > PREVIEW_BYTES && "\n… The download has the rest.";
  const text = await file.slice(0, PREVIEW_BYTES).text();
  return [about, h("pre.preview", { ...box, class: format === "rules" && "prose" }, text, rest)];
}
