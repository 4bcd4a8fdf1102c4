"""The commands for an alias: moving it, its history and its recorded decisions."""

import itertools
from pathlib import Path
from typing import Annotated, Any

import typer

from gainwood.cli import flags, terminal
from gainwood.cli.arguments import PANEL, AliasName, AsJson, Url, rules_in
from gainwood.cli.flags import with_flags
from gainwood.cli.views import lists as views

commands = typer.Typer()


@commands.command(rich_help_panel=PANEL)
@with_flags({"Settings": flags.ALIAS})
def alias(
    name: AliasName,
    tree: Annotated[str | None, typer.Argument(help="The tree to point it at. Default: the one that it has.")] = None,
    rules: Annotated[Path | None, typer.Option(help="A JSON file of rules that its tree must keep.")] = None,
    if_version: Annotated[int | None, typer.Option(help="Fail if it no longer has this version.")] = None,
    as_json: AsJson = False,
    url: Url = None,
    **options: Any,
) -> None:
    """Show an alias, move it, or set its rules, its gate and its record of decisions."""
    with terminal.connected(url) as client:
        options["rules"] = rules and rules_in(rules)
        if tree or any(value is not None for value in options.values()):
            reply = client.move_alias(name, tree or name, if_version=if_version, **options)
        else:
            reply = client.alias(name)
            if if_version not in (None, reply["version"]):
                terminal.fail(f"'{name}' has version {reply['version']}, and not {if_version}.", terminal.REFUSED)
        terminal.show_reply(reply, views.alias, as_json)


@commands.command(rich_help_panel=PANEL)
def history(
    alias: Annotated[str, typer.Argument(help="An alias, also one that has been deleted.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show who moved an alias or changed its settings, the newest change first."""
    with terminal.connected(url) as client:
        changes = list(client.alias_history(alias))
        terminal.show_reply(changes, views.history, as_json)


@commands.command(rich_help_panel=PANEL)
@with_flags({"Which decisions": flags.DECISIONS})
def decisions(
    alias: AliasName,
    limit: Annotated[int, typer.Option(min=1, help="Show at most this many.")] = 100,
    store: Annotated[bool, typer.Option("--store", help="Make their rows a dataset, and print its id.")] = False,
    erase: Annotated[bool, typer.Option("--erase", help="Erase all the decisions of one --key.")] = False,
    as_json: AsJson = False,
    url: Url = None,
    **filters: Any,
) -> None:
    """Look up what a recording alias has answered."""
    if erase and (store or {name for name, value in filters.items() if value is not None} != {"key"}):
        raise typer.BadParameter("It takes --key, and nothing else.", param_hint="--erase")
    with terminal.connected(url) as client:
        if erase:
            client.erase_decisions(alias, filters["key"])
        elif store:
            terminal.show_reply(client.store(decisions=alias, **filters), views.only_id, as_json)
        else:
            found = list(itertools.islice(client.decisions(alias, **filters), limit + 1))
            terminal.show_reply(found[:limit], views.decisions, as_json)
            if len(found) > limit:
                terminal.note("There are more. Raise --limit to see them.")
