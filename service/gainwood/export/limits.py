"""What a format refuses."""

import re
from collections.abc import Iterable, Iterator

from gainwood.errors import NotExpressible
from gainwood.tables.spec import Label
from gainwood.tables.values.cells import text_of
from gainwood.tree.model import Model, Tree


def inexact(format_name: str, reason: str) -> NotExpressible:
    return NotExpressible(
        f"The format '{format_name}' cannot express this tree exactly: {reason}. "
        "The formats 'python' and 'json' express every tree.",
        format=format_name,
    )


def check_answers_all(format_name: str, tree: Model) -> None:
    """For a format that cannot refuse a row, and does not add up a forest's answers in the service's order."""
    if tree.refuses_rows:
        raise inexact(format_name, "it refuses the rows that its source does not answer")
    if tree.about.exact_ties:
        raise inexact(format_name, "it settles ties by the last digit of a sum, as scikit-learn does")


def check_size(format_name: str, count: int, limit: int, what: str, way_out: str) -> None:
    if count > limit:
        raise NotExpressible(
            f"The format '{format_name}' takes at most {limit:,} {what}, and this tree needs {count:,}. {way_out}",
            format=format_name,
            limit=limit,
        )


def check_program(format_name: str, tree: Tree, most_nodes: int, unwritable: re.Pattern[str]) -> None:
    """For a format that another program parses, and in which categories and classes are text."""
    way_out = "Prune it, or use 'python' or 'onnx', which have no limit."
    check_size(format_name, len(tree.nodes.test), most_nodes, "nodes", way_out)
    for text in _texts(tree):
        if found := unwritable.search(text):
            raise inexact(format_name, f"it has no way to write the character {found[0]!r} in {text[:60]!r}")
    check_distinct_as_text(format_name, tree)


def check_distinct_as_text(format_name: str, tree: Model) -> None:
    for column in (tree.about.target, *(tree.columns[feature] for feature in tree.used_features)):
        if (text := _repeated_text(column.categories)) is not None:
            reason = f"column '{column.name}' has {text} both as text and in another type, and a field has one type"
            raise inexact(format_name, reason)


def _texts(tree: Tree) -> Iterator[str]:
    for column in (tree.about.target, *(tree.columns[feature] for feature in tree.used_features)):
        yield from (column.name, *column.missing_markers, *map(text_of, column.categories))


def _repeated_text(labels: Iterable[Label]) -> str | None:
    seen: set[str] = set()
    for text in map(text_of, labels):
        if text in seen:
            return text
        seen.add(text)
    return None
