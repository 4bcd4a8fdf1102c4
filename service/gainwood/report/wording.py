"""Figures as a report prints them. One that does not exist is a dash."""

import json
import math
import re
from collections.abc import Callable
from decimal import ROUND_FLOOR, Decimal
from functools import partial

from markupsafe import Markup, escape

from gainwood import shares
from gainwood.evaluate.intervals import Interval
from gainwood.tables.spec import Label
from gainwood.tree.conditions import describe_label
from gainwood.tree.model import DECISION_TOLERANCE

Show = Callable[[float | None], str]

DASH = "–"
_MOST_CHARACTERS = 1_500  # Of an option's value.
_OPTION = re.compile(r"`(\w+)`")


def percent(share: float | None) -> str:
    return DASH if share is None else shares.percent(share)


def decimals(score: float | None, digits: int = 3) -> str:
    return DASH if score is None else f"{score:z.{digits}f}".replace("-", "−")


def number(value: float | None) -> str:
    """Four significant digits, but a large number keeps its whole part."""
    if value is None:
        return DASH
    return (f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:z#.4g}".removesuffix(".")).replace("-", "−")


def count(weight: float) -> str:
    if weight < 1 or weight >= 1e15:
        return f"{weight:.3g}"
    return f"{weight:.1f}".removesuffix(".0") if weight < 100 else f"{weight:,.0f}"


def counted(weight: float, noun: str, plural: str | None = None) -> str:
    return f"{count(weight)} {noun if weight == 1 else plural or noun + 's'}"


def span(interval: Interval | None, show: Show) -> str:
    return DASH if interval is None else f"{show(interval[0])} to {show(interval[1])}"


def label(value: Label | None) -> str:
    """Text is shown as it is, unless it is empty or has characters that do not print."""
    if value is None:
        return "(other)"
    return value if isinstance(value, str) and value.strip() and value.isprintable() else describe_label(value)


def group_name(value: Label | None) -> str:
    return "(missing)" if value is None else label(value)


def cutoff(probability: float, next_lower: float | None) -> str:
    """Rounded down to as few digits as flag the same rows, so that it can be typed in as a `cutoff`."""
    for digits in range(3, 18):
        step = Decimal(1).scaleb(math.floor(math.log10(probability or 1)) - digits + 1)
        rounded = Decimal(repr(probability)).quantize(step, ROUND_FLOOR)
        if next_lower is None or float(rounded) - DECISION_TOLERANCE > next_lower:
            return f"{rounded.normalize():f}"
    return repr(probability)


def setting(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = f"{value:.6g}" if isinstance(value, float) else text
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}… (the JSON export has all of it)"


def with_code(text: str) -> Markup:
    """The service's messages put the names of options in backticks."""
    return Markup(_OPTION.sub(r"<code>\1</code>", str(escape(text))))


METRICS: dict[str, tuple[str, Show]] = {
    "roc_auc": ("ROC AUC", decimals),
    "ks": ("KS", decimals),
    "average_precision": ("Average precision", decimals),
    "brier": ("Brier score", partial(decimals, digits=4)),
    "log_loss": ("Log loss", partial(decimals, digits=4)),
    "accuracy": ("Accuracy", percent),
    "cost": ("Mean cost", number),
    "rmse": ("RMSE", number),
    "mae": ("MAE", number),
    "r2": ("R²", decimals),
}
