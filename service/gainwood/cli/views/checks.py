"""Scores, proofs, differences and drift."""

import math
from collections.abc import Iterator, Sequence

from gainwood.cli.terminal import aligned
from gainwood.cli.views.figures import Reply, cells, figure, score_lines, share
from gainwood.score_names import SCORE_NAMES

_MOST_SHOWN = 20
_RATES = ("missing", "unseen", "out_of_range")


def evaluation(reply: Reply) -> Iterator[str]:
    rows = "1 row" if reply["row_count"] == 1 else f"{reply['row_count']:,} rows"
    yield from score_lines({f"on {rows}": reply, "for a single leaf": reply["baseline"]}, SCORE_NAMES)
    if reply["classes"]:
        names = ["(others)" if label is None else figure(label) for label in reply["classes"]]
        lines = [
            (name, *(f"{count:,.7g}" for count in counts), share(each["precision"]), share(each["recall"]))
            for name, counts, each in zip(names, reply["confusion_matrix"], reply["by_class"], strict=True)
        ]
        yield from ("", *aligned([("actual ↓ predicted →", *names, "precision", "recall"), *lines]))
    if reply["cutoffs"]:
        yield from ("", *_cutoffs(reply["cutoffs"]))
    if reply["groups"]:
        yield from ("", *_groups(reply))


def _cutoffs(cutoffs: Sequence[Reply]) -> list[str]:
    step = -(-len(cutoffs) // _MOST_SHOWN)
    rows = [
        (
            f"{math.floor(each['cutoff'] * 1e4 + 1e-5) / 1e4:.4f}",  # Down, so that it flags its own rows.
            *(share(each[name]) for name in ("flagged_share", "precision", "recall")),
            _decimals(each["lift"]),
            "← now" * each["chosen"],
        )
        for number, each in enumerate(cutoffs)
        if each["chosen"] or not number % step
    ]
    return aligned([("cut-off", "flagged", "precision", "recall", "lift", ""), *rows])


def _groups(reply: Reply) -> list[str]:
    metrics = [name for name in ("accuracy", "roc_auc", "rmse") if reply[name] is not None]
    names = [*metrics, "predicted", "observed"] + ["flagged_share"] * (reply["flagged_share"] is not None)
    rows = [
        (
            "(missing)" if each["value"] is None else figure(each["value"]),
            f"{each['count']:,.7g}",
            *(_decimals(each[name]) for name in names),
        )
        for each in reply["groups"]
    ]
    return aligned([("group", "count", *(SCORE_NAMES.get(name, name.removesuffix("_share")) for name in names)), *rows])


def findings(reply: Reply) -> Iterator[str]:
    for each in reply["results"]:
        yield f"{each['status']}: {each['name'] + ': ' if each['name'] else ''}{each['statement']}"
        if example := each["counterexample"]:
            for row, prediction in zip(example["rows"], example["predictions"], strict=True):
                yield f"  {cells(row)} → {figure(prediction)}"
        elif each["status"] != "proved":
            yield f"  {each['detail']}"


def diff(reply: Reply) -> Iterator[str]:
    if "row_count" in reply:
        part = share(reply["changed_rows"] / reply["row_count"])
        yield f"{reply['changed_rows']:,} of {reply['row_count']:,} rows get another prediction ({part})."
    rows = [
        (
            f"{each['changed_rows']:,}" if "changed_rows" in each else share(each["share"]),
            *map(figure, (each["before"], each["after"])),
            each["rule"],
        )
        for each in reply["regions"][:_MOST_SHOWN]
    ]
    if rows:
        yield from aligned([("rows", "before", "after", "where"), *rows])
    elif reply["complete"]:
        yield "The trees agree on every row."
    if (n_more := reply["region_count"] - len(rows)) > 0:
        yield f"and {n_more:,} smaller regions"


def drift(reply: Reply) -> Iterator[str]:
    verdict = "Drifted" if reply["drifted"] else "No drift found"
    yield f"{verdict} in {reply['row_count']:,} {'row' if reply['row_count'] == 1 else 'rows'}."
    rows = [
        (each["name"], _decimals(each["psi"]), *(share(each[f"{rate}_rate"]) for rate in _RATES), _increase(each))
        for each in reply["columns"][:_MOST_SHOWN]
    ]
    if rows and reply["row_count"]:
        yield from aligned([("column", "PSI", *(rate.replace("_", " ") for rate in _RATES), "drift"), *rows])
    for each in reply["splits"]:
        yield f"At node {each['id']}, {share(each['distance'])} of the rows have changed branch on {each['feature']}."


def _increase(column: Reply) -> str:
    if not (most := column["largest_increase"]):
        return "yes" if column["drifted"] else ""
    return f"{most['condition']}: from {share(most['training_share'])} to {share(most['live_share'])}"


def _decimals(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
