"""The commands that call a running service."""

import csv
import io
import itertools
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from gainwood.cli import flags, terminal, views
from gainwood.cli.flags import with_flags
from gainwood.errors import GainwoodError, NotExpressible
from gainwood.export.formats import FORMATS, FormatName

if TYPE_CHECKING:
    from gainwood.client import Client
    from gainwood.client.routes import FileFormat

commands = typer.Typer()

PANEL = "Use a service"
_TABLE = (
    "A CSV, Excel, ods, JSON, Parquet, Arrow, ARFF, SPSS, Stata, SAS or zip file, a dataset's id, "
    "or - for standard input"
)
_READING = {"Reading the table": flags.READING}
_MOST_NODES_SHOWN = 40
_MOST_ROWS_SHOWN = 100
_PREDICTION_FILES: dict[str, "FileFormat | Literal['json']"] = {
    ".csv": "csv",
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".json": "json",
}
_DOUBTS = {"missing_value": "is missing", "unseen_category": "has a value that training never saw"}

TreeName = Annotated[str, typer.Argument(help="A tree's id or an alias.")]
Rows = Annotated[list[str] | None, typer.Argument(help=f"{_TABLE}; or one row, as COLUMN=VALUE …")]
Url = Annotated[str | None, typer.Option(help="The service. Default: GAINWOOD_URL, or else http://127.0.0.1:8000")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the service's reply, for programs.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="A file to write. Its ending picks the format.")]
Depth = Annotated[int | None, typer.Option(min=0, help="The deepest level to show. The root has depth 0.")]
Member = Annotated[int | None, typer.Option(min=0, help="Of a forest, only this tree. The first is 0.")]


@commands.command(rich_help_panel=PANEL)
@with_flags(
    {
        "Training": flags.TRAINING,
        "Size": flags.SIZE,
        "Forests": flags.FOREST,
        "Counterfactuals": flags.CHANGES,
        **_READING,
    }
)
def train(
    table: Annotated[str, typer.Argument(help=f"{_TABLE}.")],
    target: Annotated[str, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")],
    wait: Annotated[bool, typer.Option(help="Wait for the tree. Without waiting, only its id is printed.")] = True,
    as_json: AsJson = False,
    url: Url = None,
    **options: Any,
) -> None:
    """Train a tree on a table, and show it."""
    with terminal.connected(url) as client:
        source = _source(table)
        with terminal.progress_bar() as advance:
            tree = client.train(**source, target=target, wait=False, **options)
            try:
                tree = client.wait(tree, on_progress=advance) if wait else tree
            except KeyboardInterrupt:
                _abandon(client, tree["id"])
                raise
        terminal.warn(tree["warnings"])
        if as_json:
            terminal.show_json(tree)
        elif wait:
            named = f" as '{tree['alias']}'" if tree["alias_status"] == "moved" else ""
            outline = views.forest(tree) if tree["algorithm"] == "forest" else _outline(client, tree, None)
            terminal.show([*outline, "", *views.column_types(tree), *views.scores(tree)])
            terminal.show([f"{tree['id']} is ready{named}."])
        else:
            terminal.show([tree["id"]])
        if wait and tree["alias_status"] not in (None, "moved"):
            terminal.fail(f"The alias '{tree['alias']}' did not move. {tree['alias_detail']}", terminal.REFUSED)


@commands.command(rich_help_panel=PANEL)
@with_flags({"Predicting": flags.KEEPING | flags.ROWS, **_READING})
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
        source = _rows(rows or ["-"])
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
@with_flags({"Explaining rows": flags.EXPLAINING | flags.CHANGES | flags.ROWS, **_READING})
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
            reply = client.explain(tree, **_rows(rows), member=member, **options)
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
                outline = _outline(client, about, depth, member)
                terminal.show([*outline, *scores, *views.importance(reply["importance"]), ""])
            terminal.show(views.candidates(reply["nodes"][0]))


@commands.command(rich_help_panel=PANEL)
@with_flags({"Evaluating": flags.EVALUATING, **_READING})
def evaluate(
    tree: TreeName,
    table: Annotated[str, typer.Argument(help=f"{_TABLE}.")],
    as_json: AsJson = False,
    url: Url = None,
    **options: Any,
) -> None:
    """Score a tree on a table that has the true answers."""
    with terminal.connected(url) as client:
        reply = client.evaluate(tree, **_source(table), **options)
        terminal.warn(reply["warnings"])
        if as_json:
            terminal.show_json(reply)
        else:
            terminal.show(views.evaluation(reply))


@commands.command(rich_help_panel=PANEL)
def export(
    tree: TreeName,
    form: Annotated[FormatName | None, typer.Option("--format", "-f", help="Default: by --output, or json.")] = None,
    output: Output = None,
    depth: Depth = None,
    member: Member = None,
    table: Annotated[str | None, typer.Option(help="For sql: the table that the query reads.")] = None,
    prefix: Annotated[str | None, typer.Option(help="For sql: put this before the answer's column names.")] = None,
    url: Url = None,
) -> None:
    """Write a tree as rules, a drawing, a program or a model file."""
    form = form or (_format_of(output) if output else "json")
    to_terminal = output is None and sys.stdout.isatty()
    if form == "onnx" and to_terminal:
        raise typer.BadParameter("ONNX is not text. Name a file with --output.", param_hint="--format")
    with terminal.connected(url) as client:
        content = client.export(tree, form, depth=depth, member=member, table=table, prefix=prefix)
        if to_terminal:
            terminal.show(content.decode().removesuffix("\n").split("\n"))
        else:
            terminal.write(content, output)


@commands.command(rich_help_panel=PANEL)
def history(
    alias: Annotated[str, typer.Argument(help="An alias, also one that has been deleted.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show who moved an alias or changed its rules, the newest change first."""
    with terminal.connected(url) as client:
        changes = list(client.alias_history(alias))
        if as_json:
            terminal.show_json(changes)
        else:
            terminal.show(views.history(changes))


@commands.command("list", rich_help_panel=PANEL)
def list_items(
    kind: Annotated[Literal["trees", "aliases", "datasets"], typer.Argument(help="What to list.")] = "trees",
    limit: Annotated[int | None, typer.Option(min=1, help="At most this many. Default: all.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the trees, the newest first; or the aliases or the datasets."""
    with terminal.connected(url) as client:
        items = list(itertools.islice(getattr(client, kind)(), limit))
        if as_json:
            terminal.show_json(items)
        elif not items:
            terminal.note(f"There are no {kind} yet.")
        elif kind == "trees":
            terminal.show(views.trees(items, client.aliases()))
        else:
            terminal.show(views.aliases(items) if kind == "aliases" else views.datasets(items))


def _source(name: str) -> dict[str, Any]:
    if name == "-":
        return {"table": sys.stdin.buffer.read() or terminal.fail("Standard input is empty.", terminal.REFUSED)}
    if name.startswith("ds_") and name.isidentifier() and not Path(name).exists():
        return {"dataset": name}
    if Path(name).is_file() and not Path(name).stat().st_size:
        terminal.fail(f"{name} is empty.", terminal.REFUSED)
    return {"table": Path(name)}


def _rows(arguments: list[str]) -> dict[str, Any]:
    first = arguments[0]
    with suppress(OSError):  # A long cell is too long for a file's name.
        if len(arguments) == 1 and ("=" not in first or Path(first).exists()):
            return _source(first)
    row: dict[str, str] = {}
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if not equals or name in row:
            advice = "Give one file, or one row that names each column once, as COLUMN=VALUE."
            raise typer.BadParameter(advice, param_hint=repr(argument))
        row[name] = value
    return {"table": [row]}


def _outline(client: "Client", tree: Mapping[str, Any], depth: int | None, member: int | None = None) -> Iterator[str]:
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


def _abandon(client: "Client", tree_id: str) -> None:
    """Or the training would go on, and move its alias when nobody expects it."""
    try:
        client.delete_tree(tree_id)
        terminal.note("The training was stopped.")
    except GainwoodError as error:
        terminal.note(f"{tree_id} could not be stopped. {error.detail}")


def _doubts(warnings: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """A table's warnings come without their words."""
    if of_reading := dict.fromkeys(each["code"].replace("_", " ") for each in warnings if each["code"] not in _DOUBTS):
        yield f"Reading the table: {', '.join(of_reading)}. --json says more."
    for each in warnings:
        if each["code"] in _DOUBTS:
            rows = "1 row" if each["row_count"] == 1 else f"{each['row_count']:,} rows"
            yield f"Column '{each['column']}' {_DOUBTS[each['code']]} in {rows}, where the tree tests it."


def _format_of(output: Path) -> FormatName:
    for name, entry in sorted(FORMATS.items(), key=lambda item: -len(item[1].extension)):
        if f".{output.name.lower()}".endswith(f".{entry.extension}"):
            return name
    raise typer.BadParameter("Its ending names no format. Give --format.", param_hint="--output")
