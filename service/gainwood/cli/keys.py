"""`gainwood keys`: the named keys of a running service."""

from typing import Annotated, Literal

import typer

from gainwood.cli import terminal
from gainwood.cli.arguments import AsJson, Url
from gainwood.cli.views import lists as views

commands = typer.Typer(help="Make, list and delete named keys.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The key's name, which an alias's history shows.")]


@commands.command()
def create(
    name: Name,
    role: Annotated[Literal["admin", "train", "predict"], typer.Option(help="What the key may do.")],
    aliases: Annotated[
        list[str] | None, typer.Option("--alias", help="An alias that it may use or move. Repeat it. Default: all.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Make a key, and print it. It cannot be shown again."""
    with terminal.connected(url) as client:
        made = client.create_key(name, role, aliases=aliases)
        terminal.warn(made["warnings"])
        if as_json:
            terminal.show_json(made)
        else:
            terminal.show([made["key"]])
            terminal.note("Keep this key now: it cannot be shown again.")


@commands.command("list")
def list_keys(as_json: AsJson = False, url: Url = None) -> None:
    """List the named keys."""
    with terminal.connected(url) as client:
        keys = list(client.keys())
        if as_json:
            terminal.show_json(keys)
        elif keys:
            terminal.show(views.keys(keys))
        else:
            terminal.note("There are no named keys yet.")


@commands.command()
def delete(name: Name, url: Url = None) -> None:
    """Delete a key. Every replica refuses it within a second."""
    with terminal.connected(url) as client:
        client.delete_key(name)
