// Files that the service writes. They are fetched and then saved, since a plain link could not send the key.

import { send, treePath } from "./api.js";
import { h } from "./dom.js";

const KEPT_MILLISECONDS = 60_000; // Until the browser has surely read the file.

export async function exportOf(tree, query, signal) {
  const reply = await send("GET", treePath(tree.id, "/export"), { query, signal });
  const [, name] = reply.headers.get("Content-Disposition").match(/filename="(.+?)"/);
  const content = await reply.blob();
  return new File([content], name, { type: content.type });
}

export function save(file) {
  const href = URL.createObjectURL(file);
  h("a", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MILLISECONDS);
}
