// Which table to score a tree on, and how. The choices live in the address.

import { queryPairs } from "../../lib/address.js";
import { datasetPath, get, post, send } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { nameOf } from "../../lib/names.js";
import { absentBox, offerNames, tableChoice, withColumnAdvice } from "../../lib/table-choice.js";
import { field, fileButton, select } from "../../lib/widgets.js";
import { readingForm } from "../upload.js";

const PERIODS = ["month", "quarter", "year"].map((period) => [period, period]);
const READING_OPTION = /`(sheet|decimal|date_format|delimiter|encoding|header_row|missing|categorical|numeric)`/;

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
      throw withColumnAdvice(error);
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
