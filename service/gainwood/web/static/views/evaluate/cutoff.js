// Who would be flagged at each cut-off, and saving one as an edit.

import { goTo, treeAddress } from "../../lib/address.js";
import { TOLERANCE, post, treePath } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, counted, percent } from "../../lib/format.js";
import { nameAfter } from "../../lib/names.js";
import { form, outlet } from "../../lib/outcomes.js";
import { pause } from "../../lib/pause.js";
import { field, nodeLink, numberInput, pagedTable, section, stat } from "../../lib/widgets.js";
import { ruleOf } from "../../viewer/rule.js";
import { observedCell, rowsHeading } from "./scores.js";

const MOST_CERTAINLY_COMPLETE = 5000; // A longer list of cut-offs may have been thinned out.
const LEAVES_AT_ONCE = 8;
const NOBODY = { flagged_share: 0, precision: null, recall: 0 };

/** `mark(entry)` is told which of the reply's `cutoffs` is on show. */
export function cutoffSection(reply, context, query, mark) {
  const { tree } = context;
  const rising = reply.cutoffs.toReversed();
  const entryAt = (cutoff) => rising.find((entry) => entry.cutoff >= cutoff - TOLERANCE);
  const slider = h("input", { type: "range", max: rising.length - 1, "aria-label": "Cut-off slider" });
  const typed = numberInput("cutoff", { min: 0, max: 1, step: "any", required: true });
  const [figures, words, leaves] = [h("div.stats"), h("p", { role: "status" }), outlet()];
  const saving = h("button.primary", "Save as a new tree");

  function show(cutoff, isChosen = false) {
    const entry = entryAt(cutoff);
    slider.value = entry ? rising.indexOf(entry) : slider.max;
    slider.ariaValueText = `${cutoff}: flags ${percent((entry ?? NOBODY).flagged_share)}`;
    saving.disabled = cutoff === tree.cutoff || Boolean(tree.parameters.costs);
    fill(figures, figuresOf(entry ?? NOBODY, reply));
    fill(words, wordsOf(entry ?? NOBODY, reply));
    mark(entry);
    leaves.run(async (signal) => {
      await pause(signal); // Browsers limit how often an address may change.
      if (isChosen) query.update({ cutoff });
      return reply.leaves && flaggedLeaves(cutoff, reply, context);
    });
  }

  const choose = () => typed.validity.valid && show(typed.valueAsNumber, true);

  async function save() {
    const json = { cutoff: typed.valueAsNumber, name: nameAfter(tree, "edited") };
    const { id } = await post(treePath(tree.id, "/edit"), { json });
    if (!saving.isConnected) return h("p", "Saved as ", h("a", { href: treeAddress(id) }, "a new tree"), ".");
    goTo(treeAddress(id));
  }

  typed.addEventListener("input", choose);
  slider.addEventListener("input", () => {
    typed.value = rounded(rising, slider.valueAsNumber);
    choose();
  });
  const [own, usual] = [rising.find(({ chosen }) => chosen), tree.cutoff ?? 0.5];
  typed.value = query.get("cutoff");
  if (!typed.validity.valid)
    typed.value = !own || entryAt(usual) === own ? usual : rounded(rising, rising.indexOf(own));
  show(typed.valueAsNumber);

  const ends = h("div.row.apart", { "aria-hidden": "true" }, h("small", "flags more"), h("small", "flags fewer"));
  return section(
    "Cut-off",
    `A row is flagged if its probability of “${reply.positive_class}” is at least the cut-off. The rings on the charts follow it.`,
    form(".stack", save, h("div.cutoff", field("Cut-off", typed), h("div", slider, ends), saving)),
    tree.parameters.costs &&
      h("small", "This tree decides by the costs that it was trained with, so no cut-off can be saved."),
    figures,
    words,
    leaves.element,
  );
}

/** The cut-off with the fewest decimals, from two up, that flags the same rows. */
function rounded(rising, index) {
  const { cutoff } = rising[index];
  const below = (rising[index - 1]?.cutoff ?? 0) + 2 * TOLERANCE;
  if (rising.length > MOST_CERTAINLY_COMPLETE) return cutoff;
  const floors = [2, 3, 4, 5, 6].map((digits) => Math.floor((cutoff + TOLERANCE / 2) * 10 ** digits) / 10 ** digits);
  return floors.find((floor) => floor > below) ?? cutoff;
}

const figuresOf = (entry, reply) =>
  Object.entries({ flagged_share: "Flagged", precision: "Precision", recall: "Recall" }).map(([name, label]) =>
    stat(percent(entry[name]), [label, h("small", `now: ${percent(reply[name])}`)]),
  );

function wordsOf({ flagged_share, precision }, { count: all, observed, positive_class, weight }) {
  const amount = (value) => h("strong", count(Math.abs(Number(value.toFixed(6)))));
  const flagged = flagged_share * all;
  const found = flagged * precision;
  return [
    ["It would flag ", amount(flagged), ` of ${counted(all, weight === null ? "row" : "weighted row")}: `],
    [amount(found), " rightly and ", amount(flagged - found), " wrongly. "],
    ["It would miss ", amount(observed * all - found), ` of the “${positive_class}” rows.`],
  ];
}

async function flaggedLeaves(cutoff, reply, { tree, nodes }) {
  const isFlagged = ({ fixed, prediction, predicted }) =>
    fixed ? prediction === reply.positive_class : prediction !== null && predicted >= cutoff - TOLERANCE;
  const flagged = reply.leaves.filter(isFlagged).sort((a, b) => a.fixed - b.fixed || a.predicted - b.predicted);
  const line = async (leaf) => [
    leaf.node_id ? ruleOf(await nodes.conditionsOf(leaf.node_id)) : "All rows",
    [nodeLink(tree.id, leaf.node_id, `Node ${leaf.node_id}`), leaf.fixed && h("small", "fixed by an edit")],
    count(leaf.count),
    percent(leaf.predicted),
    observedCell(leaf, percent),
  ];
  const page = async (start) => ({
    rows: await Promise.all(flagged.slice(start, start + LEAVES_AT_ONCE).map(line)),
    next: start + LEAVES_AT_ONCE < flagged.length && start + LEAVES_AT_ONCE,
  });
  const blends = reply.leaves.some(({ prediction }) => prediction === null);
  const headings = ["Rule", "Leaf", rowsHeading(reply), "#Predicted", "#Observed"];
  return [
    h("h3", flagged.length ? `It would flag ${counted(flagged.length, "leaf", "leaves")}` : "It would flag no leaf"),
    flagged.length > 1 && h("small", "Those nearest to the cut-off come first."),
    flagged.length > 0 && h("div.regions.stack", pagedTable(headings, await page(0), page)),
    blends && h("small", "Rows that C4.5 shares out among several leaves are counted above, but are in no leaf here."),
  ];
}
