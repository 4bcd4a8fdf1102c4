// Calls to the public API. Addresses are relative, so the page also works under a proxy's path.

import { queryPairs } from "./address.js";

const MOST_ITEMS = 1000; // On one page of a list.
const POLL_SECONDS = 0.5;
const RETRY_MILLISECONDS = 1000;

/** The service takes probabilities or costs this near to each other as equal, when it decides. */
export const TOLERANCE = 1e-9;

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
  if (status === 401) {
    dispatchEvent(new Event("keyneeded"));
    const lack = key.get() ? "The service no longer accepts this tab's key" : "This service needs a key";
    throw new Problem({ status, code: "unauthorized", detail: `${lack}. Press Key, at the top, to enter one.` });
  }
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

/** The first `most` items of a list, and its `next` if there are more. */
export async function getSome(path, query, most, signal) {
  const items = [];
  let next = null;
  do {
    const page = await get(path, { ...query, limit: Math.min(most - items.length, MOST_ITEMS), cursor: next }, signal);
    items.push(...page.items);
    next = page.next;
  } while (next && items.length < most);
  return { items, next };
}

export const getAll = async (path, query, signal) => (await getSome(path, query, Infinity, signal)).items;

export const isUnfinished = ({ status }) => status === "queued" || status === "training";

/** Whether the same request may succeed later, as after a restart of the service. */
export const mayPass = ({ code, status }) => code === "no_answer" || [502, 503, 504].includes(status);

/** The tree once it is ready or has failed. `onupdate` gets each state, and null while the service is away. */
export async function untilEnded(tree, signal, onupdate) {
  while (isUnfinished(tree)) {
    try {
      onupdate((tree = await get(treePath(tree.id), { wait: POLL_SECONDS }, signal)));
    } catch (error) {
      if (!mayPass(error)) throw error;
      onupdate(null);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
  return tree;
}

/** The aliases of each tree, by its id. */
export async function aliasesByTree() {
  const names = new Map();
  for (const { name, tree } of await getAll("aliases")) names.set(tree, [...(names.get(tree) ?? []), name]);
  return names;
}
