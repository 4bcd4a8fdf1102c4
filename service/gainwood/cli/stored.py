"""The commands that store a table, and that list, rename and delete what is stored."""

import itertools
from typing import Annotated, Any, Literal

import typer

from gainwood.cli import flags, terminal
from gainwood.cli.arguments import PANEL, READING, AsJson, Url, source_of
from gainwood.cli.flags import with_flags
from gainwood.cli.views import lists as views

commands = typer.Typer()


@commands.command(rich_help_panel=PANEL)
@with_flags({"Naming": flags.NAMING, **READING})
def store(
    table: Annotated[str | None, typer.Argument(help="A file, or - for standard input.")] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Instead, register Parquet files that the service offers.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
    **options: Any,
) -> None:
    """Store a table as a dataset, and print its id. By default it has the name of its file."""
    if (table is None) == (source is None):
        raise typer.BadParameter("Give either a file or --source.")
    with terminal.connected(url) as client:
        rows: dict[str, Any] = {"source": source} if table is None else source_of(table)
        terminal.show_reply(client.store(**rows, **options), views.only_id, as_json)


@commands.command("list", rich_help_panel=PANEL)
@with_flags({"Finding": flags.FINDING})
def list_items(
    kind: Annotated[Literal["trees", "aliases", "datasets"], typer.Argument(help="What to list.")] = "trees",
    limit: Annotated[int | None, typer.Option(min=1, help="At most this many. Default: all.")] = None,
    as_json: AsJson = False,
    url: Url = None,
    **filters: Any,
) -> None:
    """List the trees, the newest first; or the aliases or the datasets."""
    filters = {name: value for name, value in filters.items() if value}
    if filters and kind == "aliases":
        raise typer.BadParameter("--search and --tag find trees and datasets, and not aliases.")
    with terminal.connected(url) as client:
        items = list(itertools.islice(getattr(client, kind)(**filters), limit))
        if as_json:
            terminal.show_json(items)
        elif not items:
            terminal.note(f"No {kind} match." if filters else f"There are no {kind} yet.")
        elif kind == "trees":
            terminal.show(views.trees(items, client.aliases()))
        else:
            terminal.show(views.aliases(items) if kind == "aliases" else views.datasets(items))


@commands.command(rich_help_panel=PANEL)
@with_flags({"Naming": flags.NAMING})
def rename(
    which: Annotated[str, typer.Argument(metavar="ID", help="A tree's id or alias, or a dataset's id.")],
    url: Url = None,
    **options: Any,
) -> None:
    """Give a tree or a dataset another name, or other tags."""
    with terminal.connected(url) as client:
        (client.rename_dataset if which.startswith("ds_") else client.rename_tree)(which, **options)


@commands.command(rich_help_panel=PANEL)
def delete(
    name: Annotated[str, typer.Argument(help="A tree's id, a dataset's id, or an alias, whose tree then stays.")],
    force: Annotated[bool, typer.Option("--force", help="Delete a tree that an alias has served.")] = False,
    url: Url = None,
) -> None:
    """Delete a tree, a dataset or an alias."""
    with terminal.connected(url) as client:
        if name.startswith("tr_"):
            client.delete_tree(name, force=force)
        elif name.startswith("ds_"):
            client.delete_dataset(name)
        else:
            client.delete_alias(name)
