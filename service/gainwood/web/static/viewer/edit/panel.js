// The edits that can be made at one node.

import { h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { button } from "../../lib/widgets.js";
import { answerInput } from "../inputs.js";
import { nodeHeading, part } from "../inspector.js";
import { testForm } from "./test.js";

const NOT_FOR_FORESTS =
  "A forest's answer is the mean of many trees, so no one node decides, and its nodes cannot be edited. " +
  "To shape a model by hand, grow a single tree from the same table.";

/** `apply(change)` makes the edit. */
export function editPanel(node, context, apply) {
  const { tree } = context;
  if (tree.tree_count) return h("p.muted", NOT_FOR_FORESTS);
  const action = (text, change, hint) =>
    h(
      "div.action",
      button(text, () => apply(change)),
      h("small", hint),
    );
  return [
    h(
      "header.stack.tight",
      nodeHeading(node, context),
      h(
        "small",
        "An edit replaces all that is below this node, in a new tree. This tree and its aliases stay as they are.",
      ),
    ),
    part(
      node.split ? `Its ${counted(node.children.length, "branch", "branches")}` : "Below it",
      action(node.split ? "Regrow" : "Grow", { grow: true }, "Grows from here, as the training did."),
      node.split && action("Cut back", { leaf: true }, "Makes this node a leaf."),
    ),
    part(
      tree.classes ? "Fix its decision" : "Fix its value",
      decisionForm(node, tree, apply),
      node.fixed && action("Release", { leaf: true }, "Lets it decide by its own rows again."),
    ),
    // Last, since it may list a hundred categories.
    part(
      node.split ? "Change its test" : "Give it a test",
      testForm(node, tree, (split) => apply({ split })),
    ),
  ];
}

function decisionForm(node, tree, apply) {
  const input = answerInput(tree, "Always predict");
  if (tree.classes) input.control.value = tree.classes.indexOf(node.prediction);
  const onsubmit = (event) => {
    event.preventDefault();
    apply({ prediction: input.read() });
  };
  return h("form.row.ends.decision", { onsubmit }, input.element, h("button", node.split ? "Fix as a leaf" : "Fix"));
}
