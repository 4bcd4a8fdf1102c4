// What a column's summary tells of it as a target.

const FEW_CLASSES = 20; // As in the service: more distinct whole numbers are a quantity.
const MOST_LISTED = 5; // A summary lists this many categories.

/** The last column, but spreadsheets often end in notes or dates, which nobody predicts. */
export function likelyTarget({ columns, row_count }) {
  const isFreeText = ({ type, distinct_count }) =>
    type === "categorical" && (distinct_count ?? Infinity) > Math.max(FEW_CLASSES, row_count / 2);
  const suits = (column) =>
    column.type !== "datetime" &&
    column.distinct_count !== 1 &&
    column.missing_count < row_count / 2 &&
    !isFreeText(column);
  return (columns.findLast(suits) ?? columns.at(-1)).name;
}

/** Whether the service would fit a regression to it, if no option asked for classes. */
export function isQuantity({ type, minimum, maximum, distinct_count }) {
  const mayBeWhole = [minimum, maximum].every(Number.isInteger) && distinct_count <= maximum - minimum + 1;
  return type === "numeric" && (!mayBeWhole || (distinct_count ?? Infinity) > FEW_CLASSES);
}

/** Its classes as text, if they are few and the summary tells them all. Otherwise none. */
export function classesOf(column) {
  const { commonest, minimum, maximum, distinct_count } = column;
  if (!(distinct_count >= 2 && distinct_count <= MOST_LISTED) || isQuantity(column)) return [];
  if (commonest) return commonest.map(({ value }) => String(value));
  if (distinct_count === 2) return [minimum, maximum].map(String);
  return maximum - minimum + 1 === distinct_count
    ? Array.from({ length: distinct_count }, (_, at) => `${minimum + at}`)
    : [];
}
