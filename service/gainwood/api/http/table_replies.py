"""What the routes that can answer with a table have in common."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from gainwood.tables.spec import Label
from gainwood.tables.values.cells import text_of
from gainwood.tables.write import TableFormat

MEDIA_TYPES: dict[TableFormat, str] = {
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.stream",
}


def or_table(description: str) -> dict[int | str, dict[str, Any]]:
    """The `responses` of such a route."""
    file = {"schema": {"type": "string", "format": "binary"}}
    content = {media_type.partition(";")[0]: file for media_type in MEDIA_TYPES.values()}
    return {200: {"description": description, "content": content}}


def probability_names(classes: Sequence[Label]) -> list[str]:
    names = [text_of(label) for label in classes]
    if len(set(names)) < len(names):  # Such as 1 and "1".
        names = [json.dumps(label, ensure_ascii=False) for label in classes]
    return [f"probability_{name}" for name in names]


@lru_cache(64)
def table_format_of(accept: bytes) -> TableFormat | None:
    """The table format that `Accept` prefers, or None for JSON."""
    offers: list[tuple[float, TableFormat | None]] = []
    for offer in accept.decode("latin-1").lower().replace(" ", "").split(","):
        media_type, _, quality = offer.partition(";q=")
        formats = [name for name in MEDIA_TYPES if name in media_type]
        if formats or media_type.startswith("application/json"):
            weight = float(quality) if quality.replace(".", "", 1).isdecimal() else 1.0
            offers += [(weight, formats[0] if formats else None)] if weight else []
    return max(offers, key=lambda offer: offer[0])[1] if offers else None
