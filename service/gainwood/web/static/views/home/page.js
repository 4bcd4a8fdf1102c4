// The first page: a way to bring a table, and what the service holds already.

import { send } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { form, outlet } from "../../lib/outcomes.js";
import { button, field, fileButton } from "../../lib/widgets.js";
import { offered } from "../table/readings.js";
import { arrivals, bring } from "./arrivals.js";
import { lists } from "./lists.js";

/** `choices` are those of the training form, as its address has them. */
const EXAMPLES = [
  { file: "loan.csv", title: "Loan applications", about: "15 rows that textbooks work by hand" },
  {
    file: "buys_computer.csv",
    title: "Who buys a computer",
    about: "1,024 customers in weighted rows",
    choices: { weight: "計數" },
  },
  {
    file: "made_up_credit.csv",
    title: "Credit risk",
    about: "3,000 made-up loans, 9% of them bad",
    choices: {
      target: "status",
      positive_class: "bad",
      group: "customer_no",
      time: "app_date",
      ignore: ["application_id", "sex"],
      increasing: ["debt_ratio", "late_payments"],
      decreasing: "bureau_score",
      costs: JSON.stringify({ bad: { good: 5 } }),
    },
  },
];

export function homePage(_, { signal }) {
  const top = welcome(signal);
  const element = h("div.page.stack.roomy", top);
  let shown;
  signal.addEventListener("abort", () => shown?.stop());

  function show(_view, query) {
    shown?.stop();
    shown = lists(query);
    fill(element, top, shown.element);
    return shown.load();
  }
  return { element, show };
}

function welcome(signal) {
  const result = outlet();
  const start = ({ file, choices }) =>
    result.run(async () => {
      const bytes = await (await send("GET", `static/examples/${file}`)).blob();
      if (!signal.aborted) await bring([new File([bytes], file)], choices);
    });
  const hover = (isOver) => () => zone.classList.toggle("over", isOver);
  const zone = h(
    "div.dropzone",
    h("strong", "Drop a table here"),
    h("span.muted", "CSV, Excel, ods, JSON, Parquet, Arrow, ARFF, SPSS, Stata or SAS, also zipped"),
    fileButton("Choose a file", (file) => bring([file]), { class: "primary" }),
  );
  const examples = EXAMPLES.map((example) =>
    button([h("strong", example.title), h("span.muted", example.about)], () => start(example), { class: "example" }),
  );
  return h(
    "section.stack",
    { ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
    h(
      "header.welcome",
      h("h1", "Decision trees you can answer for"),
      h("p.muted", "Grow a tree from a table, see why it splits where it does, and explain each decision."),
    ),
    h("div.ways-in", zone, h("div.examples", h("span.eyebrow", "Or try an example"), examples)),
    h("details", h("summary", "A table too large to send"), sourceForm()),
    result.element,
    arrivals(signal),
  );
}

const sourceForm = () =>
  form(
    ".stack.tight",
    ({ source }) => bring([offered(source.value.trim())]).then(() => null),
    h("p.muted", "If the service's operator offers a folder or bucket, Parquet files in it are read where they are."),
    h(
      "div.row.ends",
      field("Source", h("input", { name: "source", required: true, placeholder: "such as loans/2026" })),
      h("button", "Register"),
    ),
  );
