"""The API's options as flags. The service checks their values, so that each rule is written once."""

import inspect
import json
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import typer

Command = Callable[..., None]

_LISTS = ("COLUMN…", "TEXT…")


class Flag(NamedTuple):
    takes: str  # Nothing for a switch; with "…" if it may be repeated.
    help: str


READING = {
    "categorical": Flag("COLUMN…", "Read this column as categories."),
    "numeric": Flag("COLUMN…", "Read this column as numbers."),
    "missing": Flag("TEXT…", "A marker of a missing value, such as -999."),
    "delimiter": Flag("CHAR", "The character between cells, or tab."),
    "decimal": Flag("CHAR", "The decimal mark: . or ,"),
    "encoding": Flag("NAME", "The text encoding, such as cp1251."),
    "date_format": Flag("CODES", "How dates are written, such as %d/%m/%Y."),
    "header_row": Flag("N", "The line that names the columns, from 1. 0 if none does."),
    "sheet": Flag("NAME", "A workbook's sheet, by name or position."),
}
TRAINING = {
    "algorithm": Flag("NAME", "auto (default), id3, c4.5, cart or forest."),
    "task": Flag("NAME", "classification or regression. Default: by the target."),
    "features": Flag("COLUMN…", "Use only these columns."),
    "ignore": Flag("COLUMN…", "Leave this column out."),
    "weight": Flag("COLUMN", "A column of row weights."),
    "weight_kind": Flag("NAME", "frequency (default) or sampling."),
    "costs": Flag("JSON", "Actual class → predicted class → cost, or balanced."),
    "criterion": Flag("NAME", "For CART: gini, entropy or squared_error."),
    "positive_class": Flag("CLASS", "Of two classes, the one that rates and AUC speak of."),
    "metric": Flag("NAME", "What cross-validation chooses by: accuracy, roc_auc or log_loss."),
    "group": Flag("COLUMN", "Rows that share this column's value stay in one fold."),
    "time": Flag("COLUMN", "Each fold trains on this column's past, and tests on what follows."),
    "ordered": Flag("JSON", "Column → its levels from low to high."),
    "monotonic": Flag("JSON", "For CART: column → increasing or decreasing."),
    "cutoff": Flag("X", "Predict the positive class from this probability up."),
    "first_split": Flag("TEST", 'The root\'s test: a column, or JSON such as {"feature": "age", "threshold": 18}.'),
    "seed": Flag("N", "Deals the folds of cross-validation."),
    "cross_validate": Flag("", "Report cross-validated scores in any case."),
}
NAMING = {
    "name": Flag("TEXT", "What people call it."),
    "tags": Flag("TEXT…", "A word to find it by."),
}
FINDING = {
    "search": Flag("TEXT", "Only those with each of these words in their name, tags, id, target, table or aliases."),
    "tag": Flag("TEXT…", "Only those with this tag."),
}
SERVING = {
    "alias": Flag("NAME", "Point this alias at the tree once it is ready."),
    "force": Flag("", "Move the alias even if the tree could break its callers."),
}
FOREST = {
    "tree_count": Flag("N", "How many trees to grow. Default: 100"),
    "features_per_split": Flag("N", "How many columns are drawn for each split to choose from."),
}
SIZE = {
    "max_depth": Flag("N", "The root has depth 0."),
    "max_leaves": Flag("N", "The best splits are kept first."),
    "min_leaf_count": Flag("N", "The fewest rows in a leaf; for C4.5, in two branches of each split."),
    "pruning": Flag("NAME", "none, min_gain, entropy_loss, error_based or cost_complexity."),
    "min_gain": Flag("X", "Merge splits that gain less."),
    "alpha": Flag("X", "The price of a leaf."),
    "confidence_factor": Flag("X", "For error_based pruning. Lower prunes more."),
}
PRUNING = {name: flag for name, flag in SIZE.items() if name != "min_leaf_count"}
EDITING = {
    "node": Flag("N", "The root is 0, and `gainwood explain --node N` names a node's children."),
    "split": Flag("TEST", 'Force a test: a column, or JSON such as {"feature": "age", "threshold": 18}.'),
    "leaf": Flag("", "Make the node a leaf."),
    "prediction": Flag("CLASS", "Make the node a leaf with this decision."),
    "grow": Flag("", "Grow below the node anew."),
    "cutoff": TRAINING["cutoff"],
    "dataset": Flag("ID", "The rows to grow on. By itself: keep the tests, and count these rows."),
}
CHANGES = {
    "fixed": Flag("COLUMN…", "Counterfactuals may not change this column."),
    "increase_only": Flag("COLUMN…", "They may only raise it."),
    "decrease_only": Flag("COLUMN…", "They may only lower it."),
}
ROWS = {
    "strict": Flag("", "Refuse a row with a missing, unseen or out-of-range value on its path."),
    "allow_absent": Flag("", "Take a column that the rows lack for unknown."),
}
KEEPING = {"keep": Flag("COLUMN…", "Copy this column into the output, beside the predictions.")}
EXPLAINING = {
    "desired": Flag("CLASS", "The prediction that counterfactuals must give."),
    "for_class": Flag("CLASS", "The class whose probability is explained."),
    "counterfactuals": Flag("N", "At most this many for each row. Default: 3"),
}
EVALUATING = {
    "target": Flag("COLUMN", "The column of true answers. Default: the tree's target."),
    "weight": TRAINING["weight"],
    "weight_kind": Flag("NAME", "frequency or sampling. Default: as in training."),
    "group": Flag("COLUMN", "Rows that share its value are not independent. Default: as in training."),
    "period": Flag("NAME", "For --by with dates: month, quarter or year."),
    "by": Flag("COLUMN", "Also score each group of this column. Dates go by month or year."),
    "allow_absent": ROWS["allow_absent"],
}
REPORT = {
    "dataset": Flag("ID", "The stored table to score the tree on."),
    **EVALUATING,
    "by": EVALUATING["by"]._replace(takes="COLUMN…"),
}
COMPARING = {
    "dataset": Flag("ID", "A stored table, whose rows are counted in each region."),
    "tolerance": Flag("X", "For regression: values this close are the same."),
    "allow_absent": ROWS["allow_absent"],
}
DRIFT = {
    "window_seconds": Flag("N", "How far back to count the rows that the tree has answered."),
    "dataset": Flag("ID", "Compare this stored table instead."),
    "allow_absent": ROWS["allow_absent"],
}
ALIAS = {
    "gate": Flag("JSON", 'Refuse a tree that scores worse: {"dataset": "ds_…", "metric": "roc_auc"}. {} removes it.'),
    "record": Flag("JSON", 'Store every answer: {"key": "application_id", "days": 365}. {} stops that.'),
    "force": SERVING["force"],
}
DECISIONS = {
    "key": Flag("VALUE", "Only those for this value of the alias's key column."),
    "since": Flag("TIME", "Only those from this date or time on."),
    "until": Flag("TIME", "Only those before this date or time."),
}
ALL = READING | TRAINING | NAMING | SERVING | FOREST | SIZE | CHANGES | ROWS | KEEPING | EXPLAINING


def with_flags(panels: Mapping[str, Mapping[str, Flag]]) -> Callable[[Command], Command]:
    """Shows Typer these flags in place of a command's `**options`. `panels` has them by their heading in the help."""

    def extend(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [_parameter(name, flag, title) for title, flags in panels.items() for name, flag in flags.items()]
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__ |= {each.name: each.annotation for each in added}
        return command

    return extend


def spelling(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _parameter(name: str, flag: Flag, panel: str) -> inspect.Parameter:
    kind: Any = list[str] if flag.takes in _LISTS else str if flag.takes else bool
    option = typer.Option(
        spelling(name),
        metavar=flag.takes or None,
        help=flag.help,
        rich_help_panel=panel,
        callback={"JSON": _json_or_word, "TEST": _test}.get(flag.takes),
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _json_or_word(text: str | None) -> Any:
    try:
        return json.loads(text) if text and text.lstrip().startswith("{") else text
    except ValueError as error:
        raise typer.BadParameter(f"This is not valid JSON: {error}.") from None


def _test(text: str | None) -> Any:
    test = _json_or_word(text)
    return {"feature": test} if isinstance(test, str) else test
