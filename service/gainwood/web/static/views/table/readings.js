// Storing a file as a table, and reading it again with other types or options. Each reading is a new stored table.

import { datasetPath, get, post, send } from "../../lib/api.js";
import { cutToName } from "../../lib/names.js";
import { keepSource, noteSuccessor } from "./files.js";

/** As JSON, a list may hold any text. */
const asOption = ([name, value]) => [
  name,
  Array.isArray(value) ? (value.length ? JSON.stringify(value) : null) : value,
];

/** Stands in for a file: Parquet files that the service reads where they are. */
export const offered = (name) => ({ name, isOffered: true });

/** `earlier` is a table whose name and tags the new one takes over. */
async function store(source, earlier = { name: cutToName(source.file.name) }) {
  const { file } = source;
  const options = Object.entries({ ...source.reading, name: earlier.name, tags: earlier.tags });
  const query = Object.fromEntries(options.map(asOption));
  const dataset = await post("datasets", file.isOffered ? { query: { ...query, source: file.name } } : { file, query });
  const dates = dataset.columns.filter(({ type }) => type === "datetime").map(({ name }) => name);
  return { dataset, source: keepSource(dataset.id, { ...source, dates: [...new Set([...source.dates, ...dates])] }) };
}

export const storeFile = async (file, reading, earlier) => (await store({ file, reading, dates: [] }, earlier)).dataset;

/**
 * The newest reading of a file, and the changes that wait for the next. One reading runs at a time, with all changes
 * so far: an aborted upload might still be stored, and nobody would know its id.
 */
export class Readings extends EventTarget {
  #changes = [];

  /** While the file is being read, a promise that is rejected if a change is refused. */
  pending = null;

  /** `source` is null if the file is not at hand. */
  constructor(dataset, source) {
    super();
    Object.assign(this, { dataset, source });
  }

  /** The options of the reading that is aimed at. */
  get wanted() {
    return this.#changes.reduce((reading, { apply }) => apply(reading), this.source.reading);
  }

  wantedType({ name, type }) {
    return this.#changes.findLast(({ column }) => column === name)?.type ?? type;
  }

  /** A column that is in neither list is read by its looks, which is how a date comes back. */
  retype(column, type) {
    const listed = (reading, list) => [
      ...(reading[list] ?? []).filter((other) => other !== column),
      ...(list === type ? [column] : []),
    ];
    const apply = (old) => ({ ...old, categorical: listed(old, "categorical"), numeric: listed(old, "numeric") });
    return this.#ask({ column, type, apply });
  }

  readAs(reading) {
    return this.#ask({ apply: () => reading });
  }

  #ask(change) {
    this.#changes.push(change);
    return (this.pending ??= this.#readAll().finally(() => (this.pending = null)));
  }

  async #readAll() {
    let refusal = null;
    while (this.#changes.length) {
      let ended = [...this.#changes];
      try {
        const old = this.dataset;
        Object.assign(this, await store({ ...this.source, reading: this.wanted }, old));
        discard(old, this.dataset).catch(() => null); // A table that must stay is no loss.
      } catch (error) {
        refusal = error;
        const atFault = ended.filter(({ column }) => column === error.column);
        if (atFault.length) ended = atFault;
      }
      this.#changes = this.#changes.filter((change) => !ended.includes(change));
      this.dispatchEvent(new Event("read"));
    }
    if (refusal) throw refusal;
  }
}

/** A replaced reading is deleted, unless a tree may have been grown from it, here or anywhere else. */
async function discard(old, successor) {
  const { items, next } = await get("trees", { limit: 100 });
  const sawAll = !next || new Date(items.at(-1).created_at) < new Date(old.created_at);
  if (!sawAll || items.some(({ dataset }) => dataset === old.id)) return;
  await send("DELETE", datasetPath(old.id));
  noteSuccessor(old.id, successor.id);
}
