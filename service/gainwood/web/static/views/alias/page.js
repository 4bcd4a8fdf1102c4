// An alias's page.

import { treeAddress } from "../../lib/address.js";
import { aliasPath, get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";

export async function aliasPage(name, { signal }) {
  const { tree } = await get(aliasPath(name), {}, signal);
  return { element: h("div.page.stack", h("h1", name), h("a", { href: treeAddress(tree) }, tree)), title: name };
}
