"""Scores, proofs, differences and drift."""

from collections.abc import Iterator

from gainwood.cli.terminal import aligned
from gainwood.cli.views.figures import METRICS, Reply, cells, figure, score_lines, share

_MOST_SHOWN = 20


def evaluation(reply: Reply) -> Iterator[str]:
    rows = "1 row" if reply["row_count"] == 1 else f"{reply['row_count']:,} rows"
    yield from score_lines({f"on {rows}": reply, "for a single leaf": reply["baseline"]}, METRICS)
    if reply["classes"]:
        names = ["(others)" if label is None else figure(label) for label in reply["classes"]]
        lines = [
            (name, *(f"{count:,.7g}" for count in counts), share(each["precision"]), share(each["recall"]))
            for name, counts, each in zip(names, reply["confusion_matrix"], reply["by_class"], strict=True)
        ]
        yield from ("", *aligned([("actual ↓ predicted →", *names, "precision", "recall"), *lines]))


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
    yield from ()
