// An alias's rules with their proofs, and adding or removing one.

import { configureAlias } from "../../lib/aliases.js";
import { post, treePath } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { outlet } from "../../lib/outcomes.js";
import { finding, findings } from "../../lib/refusals.js";
import { button, section } from "../../lib/widgets.js";
import { isSame } from "./parts.js";
import { ruleForm } from "./rule-form.js";

export async function rulesView(context) {
  const { name, alias, tree, isAdmin, refresh } = context;
  if (tree.tree_count) return section("Rules", "It serves a forest, and no rule can be proved of a forest.");
  const [proofs, removal] = [outlet(), outlet()];
  const check = async (rules) => (await post(treePath(tree.id, "/check"), { json: { rules } })).results;
  // Changes are made to the rules as they are by then, so that those of others stay.
  const without = (rule, { rules }) => rules.filter((each) => !isSame(each, rule));

  async function add(rule) {
    try {
      await configureAlias(name, (now) => ({ rules: [...without(rule, now), rule] }));
    } catch (error) {
      if (error.code !== "unproved_rule") throw error;
      const verdict = "The rule was not added, since the tree that the alias serves is not proved to keep it.";
      return [h("p.notice.problem", { role: "alert" }, verdict), findings(error.results, tree)];
    }
    await refresh();
  }

  async function remove(rule, { statement }) {
    const text = [h("p", h("bdi", statement)), h("p", "The alias will then accept trees that break it.")];
    const question = () => ({ title: "Remove this rule?", text, action: "Remove the rule", danger: true });
    return (await configureAlias(name, (now) => ({ rules: without(rule, now) }), question)) && refresh();
  }

  const line = (result, index) => {
    const onclick = () => removal.run(() => remove(alias.rules[index], result));
    const label = `Remove the rule ${result.name ?? result.statement}`;
    return finding(result, tree, isAdmin && button("Remove", onclick, { class: "quiet", "aria-label": label }));
  };
  const prove = async () => h("ul.findings", (await check(alias.rules)).map(line));
  proofs.run(() => (alias.rules.length ? prove() : h("p", "It has no rules yet.")), "Proving…");
  return [
    section(
      "Rules",
      "The alias serves only trees that are proved to keep these, for every possible row.",
      proofs.element,
      removal.element,
      !isAdmin && h("small", "This key may add rules. Removing one takes an admin key."),
    ),
    section("A new rule", null, ruleForm(tree, { add, check: async (rule) => findings(await check([rule]), tree) })),
  ];
}
