"""HTML in the notebook's own style. Whatever goes into a cell or a line is escaped here."""

from collections.abc import Iterable, Sequence
from html import escape

MOST_ROWS = 20
_MOST_CHARACTERS = 300
_TABLE_STYLE = 'style="margin:0.5em 0;table-layout:auto"'


class Figure(str):
    """A cell that is set to the right."""


def output(*parts: str) -> str:
    """The classes keep MathJax from taking what stands between two dollar signs for a formula."""
    return f'<div class="gainwood tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def line(text: str) -> str:
    return f'<p style="margin:0.5em 0">{escape(text)}</p>'


def table(head: Sequence[str], rows: Iterable[Sequence[str]], noun: str = "rows", total: int = 0) -> str:
    """Its first rows, and how many are left out. `total` counts them all, if `rows` has only the first."""
    rows = list(rows)
    if not rows:
        return ""
    are_figures = [any(isinstance(cell, Figure) for cell in column) for column in zip(*rows, strict=True)]

    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(_cell(tag, *each) for each in zip(cells, are_figures, strict=True))}</tr>"

    body = "".join(row("td", cells) for cells in rows[:MOST_ROWS])
    n_all = max(total, len(rows))
    rest = line(f"These are the first {MOST_ROWS} of {n_all:,} {noun}.") if n_all > MOST_ROWS else ""
    return f"<table {_TABLE_STYLE}><thead>{row('th', head)}</thead><tbody>{body}</tbody></table>{rest}"


def _cell(tag: str, text: str, is_figure: bool) -> str:
    """Each line of the text is a line of the cell."""
    lines = (each if len(each) <= _MOST_CHARACTERS else f"{each[:_MOST_CHARACTERS]}…" for each in text.split("\n"))
    style = "text-align:right;white-space:nowrap" if is_figure else "text-align:left"
    return f'<{tag} style="{style};vertical-align:top">{"<br>".join(map(escape, lines))}</{tag}>'
