// The tree's scores on a labelled table: as a whole, in charts, at each cut-off and by subgroup.

import { post, treePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { outlet } from "../lib/outcomes.js";
import { hasLargeTable } from "../lib/table-choice.js";
import { notices, section } from "../lib/widgets.js";
import { chartsOf } from "./evaluate/charts.js";
import { scoringChoices } from "./evaluate/choices.js";
import { classesOf } from "./evaluate/classes.js";
import { cutoffSection } from "./evaluate/cutoff.js";
import { groupsOf, scoresOf } from "./evaluate/scores.js";

export async function evaluationView(context, query) {
  const { tree } = context;
  const result = outlet();
  const score = async (signal, options, dataset) => {
    const reply = await post(treePath(tree.id, "/evaluate"), { json: options, signal });
    signal.throwIfAborted();
    const charts = chartsOf(reply, tree);
    return [
      scoresOf(reply, tree, dataset, options),
      notices(reply.warnings),
      reply.groups && groupsOf(reply, tree),
      charts.element,
      reply.cutoffs?.length > 0 && cutoffSection(reply, context, query, charts.mark),
      reply.confusion_matrix && classesOf(reply, context),
    ];
  };
  const evaluate = () =>
    result.run(
      (signal) => choices.withTable(signal, (options, dataset) => dataset && score(signal, options, dataset)),
      "Scoring…",
    );
  const choices = await scoringChoices(tree, query, evaluate);
  evaluate();
  const lead = [
    "Score it on rows whose ",
    h("bdi.name", tree.target),
    " is known. A file that you choose is stored as a table.",
    hasLargeTable(tree) && " The training table is large, so it is scored only if you choose it.",
  ];
  return [section("Evaluate", lead, choices.element), result.element];
}
