"""The commands that use a tree."""

import csv
import io
import itertools
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from gainwood.cli import flags, terminal
from gainwood.cli.arguments import (
    PANEL,
    READING,
    AsJson,
    Depth,
    Member,
    Output,
    Rows,
    TreeName,
    Url,
    rows_of,
)
from gainwood.cli.flags import with_flags
from gainwood.cli.views import trees as views
from gainwood.export.formats import ALL_FORMATS, FormatName

if TYPE_CHECKING:
    from gainwood.client.routes import FileFormat

commands = typer.Typer()

_MOST_ROWS_SHOWN = 100
_PREDICTION_FILES: dict[str, "FileFormat | Literal['json']"] = {
    ".csv": "csv",
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".json": "json",
}
_DOUBTS = {"missing_value": "is missing", "unseen_category": "has a value that training never saw"}


@commands.command(rich_help_panel=PANEL)
@with_flags({"Predicting": flags.KEEPING | flags.ROWS, **READING})
def predict(
    tree: TreeName, rows: Rows = None, output: Output = None, as_json: AsJson = False, url: Url = None, **options: Any
) -> None:
    """Predict for a table, or for one row. A pipe or a file gets CSV."""
    form = "json" if as_json else _PREDICTION_FILES.get(output.suffix.lower() if output else ".csv")
    if form is None:
        raise typer.BadParameter(f"End it in one of {', '.join(_PREDICTION_FILES)}.", param_hint="--output")
    if not rows and sys.stdin.isatty():
        raise typer.BadParameter("Give a file, or one row as COLUMN=VALUE …", param_hint="rows")
    with terminal.connected(url) as client:
        source = rows_of(rows or ["-"])
        if output and output.exists() and isinstance(sent := source.get("table"), Path) and output.samefile(sent):
            raise typer.BadParameter("It would overwrite the rows. Name another file.", param_hint="--output")
        if form == "json":
            reply = client.predict(tree, **source, **options)
            terminal.warn(reply["warnings"])
            terminal.show_json(reply, output)
            return
        file = client.predict_file(tree, **source, format=form, **options)
        terminal.warn({"detail": doubt} for doubt in _doubts(file.warnings))
        if output or not sys.stdout.isatty():
            terminal.write(file.content, output)
            return
        lines = csv.reader(io.StringIO(file.content.decode(), newline=""))
        terminal.show(views.predictions(list(itertools.islice(lines, _MOST_ROWS_SHOWN + 1))))
        if n_more := sum(1 for _ in lines):
            terminal.note(f"… and {n_more:,} more. A pipe or --output gets them all.")


@commands.command(rich_help_panel=PANEL)
@with_flags({"Explaining rows": flags.EXPLAINING | flags.CHANGES | flags.ROWS, **READING})
def explain(
    tree: TreeName,
    rows: Rows = None,
    node: Annotated[int | None, typer.Option(min=0, help="Show only this node's candidate splits.")] = None,
    depth: Depth = None,
    member: Member = None,
    as_json: AsJson = False,
    url: Url = None,
    **options: Any,
) -> None:
    """Show a tree and why it splits as it does, or why these rows get their predictions."""
    for name, value in ({"node": node, "depth": depth} if rows else options).items():
        if value is not None:
            advice = "It is for the tree, and not for rows." if rows else "It is for rows. Give some."
            raise typer.BadParameter(advice, param_hint=flags.spelling(name))
    with terminal.connected(url) as client:
        reply: Any
        if rows:
            reply = client.explain(tree, **rows_of(rows), member=member, **options)
        elif (node, depth, member) == (None, None, None) and (about := client.tree(tree))["tree_count"] and not as_json:
            terminal.show([*views.forest(about), "", *views.scores(about)])
            return
        else:
            reply = client.nodes(tree, node=node, depth=depth if as_json else 0, member=member)
        terminal.warn(reply["warnings"])
        if as_json:
            terminal.show_json(reply)
        elif rows:
            terminal.show(views.explanations(reply))
        else:
            if node is None:
                about = client.tree(reply["tree"])
                scores = ["", *views.scores(about)] if member is None else []  # Those are the whole forest's.
                outline = views.outline(client, about, depth, member)
                terminal.show([*outline, *scores, *views.importance(reply["importance"]), ""])
            terminal.show(views.candidates(reply["nodes"][0]))


@commands.command(rich_help_panel=PANEL)
@with_flags({"For the report": flags.REPORT})
def export(
    tree: TreeName,
    form: Annotated[FormatName | None, typer.Option("--format", "-f", help="Default: by --output, or json.")] = None,
    output: Output = None,
    depth: Depth = None,
    member: Member = None,
    table: Annotated[str | None, typer.Option(help="For sql: the table that the query reads.")] = None,
    prefix: Annotated[str | None, typer.Option(help="For sql: put this before the answer's column names.")] = None,
    url: Url = None,
    **options: Any,
) -> None:
    """Write a tree as rules, a drawing, a program, a model file or a report."""
    form = form or (_format_of(output) if output else "json")
    to_terminal = output is None and sys.stdout.isatty()
    if form == "onnx" and to_terminal:
        raise typer.BadParameter("ONNX is not text. Name a file with --output.", param_hint="--format")
    with terminal.connected(url) as client:
        content = client.export(tree, form, depth=depth, member=member, table=table, prefix=prefix, **options)
        if to_terminal:
            terminal.show(content.decode().removesuffix("\n").split("\n"))
        else:
            terminal.write(content, output)


def _doubts(warnings: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """A table's warnings come without their words."""
    if of_reading := dict.fromkeys(each["code"].replace("_", " ") for each in warnings if each["code"] not in _DOUBTS):
        yield f"Reading the table: {', '.join(of_reading)}. --json says more."
    for each in warnings:
        if each["code"] in _DOUBTS:
            rows = "1 row" if each["row_count"] == 1 else f"{each['row_count']:,} rows"
            yield f"Column '{each['column']}' {_DOUBTS[each['code']]} in {rows}, where the tree tests it."


def _format_of(output: Path) -> FormatName:
    for name, entry in sorted(ALL_FORMATS.items(), key=lambda item: -len(item[1].extension)):
        if f".{output.name.lower()}".endswith(f".{entry.extension}"):
            return name
    raise typer.BadParameter("Its ending names no format. Give --format.", param_hint="--output")
