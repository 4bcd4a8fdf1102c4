// The service keeps a table's typed cells, and not its file. So the browser keeps the file for a day, to read it again.

const KEPT_MILLISECONDS = 24 * 3600 * 1000;
const STORE = "entries";

/** This tab's own entries: it need not wait for a large file to be written, nor for a browser that refuses to. */
const own = new Map();

const done = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const database = (async () => {
  const request = indexedDB.open("gainwood-files");
  request.onupgradeneeded = () => request.result.createObjectStore(STORE).createIndex("keptAt", "keptAt");
  return done(request);
})();

/** Without room or permission, a file is merely not there after a reload. */
const inStore = (action) =>
  database.then((open) => done(action(open.transaction(STORE, "readwrite").objectStore(STORE)))).catch(() => undefined);

const read = async (key) => own.get(key) ?? inStore((store) => store.get(key));

function write(key, entry) {
  own.set(key, entry);
  inStore((store) => store.put({ ...entry, keptAt: Date.now() }, key));
}

function erase(key) {
  own.delete(key);
  return inStore((store) => store.delete(key));
}

/** A source is `{file, reading, dates}`. All readings of a file share one copy of it, under `fileKey`. */
export function keepSource(id, { file, fileKey, reading, dates }) {
  if (!fileKey) write((fileKey = `file of ${id}`), { file });
  write(id, { fileKey, reading, dates });
  return { file, fileKey, reading, dates };
}

/** Null if this browser does not have the table's file. */
export async function sourceOf(id) {
  const { fileKey, reading, dates } = (await read(id)) ?? {};
  const kept = fileKey && (await read(fileKey));
  return kept ? { file: kept.file, fileKey, reading, dates } : null;
}

export async function forgetFile(id) {
  const { fileKey } = (await read(id)) ?? {};
  await Promise.all([id, fileKey].filter(Boolean).map(erase));
}

/** Back, or another tab, may still lead to a reading that has been replaced. */
export const noteSuccessor = (id, successor) => write(id, { successor });

export const successorOf = async (id) => (await inStore((store) => store.get(id)))?.successor;

const expired = IDBKeyRange.upperBound(Date.now() - KEPT_MILLISECONDS);
inStore((store) => store.index("keptAt").getAllKeys(expired)).then((keys) => keys?.forEach(erase));
