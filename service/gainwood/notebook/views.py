"""The API's replies as drawings and small tables."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gainwood.errors import GainwoodError, NotExpressible
from gainwood.notebook.markup import MOST_ROWS, Figure, line, output, table
from gainwood.score_names import SCORE_NAMES
from gainwood.shares import percent

Reply = Mapping[str, Any]

_DEEPEST_DRAWN, _MOST_NODES_DRAWN = 4, 25
_MOST_BRANCHES_DRAWN = 100  # Of a root that has more than would otherwise be drawn.
_MOST_CLASSES, _MOST_REASONS, _MOST_COLUMNS = 12, 3, 10
_SCORES = {
    "cross_validated": "cross-validated",
    "out_of_bag": "out of bag",
    "training": "training rows",
    "baseline": "single leaf",
}


def model(tree: Reply, draw: Callable[[int], bytes]) -> str:
    """`draw` gives the SVG down to a depth. What cannot be drawn gets a summary."""
    if tree["status"] != "ready":
        state = f"{tree['id']}, a model of {tree['target']}"
        if tree["error"]:
            return output(line(f"{state}, failed. {tree['error']['detail']}"))
        return output(line(f"{state}, was {tree['status']} when this was read: {percent(tree['progress'], 0)} done."))
    name = line(f"Stored as {tree['id']}.") if "id" in tree else ""
    if tree["tree_count"]:
        return output(*_summary(tree), name, *_warnings(tree))
    try:
        return output(*_drawing(tree["depth"], draw), name, *_warnings(tree))
    except GainwoodError as error:
        return output(*_summary(tree), name, line(f"It could not be drawn. {error.detail}"))


def _drawing(full_depth: int, draw: Callable[[int], bytes]) -> list[str]:
    """The deepest that is still easy to read."""
    for depth in range(min(full_depth, _DEEPEST_DRAWN), -1, -1):
        try:
            svg = draw(depth).decode()
        except NotExpressible:  # Too many nodes for any drawing.
            continue
        if svg.count(' id="node-') <= (_MOST_NODES_DRAWN if depth > 1 else 1 + _MOST_BRANCHES_DRAWN):
            break
    svg = svg.replace("<svg ", '<svg style="max-width:100%;height:auto" ', 1)
    cut = f"Drawn down to depth {depth} of {full_depth:,}. The svg export has more."
    return [f'<div style="max-height:1400px;overflow:auto">{svg}</div>', line(cut) if depth < full_depth else ""]


def _summary(tree: Reply) -> Iterator[str]:
    count = tree["tree_count"]
    kind = f"A forest of {_counted(count, 'tree', 'trees')}" if count else f"One {tree['algorithm'].upper()} tree"
    yield line(f"{kind} for {tree['target']}: {_counted(tree['leaf_count'], 'leaf', 'leaves')}, depth {tree['depth']}.")
    yield _scores({words: tree["scores"][name] for name, words in _SCORES.items() if tree["scores"].get(name)})
    ranked = list((tree["importance"] or {}).items())[:_MOST_COLUMNS]
    yield table(["column", "importance"], [(name, _share(share)) for name, share in ranked])


def evaluation(reply: Reply) -> str:
    rows = _counted(reply["row_count"], "row", "rows")
    parts = [_scores({f"on {rows}": reply, _SCORES["baseline"]: reply["baseline"]})]
    if reply["classes"]:
        names = ["(others)" if label is None else _text(label) for label in reply["classes"]]
        width = len(names) if len(names) <= _MOST_CLASSES else 0  # A larger matrix would not be small.
        lines = [
            (name, *map(_count, [*counts[:width], each["count"]]), _share(each["precision"]), _share(each["recall"]))
            for name, counts, each in zip(names, reply["confusion_matrix"], reply["by_class"], strict=True)
        ]
        head = ["actual", *(f"predicted {name}" for name in names[:width]), "count", "precision", "recall"]
        parts.append(table(head, lines, "classes"))
    if groups := reply.get("groups"):
        metrics = [metric for metric in SCORE_NAMES if any(group.get(metric) is not None for group in groups)]
        lines = [
            (_text(group["value"]), _count(group["count"]), *(_score(each, group.get(each)) for each in metrics))
            for group in groups
        ]
        parts.append(table(["group", "count", *(SCORE_NAMES[metric] for metric in metrics)], lines, "groups"))
    return output(*parts, *_warnings(reply))


def _scores(scores: Mapping[str, Reply]) -> str:
    metrics = [metric for metric in SCORE_NAMES if any(each.get(metric) is not None for each in scores.values())]
    rows = [
        (SCORE_NAMES[metric], *(_score(metric, each.get(metric)) for each in scores.values())) for metric in metrics
    ]
    return table(["", *scores], rows)


def explanations(reply: Reply) -> str:
    entries = reply["explanations"][:MOST_ROWS]
    columns: dict[str, Callable[[Reply], str]] = {
        "prediction": lambda each: _text(each["prediction"]),
        "probability": lambda each: _probability(reply, each),
        "rule": lambda each: each.get("rule", ""),
        "reasons": lambda each: "\n".join(
            f"{reason['condition']} ({reason['contribution']:+.3g})" for reason in each["reasons"][:_MOST_REASONS]
        ),
        "nearest other answer": _counterfactual,
    }
    filled = {name: cells for name, cell_of in columns.items() if any(cells := list(map(cell_of, entries)))}
    rows = zip(map(_count, range(len(entries))), *filled.values(), strict=True)
    return output(table(["row", *filled], rows, total=len(reply["explanations"])), *_warnings(reply))


def _probability(reply: Reply, entry: Reply) -> str:
    """Of the predicted class."""
    if "probabilities" not in entry:
        return ""
    return _share(entry["probabilities"][list(map(repr, reply["classes"])).index(repr(entry["prediction"]))])


def _counterfactual(entry: Reply) -> str:
    nearest = next((each for each in entry.get("counterfactuals", ()) if each["changes"]), None)
    return f"{_text(nearest['prediction'])} with {_cells(nearest['changes'])}" if nearest else ""


def nodes(report: Reply) -> str:
    impurity, gain = ("entropy", "gain") if "classes" in report else ("variance", "variance_reduction")
    rows = [
        (
            _count(node["id"]),
            _count(node["depth"]),
            node["condition"] or "all rows",
            _count(node["count"]),
            Figure(f"{node[impurity]:.4g}"),
            _text(node["prediction"]),
            *((split["feature"], Figure(f"{split[gain]:.4g}")) if (split := node["split"]) else ("", "")),
        )
        for node in sorted(report["nodes"], key=lambda node: node["depth"])[:MOST_ROWS]
    ]
    head = ["node", "depth", "condition", "count", impurity, "prediction", "splits on", gain.replace("_", " ")]
    return output(table(head, rows, "nodes, by depth", len(report["nodes"])), *_warnings(report))


def findings(reply: Reply) -> str:
    rows = [
        (each["statement"], each["status"], "\n".join([each["detail"], *map(_cells, _counterexample(each))]))
        for each in reply["results"]
    ]
    return output(table(["rule", "status", "detail"], rows, "rules"))


def _counterexample(finding: Reply) -> Any:
    return finding["counterexample"]["rows"] if finding["counterexample"] else ()


def _warnings(reply: Reply) -> list[str]:
    return [line(f"Warning: {each['detail']}") for each in reply.get("warnings", ())[:MOST_ROWS]]


def _cells(row: Reply) -> str:
    return ", ".join(f"{name} = {'missing' if value is None else value}" for name, value in row.items())


def _text(value: object) -> str:
    return "missing" if value is None else f"{value:.7g}" if isinstance(value, float) else str(value)


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def _count(count: float) -> Figure:
    return Figure(f"{count:,.2f}".removesuffix(".00"))


def _share(share: float | None) -> Figure:
    return Figure("" if share is None else percent(share))


def _score(metric: str, value: float | None) -> Figure:
    if value is None or metric == "accuracy":
        return _share(value)
    return Figure(f"{value:,.5g}" if metric in ("cost", "rmse", "mae") else f"{value:z.3f}")
