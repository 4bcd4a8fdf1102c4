"""The service's replies as lines for people to read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from gainwood.cli.terminal import aligned
from gainwood.shares import percent

Reply = Mapping[str, Any]

_BAR_WIDTH = 20
_MOST_COLUMNS_NAMED = 10
_SCORES = {
    "cross_validated": "cross-validated",
    "out_of_bag": "out of bag",
    "training": "on the training rows",
    "baseline": "for a single leaf",
}
_METRICS = {
    "accuracy": "Accuracy",
    "roc_auc": "AUC",
    "log_loss": "Log loss",
    "cost": "Cost",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}


def column_types(tree: Reply) -> Iterator[str]:
    """So that a misread column shows at once."""
    for kind in ("numeric", "datetime", "categorical"):
        if names := [column["name"] for column in tree["columns"] if column["type"] == kind]:
            n_more = len(names) - _MOST_COLUMNS_NAMED
            more = f" and {n_more:,} more" if n_more > 0 else ""
            yield f"{kind.title()}: {', '.join(names[:_MOST_COLUMNS_NAMED])}{more}"


def scores(tree: Reply) -> Iterator[str]:
    known = {words: tree["scores"][kind] for kind, words in _SCORES.items() if tree["scores"].get(kind)}
    yield from _score_lines(known, ("accuracy", "roc_auc", "cost", "rmse"))
    if tree["positive_class"] is not None:
        yield f"Positive class: {figure(tree['positive_class'])}"


def forest(tree: Reply) -> Iterator[str]:
    """In place of an outline."""
    size = "1 tree" if tree["tree_count"] == 1 else f"{tree['tree_count']:,} trees"
    yield f"A forest of {size}, with {tree['leaf_count']:,} leaves in all."
    yield f"To read one of them: gainwood explain {tree['id']} --member 0"
    yield from importance(tree["importance"])


def evaluation(reply: Reply) -> Iterator[str]:
    rows = "1 row" if reply["row_count"] == 1 else f"{reply['row_count']:,} rows"
    yield from _score_lines({f"on {rows}": reply, _SCORES["baseline"]: reply["baseline"]}, _METRICS)
    if reply["classes"]:
        names = ["(others)" if label is None else figure(label) for label in reply["classes"]]
        lines = [
            (name, *(f"{count:,.7g}" for count in counts), _share(each["precision"]), _share(each["recall"]))
            for name, counts, each in zip(names, reply["confusion_matrix"], reply["by_class"], strict=True)
        ]
        yield from ("", *aligned([("actual ↓ predicted →", *names, "precision", "recall"), *lines]))


def _share(share: float | None) -> str:
    return "-" if share is None else percent(share)


def _score_lines(scores: Mapping[str, Reply], metrics: Iterable[str]) -> Iterator[str]:
    """`scores` has each set of scores by the words that follow its figures."""
    for metric in metrics:
        shown = percent if metric == "accuracy" else ("{:.3f}" if metric == "roc_auc" else "{:.4g}").format
        figures = [f"{shown(each[metric])} {words}" for words, each in scores.items() if each.get(metric) is not None]
        if figures:
            yield f"{_METRICS[metric]}: {', '.join(figures)}"


def importance(shares: Mapping[str, float]) -> Iterator[str]:
    ranked = list(shares.items())[:_MOST_COLUMNS_NAMED]
    rows = [(name, percent(share), "█" * round(share * _BAR_WIDTH)) for name, share in ranked]
    if rows:
        yield from ("", "Importance", *aligned(rows, "  "))
    if len(shares) > len(ranked):
        yield f"  and {len(shares) - len(ranked):,} more columns"


def candidates(node: Reply) -> Iterator[str]:
    """The table that a textbook works by hand."""
    impurity = f"entropy {node['entropy']:.3f}" if "entropy" in node else f"variance {node['variance']:.4g}"
    where, answer = node["condition"] or "all rows", figure(node["prediction"])
    yield f"Node {node['id']} ({where}): {node['count']:,.10g} rows, {impurity}, predicts {answer}"
    yield node["estimate"]["detail"]
    if node["children"]:
        yield f"Its children are the nodes {', '.join(map(str, node['children']))}."
    names = ("gain", "gain_ratio", "conditional_gini") if "entropy" in node else ("variance_reduction",)
    style = ".4f" if "entropy" in node else ".4g"
    rows = [
        (
            each["feature"] + ("" if each["threshold"] is None else f" <= {each['threshold']}"),
            *(f"{each[name]:{style}}" for name in names),
            each["verdict"].replace("_", " "),
        )
        for each in node["candidates"]
    ]
    if rows:
        yield from aligned([("candidate", *(name.replace("_", " ") for name in names), "verdict"), *rows], "  ")


def explanations(reply: Reply) -> Iterator[str]:
    for number, each in enumerate(reply["explanations"]):
        headline, subject = f"Row {number}: {figure(each['prediction'])}", "the value"
        if "explained_class" in each:
            label, bounds = each["explained_class"], " to ".join(map(percent, each.get("probability_interval", ())))
            chance = each["probabilities"][list(map(repr, reply["classes"])).index(repr(label))]  # True is not 1.
            subject = f"P({figure(label)})"
            headline += f"  [{subject} = {percent(chance)}{bounds and f', 95% interval {bounds}'}]"
        yield from ([""] if number else [])
        yield headline
        if "rule" in each:  # A forest has none.
            yield f"  {each['rule']}"
        if "estimate" in each:
            yield f"  {each['estimate']['detail']}"
        if each["reasons"]:
            yield f"  Reasons, the strongest first: {'; '.join(reason['condition'] for reason in each['reasons'])}"
        style = ".3f" if "explained_class" in each else ".4g"
        parts = [(f"{part:+{style}}", name) for name, part in each["contributions"].items() if float(f"{part:{style}}")]
        if parts:
            yield from (
                f"  Contributions to {subject}, from a base of {each['base']:{style}}:",
                *aligned(parts, "    "),
            )
        others = each.get("counterfactuals", ())
        yield from (["  It would be:"] if any(other["changes"] for other in others) else [])
        for other in others:
            if changes := " and ".join(f"{name} = {value}" for name, value in other["changes"].items()):
                yield f"    {figure(other['prediction'])} with {changes}"


def predictions(rows: Sequence[Sequence[str]]) -> list[str]:
    """`rows` is a table reply in CSV, its header first."""
    rounded = {at for at, name in enumerate(rows[0]) if name.startswith("probability_")}

    def cell(at: int, text: str) -> str:
        try:
            return f"{float(text):.3f}" if at in rounded else text
        except ValueError:  # The header, or a kept column with such a name.
            return text

    return aligned([[cell(at, text) for at, text in enumerate(row)] for row in rows])


def trees(items: Iterable[Reply], aliases: Iterable[Reply]) -> list[str]:
    names: dict[str, list[str]] = {}
    for alias in aliases:
        names.setdefault(alias["tree"], []).append(alias["name"])
    rows = [
        (
            tree["id"],
            ",".join(names.get(tree["id"], ())),
            f"training {percent(tree['progress'], 0)}" if tree["status"] == "training" else tree["status"],
            tree["algorithm"],
            tree["target"],
            figure(tree["leaf_count"] or ""),
            _local(tree["created_at"]),
        )
        for tree in items
    ]
    return aligned([("ID", "ALIASES", "STATUS", "ALGORITHM", "TARGET", "LEAVES", "CREATED"), *rows])


def datasets(items: Iterable[Reply]) -> list[str]:
    rows = [
        (each["id"], figure(each["row_count"]), figure(each["column_count"]), _local(each["created_at"]))
        for each in items
    ]
    return aligned([("ID", "ROWS", "COLUMNS", "CREATED"), *rows])


def aliases(items: Iterable[Reply]) -> list[str]:
    rows = [(each["name"], each["tree"], _local(each["updated_at"])) for each in items]
    return aligned([("NAME", "TREE", "MOVED"), *rows])


def history(changes: Iterable[Reply]) -> list[str]:
    def told(each: Reply) -> str:
        words = {"move": ["forced move" if each["forced"] else "move"], "delete": ["deletion"]}.get(each["change"], [])
        return ", ".join(words + ([f"rules (now {len(each['rules'])})"] if "rules" in each else []))

    rows = [(_local(each["moved_at"]), each["by"] or "", each["tree"], told(each)) for each in changes]
    return aligned([("WHEN", "BY", "TREE", "CHANGE"), *rows])


def keys(items: Iterable[Reply]) -> list[str]:
    rows = [
        (each["name"], each["role"], ", ".join(each["aliases"] or ["(all)"]), _local(each["created_at"]))
        for each in items
    ]
    return aligned([("NAME", "ROLE", "ALIASES", "CREATED"), *rows])


def figure(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _local(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"
