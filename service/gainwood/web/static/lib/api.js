// Calls to the public API. Addresses are relative, so the page also works under a proxy's path.

export const key = {
  get: () => sessionStorage.getItem("gainwood-key"),
  set: (value) => sessionStorage.setItem("gainwood-key", value),
};

/** A problem reply: its `detail` is the message. */
export class Problem extends Error {
  constructor({ detail, code, option, column }) {
    super(detail);
    Object.assign(this, { code, option, column });
  }
}

export const treePath = (name, rest = "") => `trees/${encodeURIComponent(name)}${rest}`;

/** `query` may hold lists, and empty values are left out. The body is a `file` or `json`. */
export async function send(method, path, { query = {}, json, file, signal } = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one]));
  const search = new URLSearchParams(pairs.filter(([, value]) => value !== "")).toString();
  const headers = { "Content-Type": file ? "application/octet-stream" : "application/json" };
  if (key.get()) headers.Authorization = `Bearer ${key.get()}`;
  let reply;
  try {
    reply = await fetch(search ? `${path}?${search}` : path, {
      method,
      headers,
      signal,
      body: file ?? JSON.stringify(json),
    });
  } catch {
    const orFile = file ? ", or the file has changed since it was chosen" : "";
    throw new Problem({ code: "no_answer", detail: `The service does not answer${orFile}. Check that it is running.` });
  }
  if (reply.ok) return reply;
  const isProblem = reply.headers.get("Content-Type")?.includes("problem+json");
  throw new Problem(isProblem ? await reply.json() : { detail: `The reply was ${reply.status} ${reply.statusText}.` });
}

export const get = async (path, query, signal) => (await send("GET", path, { query, signal })).json();

export const post = async (path, body) => (await send("POST", path, body)).json();

/** The aliases of each tree, by its id. */
export async function aliasesByTree() {
  const names = new Map();
  let cursor = null;
  do {
    const page = await get("aliases", { limit: 1000, cursor });
    for (const { name, tree } of page.items) names.set(tree, [...(names.get(tree) ?? []), name]);
    cursor = page.next;
  } while (cursor);
  return names;
}
