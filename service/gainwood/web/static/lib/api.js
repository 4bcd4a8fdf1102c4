// Calls to the public API. Addresses are relative, so the page also works under a proxy's path.

import { queryPairs } from "./address.js";

export const key = {
  get: () => sessionStorage.getItem("gainwood-key"),
  set: (value) => sessionStorage.setItem("gainwood-key", value),
};

/** A problem reply: its `detail` is the message, and its `code`, `status` and other facts are properties. */
export class Problem extends Error {
  constructor({ detail, ...facts }) {
    super(detail);
    Object.assign(this, facts);
  }
}

export const treePath = (name, rest = "") => `trees/${encodeURIComponent(name)}${rest}`;

export const aliasPath = (name, rest = "") => `aliases/${encodeURIComponent(name)}${rest}`;

export const datasetPath = (id) => `datasets/${encodeURIComponent(id)}`;

/** `query` may hold lists, and empty values are left out. The body is a `file` or `json`. */
export async function send(method, path, { query = {}, json, file, headers: given, signal } = {}) {
  const search = new URLSearchParams(queryPairs(query)).toString();
  const headers = {
    "Content-Type": file ? "application/octet-stream" : "application/json",
    ...(key.get() && { Authorization: `Bearer ${key.get()}` }),
    ...given,
  };
  let reply;
  try {
    reply = await fetch(search ? `${path}?${search}` : path, {
      method,
      headers,
      signal,
      body: file ?? JSON.stringify(json),
    });
  } catch {
    signal?.throwIfAborted();
    const orFile = file ? ", or the file has changed since it was chosen" : "";
    throw new Problem({ code: "no_answer", detail: `The service does not answer${orFile}. Check that it is running.` });
  }
  if (reply.ok) return reply;
  const isProblem = reply.headers.get("Content-Type")?.includes("problem+json");
  const { status, statusText } = reply;
  throw new Problem(isProblem ? await reply.json() : { status, detail: `The reply was ${status} ${statusText}.` });
}

export const get = async (path, query, signal) => (await send("GET", path, { query, signal })).json();

export const post = async (path, body) => (await send("POST", path, body)).json();

/** A resource with its `etag`, for a later `If-Match`. Null if there is none. */
export async function find(path, signal) {
  try {
    const reply = await send("GET", path, { signal });
    return { ...(await reply.json()), etag: reply.headers.get("ETag") };
  } catch (error) {
    if (error.code === "not_found") return null;
    throw error;
  }
}

/** Every item of a list. */
export async function getAll(path, query, signal) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(path, { ...query, limit: 1000, cursor }, signal);
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

/** The aliases of each tree, by its id. */
export async function aliasesByTree() {
  const names = new Map();
  for (const { name, tree } of await getAll("aliases")) names.set(tree, [...(names.get(tree) ?? []), name]);
  return names;
}
