// A stored table: how it was read, its columns, and the form that grows a tree from it.

import { datasetAddress } from "../../lib/address.js";
import { datasetPath, get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { counted, describeDataset } from "../../lib/format.js";
import { shortId, titleOf } from "../../lib/names.js";
import { linkOptions, outlet } from "../../lib/outcomes.js";
import { renameButton, tagLinks } from "../../lib/renaming.js";
import { button, fileButton, notices, section } from "../../lib/widgets.js";
import { readingForm } from "../upload.js";
import { columnTable } from "./columns.js";
import { sourceOf, successorOf } from "./files.js";
import { Readings, offered, storeFile } from "./readings.js";
import { trainingForm } from "./training.js";

const DELIMITERS = { ",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces" };

export async function datasetPage(id, { signal }) {
  const dataset = await newestReading(id, signal);
  const readings = new Readings(dataset, await sourceOf(dataset.id));
  const element = h("div.page.stack");
  let shown;
  readings.addEventListener("read", () => shown.update());

  function show(_view, query) {
    shown = tableView(readings, query);
    fill(element, shown.parts);
    shown.update();
  }
  return { element, title: titleOf(dataset), show };
}

async function newestReading(id, signal) {
  try {
    return await get(datasetPath(id), {}, signal);
  } catch (error) {
    const successor = error.code === "not_found" && (await successorOf(id));
    if (!successor) throw error;
    return newestReading(successor, signal);
  }
}

/** A new reading updates the parts in place, so that the focus and the scroll position stay. */
function tableView(readings, query) {
  const [header, warnings, result] = [h("header.stack.tight"), h("div.warned"), outlet()];
  const reading = readings.source && readingForm(readings.wanted, (wanted) => readings.readAs(wanted));
  const showLists = () => {
    for (const name of ["categorical", "numeric"])
      reading.elements[name].value = readings.wanted[name]?.join("\n") ?? "";
  };
  const retype = (name, type) => {
    const read = readings.retype(name, type).finally(showLists);
    showLists();
    return result.run(() => read, "Reading again…");
  };
  const columns = columnTable(readings, query, retype);
  const training = trainingForm(readings, query, columns.showRoles);
  const rename = renameButton(
    () => readings.dataset,
    ({ name, tags }) => {
      Object.assign(readings.dataset, { name, tags });
      update();
    },
  );

  function update() {
    const { dataset } = readings;
    query.update({}, datasetAddress(dataset.id));
    const facts = [
      describeDataset(dataset),
      dataset.source && `source ${dataset.source}`,
      ...describeReading(dataset.reading),
      shortId(dataset.id),
    ];
    fill(
      header,
      h("div.row", h("h1", titleOf(dataset)), tagLinks(dataset), rename),
      h("p.muted", facts.filter(Boolean).join(" · ")),
    );
    fill(warnings, notices(dataset.warnings));
    columns.update();
    training.update();
    linkOptions(warnings);
  }

  const setup = h(
    "div.setup",
    section("Grow a tree", null, training.element),
    section(
      "How the columns were read",
      null,
      h("div.rereading", result.element),
      columns.element,
      reading ? h("details", h("summary", "Read the file differently"), reading) : chooseAgain(readings, query),
    ),
  );
  return { parts: [header, warnings, setup], update };
}

/** This table stays, since somebody else may have stored it. */
function chooseAgain({ dataset }, query) {
  const result = outlet();
  const { sheet, header_row, delimiter, encoding } = dataset.reading;
  const storeAnew = async (file, reading) => {
    const { id } = await storeFile(file, reading, dataset);
    if (result.element.isConnected) location.hash = `${datasetAddress(id)}?${query}`;
  };
  const onfile = (file) =>
    result.run(() => storeAnew(file, { sheet, header_row, delimiter, encoding }), `Reading ${file.name}…`);
  const [hint, control] = dataset.source
    ? [
        "A change of type needs a reading of your own.",
        button("Register it again", () => onfile(offered(dataset.source))),
      ]
    : ["To change a type, this browser needs the table's file.", fileButton("Choose the file again", onfile)];
  return [h("div.row", h("span.muted", hint), control), result.element];
}

function describeReading({ format, encoding, delimiter, sheet, header_row, skipped_rows, skipped_columns }) {
  return [
    format.toUpperCase(),
    encoding?.toUpperCase(),
    delimiter && `separated by ${DELIMITERS[delimiter] ?? delimiter}`,
    sheet && `sheet “${sheet}”`,
    header_row && `header in row ${header_row}`,
    skipped_rows && `${counted(skipped_rows, "row")} skipped`,
    skipped_columns.length && `${counted(skipped_columns.length, "column")} skipped`,
  ].filter(Boolean);
}
