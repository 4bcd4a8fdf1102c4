"""Single values, as every view prints them."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from gainwood.score_names import SCORE_NAMES
from gainwood.shares import percent

Reply = Mapping[str, Any]


def share(share: float | None) -> str:
    return "-" if share is None else percent(share)


def score_lines(scores: Mapping[str, Reply], metrics: Iterable[str]) -> Iterator[str]:
    """`scores` has each set of scores by the words that follow its figures."""
    for metric in metrics:
        shown = (
            percent if metric == "accuracy" else ("{:.3f}" if metric in ("roc_auc", "ks", "psi") else "{:.4g}").format
        )
        figures = [f"{shown(each[metric])} {words}" for words, each in scores.items() if each.get(metric) is not None]
        if figures:
            yield f"{SCORE_NAMES[metric]}: {', '.join(figures)}"


def figure(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"


def cells(row: Reply) -> str:
    return ", ".join(f"{name}={'' if value is None else value}" for name, value in row.items())
