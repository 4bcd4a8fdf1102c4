// Which table to score a tree on, and how. The choices live in the address.

import { queryPairs } from "../../lib/address.js";
import { Problem, datasetPath, get, post, send } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { nameOf } from "../../lib/names.js";
import { datasetSelect, field, fileButton, select, setChoices } from "../../lib/widgets.js";
import { readingForm } from "../upload.js";

export const NO_TABLE = "none"; // In an address, where no `dataset` means the tree's own.
const PERIODS = ["month", "quarter", "year"].map((period) => [period, period]);
const READING_OPTION = /`(sheet|decimal|date_format|delimiter|encoding|header_row|missing|categorical|numeric)`/;

/** The choice of a stored table, which starts at the one in the address. `chosen()` gives its id, or null. */
export async function tableChoice(tree, query, none, onchange) {
  const changed = () => {
    query.update({ dataset: control.value || NO_TABLE });
    onchange();
  };
  const control = await datasetSelect(tree, none, changed, query.get("dataset") ?? tree.dataset);
  const chosen = () => (query.get("dataset") === NO_TABLE ? null : (query.get("dataset") ?? (control.value || null)));
  return { control, chosen };
}

export const offerNames = (control, none, names, chosen) =>
  setChoices(control, [["", none], ...names.map((name) => [name, name])], chosen);

export function absentBox(query, onchange) {
  const changed = ({ target }) => {
    query.update({ allow_absent: target.checked || null });
    onchange();
  };
  const box = h("input", {
    type: "checkbox",
    name: "allow_absent",
    checked: query.has("allow_absent"),
    onchange: changed,
  });
  return h("label.row.tick", box, h("span", "Treat absent columns as missing"));
}

/** The service's words are for those who send options. */
export function inPageWords(error) {
  const reworded = (detail) => new Problem({ ...error, detail });
  if (error.code === "absent_column")
    return reworded(`The table lacks the column “${error.column}”. Choose another table, or tick \`allow_absent\`.`);
  if (error.code === "unknown_column" && error.message.includes("`target`"))
    return reworded(`The table has no column “${error.column}”. Choose the one with the true answers as \`target\`.`);
  return error;
}

/** `withTable(signal, work)` gives `work(options, dataset)`, having first stored a file if one was chosen. */
export async function scoringChoices(tree, query, onchange) {
  let [source, dataset, readingOfNext] = [null, null, {}]; // A `source` is `{file, reading, replaced}`, then has an `id`.
  const table = await tableChoice(tree, query, "Choose…", () => {
    source = null;
    onchange();
  });
  const changed = ({ target }) => {
    query.update({ [target.name]: target.value });
    onchange();
  };
  const columns = { by: "None", target: `As in training: ${tree.target}`, weight: "As in training" };
  const [by, target, weight] = Object.keys(columns).map((name) => h("select", { name, onchange: changed }));
  const period = select({ name: "period", onchange: changed }, [["", "automatic"], ...PERIODS], query.get("period"));
  const periodField = field("Period", period);
  const reading = h("details", { hidden: true });
  const chooser = fileButton("Or choose a file", (file) => {
    [source, readingOfNext] = [{ file, reading: readingOfNext }, {}];
    table.control.value = "";
    offerReading();
    onchange();
  });

  function offerColumns(offered) {
    for (const control of [by, target, weight]) {
      const names = offered.filter(({ type }) => control !== weight || type === "numeric").map(({ name }) => name);
      offerNames(control, columns[control.name], names, query.get(control.name));
      control.disabled = !offered.length;
    }
    periodField.hidden = offered.find(({ name }) => name === by.value)?.type !== "datetime";
  }

  /** A table whose file this view does not hold is read again from the file that is chosen next. */
  function offerReading() {
    const readAgain = (options) => {
      if (!source) {
        readingOfNext = options;
        return chooser.querySelector("input").click();
      }
      source = {
        file: source.file,
        reading: options,
        replaced: source.isScored ? null : (source.id ?? source.replaced),
      };
      onchange();
    };
    const summary = h("summary", "How to read ", h("bdi", source?.file.name ?? "the table's file"));
    fill(reading, summary, readingForm(source?.reading, readAgain)).hidden = false;
  }

  async function store(sent, signal) {
    const stored = await post("datasets", {
      file: sent.file,
      query: { ...sent.reading, name: sent.file.name },
      signal,
    });
    signal.throwIfAborted();
    [sent.id, dataset] = [stored.id, stored];
    table.control.options[0].after(h("option", { value: stored.id }, nameOf(stored)));
    table.control.value = stored.id;
    query.update({ dataset: stored.id });
    if (!sent.replaced) return;
    table.control.querySelector(`[value="${sent.replaced}"]`).remove();
    send("DELETE", datasetPath(sent.replaced)).catch(() => null); // At worst a misreading stays on the first page.
  }

  async function withTable(signal, work) {
    const sent = source;
    if (!sent) reading.hidden = true;
    try {
      if (sent && !sent.id) await store(sent, signal);
      const id = table.chosen();
      const found = id && (dataset?.id === id ? dataset : await get(datasetPath(id), {}, signal));
      signal.throwIfAborted();
      dataset = found;
      offerColumns(dataset?.columns ?? []);
      if (!dataset) return await work({}, null);
      const named = { dataset: id, by: by.value, target: target.value, weight: weight.value };
      const options = { ...named, period: periodField.hidden ? null : period.value };
      query.update(options);
      const result = await work(
        { ...Object.fromEntries(queryPairs(options)), allow_absent: query.has("allow_absent") },
        dataset,
      );
      if (sent) sent.isScored = true;
      return result;
    } catch (error) {
      signal.throwIfAborted();
      if (!sent && READING_OPTION.test(error.message)) offerReading();
      if (sent && !sent.id) reading.open = true;
      throw inPageWords(error);
    }
  }

  offerColumns([]);
  const more = h(
    "details",
    { open: ["target", "weight", "allow_absent"].some((name) => query.has(name)) },
    h("summary", "Answers, weights and absent columns"),
    h("div.row.ends.choices", field("Answer column", target), field("Weight", weight), absentBox(query, onchange)),
  );
  const first = h(
    "div.row.ends.choices",
    field("A stored table", table.control),
    chooser,
    field("Subgroups by", by),
    periodField,
  );
  return { element: h("div.stack", first, more, reading), withTable };
}
