"""A tree, its nodes, and its answers for rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gainwood.cli.terminal import aligned
from gainwood.cli.views.figures import Reply, figure, score_lines
from gainwood.errors import NotExpressible
from gainwood.shares import percent

if TYPE_CHECKING:
    from gainwood.client import Client

_MOST_NODES_SHOWN = 40
_BAR_WIDTH = 20
_MOST_COLUMNS_NAMED = 10
_SCORES = {
    "cross_validated": "cross-validated",
    "out_of_bag": "out of bag",
    "training": "on the training rows",
    "baseline": "for a single leaf",
}


def outline(client: "Client", tree: Mapping[str, Any], depth: int | None, member: int | None = None) -> Iterator[str]:
    """Unless `depth` is given, as many levels as fit on a screen. A forest's `depth` is that of its deepest member."""

    def lines(depth: int) -> list[str]:
        return client.export(tree["id"], "text", depth=depth, member=member).decode().removesuffix("\n").split("\n")

    if depth is not None or tree["node_count"] <= _MOST_NODES_SHOWN:
        yield from lines(tree["depth"] if depth is None else depth)
        return
    shown, depth = lines(0), 0
    with suppress(NotExpressible):
        while depth < tree["depth"] and len(deeper := lines(depth + 1)) <= _MOST_NODES_SHOWN + 1:
            shown, depth = deeper, depth + 1
    yield from shown
    if depth < tree["depth"]:
        named = tree["id"] if member is None else f"{tree['id']} --member {member}"
        yield f"Shown to depth {depth}. For all of it: gainwood explain {named} --depth {tree['depth']}"


def column_types(tree: Reply) -> Iterator[str]:
    """So that a misread column shows at once."""
    for kind in ("numeric", "datetime", "categorical"):
        if names := [column["name"] for column in tree["columns"] if column["type"] == kind]:
            n_more = len(names) - _MOST_COLUMNS_NAMED
            more = f" and {n_more:,} more" if n_more > 0 else ""
            yield f"{kind.title()}: {', '.join(names[:_MOST_COLUMNS_NAMED])}{more}"


def scores(tree: Reply) -> Iterator[str]:
    known = {words: tree["scores"][kind] for kind, words in _SCORES.items() if tree["scores"].get(kind)}
    yield from score_lines(known, ("accuracy", "roc_auc", "cost", "rmse"))
    if tree["positive_class"] is not None:
        yield f"Positive class: {figure(tree['positive_class'])}"


def forest(tree: Reply) -> Iterator[str]:
    """In place of an outline."""
    size = "1 tree" if tree["tree_count"] == 1 else f"{tree['tree_count']:,} trees"
    yield f"A forest of {size}, with {tree['leaf_count']:,} leaves in all."
    yield f"To read one of them: gainwood explain {tree['id']} --member 0"
    yield from importance(tree["importance"])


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
