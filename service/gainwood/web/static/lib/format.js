// Numbers and names as people read them. The page is in English, and so are its numbers.

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const withMinus = (text) => text.replace("-", "−");
const threeDigits = formatter({ maximumSignificantDigits: 3 });
const fourDigits = formatter({ maximumSignificantDigits: 4 });
const whole = formatter({ maximumFractionDigits: 0 });
const hundredths = formatter({ maximumFractionDigits: 2 });
const dateAndTime = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" }).format;

const NONE = "–";
const ALGORITHMS = { auto: "Auto", id3: "ID3", "c4.5": "C4.5", cart: "CART", forest: "Forest" };
const METRICS = {
  accuracy: "Accuracy",
  log_loss: "Log loss",
  roc_auc: "ROC AUC",
  ks: "KS",
  average_precision: "Average precision",
  brier: "Brier score",
  cost: "Mean cost",
  rmse: "RMSE",
  mae: "MAE",
  r2: "R²",
};
const HEADLINES = { accuracy: "accuracy", roc_auc: "AUC", rmse: "RMSE" };

/** A sum of weights. */
export const count = (value) => (value < 1 ? threeDigits : value < 1000 ? hundredths : whole)(value);

export const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;

/** A measured figure of any size. A date is given back as it is. */
export function figure(value) {
  if (typeof value !== "number") return value ?? NONE;
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-5)) return withMinus(value.toExponential(2));
  return withMinus((size >= 1000 ? whole : fourDigits)(value + 0));
}

/** A small figure gets more decimals. In a column of figures the `largest` decides for all. */
export const bits = (value, largest = Math.abs(value)) =>
  withMinus(value.toFixed(largest < 0.01 && largest >= 5e-6 ? 5 : 3));

/** Only 0 and 1 are 0% and 100%. `percent` in shares.py must agree. */
export function percent(share, digits = 1) {
  if (!(share > 0 && share < 1)) return typeof share === "number" ? `${Math.round(100 * share)}%` : NONE;
  const steps = 100 * 10 ** digits;
  const bound = share * steps < 1 ? "<" : share * steps > steps - 1 ? ">" : "";
  return `${bound}${(Math.min(Math.max(Math.round(share * steps), 1), steps - 1) / 10 ** digits).toFixed(digits)}%`;
}

export const signed = (value, format) => (value < 0 ? "−" : "+") + format(Math.abs(value));

export const moment = (text) => dateAndTime(new Date(text));

export const algorithmName = (name) => ALGORITHMS[name] ?? name;

export const metricName = (name) => METRICS[name] ?? name;

export function metricValue(name, value) {
  if (name === "roc_auc") return value?.toFixed(3) ?? NONE;
  return name === "accuracy" ? percent(value) : figure(value);
}

/** A class as it was sent, or a regression's value. */
export const answer = (tree, value) => (tree.task === "regression" ? figure(value) : String(value));

/** Of one kind of scores, those that sum a tree up. */
export const scoresOf = (values, headlines = HEADLINES) =>
  Object.entries(headlines)
    .filter(([name]) => values && name in values)
    .map(([name, label]) => ({ value: metricValue(name, values[name]), label }));

/** The scores that sum a tree up, on rows that it had not seen if there are such. */
export function headlineScores({ scores }) {
  const [kind, values] = [
    ["cross-validated", scores.cross_validated],
    ["out-of-bag", scores.out_of_bag],
    ["training", scores.training ?? {}],
  ].find(([, values]) => values);
  return scoresOf(values).map(({ value, label }) => ({ value, label: `${kind} ${label}` }));
}

export const describeDataset = (dataset) =>
  `${counted(dataset.row_count, "row")} × ${counted(dataset.column_count, "column")}`;
