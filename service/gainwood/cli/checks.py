"""The commands that judge a tree. Each ends with its own exit code if it finds a fault, so that a job can stop."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from gainwood.cli import flags, terminal
from gainwood.cli.arguments import PANEL, READING, TABLE, AsJson, TreeName, Url, rules_in, source_of
from gainwood.cli.flags import with_flags
from gainwood.cli.views import checks as views

commands = typer.Typer()

_BOUND = "SCORE=X"


@commands.command(rich_help_panel=PANEL)
@with_flags({"Evaluating": flags.EVALUATING, **READING})
def evaluate(
    tree: TreeName,
    table: Annotated[str, typer.Argument(help=f"{TABLE}.")],
    at_least: Annotated[list[str] | None, typer.Option(metavar=_BOUND, help="Fail below this: roc_auc=0.7")] = None,
    at_most: Annotated[list[str] | None, typer.Option(metavar=_BOUND, help="Fail above this: psi=0.1")] = None,
    as_json: AsJson = False,
    url: Url = None,
    **options: Any,
) -> None:
    """Score a tree on a table that has the true answers."""
    bounds = [*_bounds(at_least, "--at-least", 1), *_bounds(at_most, "--at-most", -1)]
    with terminal.connected(url) as client:
        reply = client.evaluate(tree, **source_of(table), **options)
        terminal.show_reply(reply, views.evaluation, as_json)
    faults = []
    for name, bound, sign in bounds:
        if not isinstance(score := reply.get(name), int | float):
            faults.append(f"There is no score {name} for this tree and table.")
        elif not sign * score >= sign * bound:
            faults.append(f"{name} is {score:.6g}, which is {'below' if sign > 0 else 'above'} {bound:g}.")
    _fail_if(" ".join(faults))


@commands.command(rich_help_panel=PANEL)
def check(
    tree: TreeName,
    rules: Annotated[Path, typer.Argument(help="A JSON file with a list of rules.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Prove or refute rules for every possible row. It fails unless all are proved."""
    with terminal.connected(url) as client:
        reply = client.check(tree, rules_in(rules))
        terminal.show_reply(reply, views.findings, as_json)
    _fail_if(not reply["holds"] and "Not every rule is proved.")


@commands.command(rich_help_panel=PANEL)
@with_flags({"Comparing": flags.COMPARING})
def diff(
    tree: TreeName,
    other: Annotated[str, typer.Argument(help="The tree to compare it with.")],
    most_changed: Annotated[
        float | None, typer.Option(min=0, max=1, help="Fail only if a larger share of the dataset's rows changes.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
    **options: Any,
) -> None:
    """Show where two trees decide differently. It fails unless they agree on every row."""
    if most_changed is not None and options["dataset"] is None:
        raise typer.BadParameter("It counts the rows of a --dataset. Give one.", param_hint="--most-changed")
    with terminal.connected(url) as client:
        reply = client.diff(tree, other, **options)
        terminal.show_reply(reply, views.diff, as_json)
    if most_changed is not None:
        _fail_if(reply["changed_rows"] / reply["row_count"] > most_changed and "Too many rows change.")
    elif reply["region_count"] or not reply["complete"]:
        _fail_if("The trees differ." if reply["region_count"] else "The trees may differ.")


@commands.command(rich_help_panel=PANEL)
@with_flags({"Comparing": flags.DRIFT})
def drift(tree: TreeName, as_json: AsJson = False, url: Url = None, **options: Any) -> None:
    """Compare the rows that a tree is asked about with its training rows. It fails if they have drifted."""
    with terminal.connected(url) as client:
        reply = client.drift(tree, **options)
        terminal.show_reply(reply, views.drift, as_json)
    _fail_if(reply["drifted"] and "The rows have drifted.")


def _bounds(given: list[str] | None, flag: str, sign: int) -> Iterator[tuple[str, float, int]]:
    for each in given or ():
        name, _, bound = each.partition("=")
        try:
            yield name, float(bound), sign
        except ValueError:
            raise typer.BadParameter("Give a score and a number, as roc_auc=0.7.", param_hint=flag) from None


def _fail_if(fault: str | Literal[False] | None) -> None:
    if fault:
        terminal.note(fault)
        raise typer.Exit(terminal.FOUND_FAULT)
