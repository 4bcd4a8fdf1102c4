// The training form's costs of mistakes. The address holds `costs` as the service takes it: `balanced`, or JSON.

import { fill, h } from "../../lib/dom.js";
import { field, numberInput, select, setChoices } from "../../lib/widgets.js";

export function costControls(query, onchange) {
  const kind = select({ name: "costs", oninput: () => choose(kind.value === "own" ? "{}" : kind.value) }, []);
  const cells = h("div.stack.tight");
  let [classes, shown] = [[], null];

  function choose(costs) {
    query.update({ costs });
    onchange();
  }

  function cell(actual, predicted) {
    const oninput = ({ target }) => {
      const matrix = matrixOf(query);
      const row = { ...matrix[actual], [predicted]: target.value ? target.valueAsNumber : undefined };
      choose(JSON.stringify({ ...matrix, [actual]: row }));
    };
    const value = Object.entries(matrixOf(query)[actual] ?? {}).find(([other]) => other === predicted)?.[1];
    const input = numberInput(null, { min: 0, step: "any", placeholder: "1", value, oninput });
    return h("label.line", h("span", h("bdi.name", actual), " predicted as ", h("bdi.name", predicted)), input);
  }

  function update(newClasses) {
    classes = newClasses;
    const matrix = matrixOf(query);
    const own = matrix || classes.length ? [["own", "a cost for each mistake"]] : [];
    const choices = [["", "equal"], ["balanced", "balanced: rare classes count more"], ...own];
    setChoices(kind, choices, matrix ? "own" : query.get("costs"));
    const state = JSON.stringify(matrix && classes);
    if (state === shown) return;
    shown = state;
    const mistakes = classes.flatMap((actual) =>
      classes.filter((each) => each !== actual).map((each) => [actual, each]),
    );
    fill(cells, matrix && mistakes.map((pair) => cell(...pair)));
  }

  return {
    element: [field("Costs", kind), cells],
    update,
    option: () => matrixOf(query) ?? (kind.value || null),
    summary: () => ({ own: "own costs", balanced: "balanced" })[kind.value],
  };
}

/** Actual class → predicted class → cost, or null. */
function matrixOf(query) {
  try {
    const matrix = JSON.parse(query.get("costs"));
    return typeof matrix === "object" ? matrix : null;
  } catch {
    return null;
  }
}
