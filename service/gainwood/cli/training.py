"""The commands that make a tree."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gainwood.cli import flags, terminal
from gainwood.cli.arguments import PANEL, READING, TABLE, AsJson, TreeName, Url, source_of
from gainwood.cli.flags import with_flags
from gainwood.cli.views import trees as views
from gainwood.errors import GainwoodError

if TYPE_CHECKING:
    from gainwood.client import Client
    from gainwood.client.replies import Tree

commands = typer.Typer()

Wait = Annotated[bool, typer.Option(help="Wait for the tree. Without waiting, only its id is printed.")]


@commands.command(rich_help_panel=PANEL)
@with_flags(
    {
        "Training": flags.TRAINING,
        "Naming": flags.NAMING,
        "Serving": flags.SERVING,
        "Size": flags.SIZE,
        "Forests": flags.FOREST,
        "Counterfactuals": flags.CHANGES,
        **READING,
    }
)
def train(
    table: Annotated[str, typer.Argument(help=f"{TABLE}.")],
    target: Annotated[str, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")],
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
    **options: Any,
) -> None:
    """Train a tree on a table, and show it."""
    with terminal.connected(url) as client:
        source = source_of(table)
        _follow(client, lambda: client.train(**source, target=target, wait=False, **options), wait, as_json)


@commands.command(rich_help_panel=PANEL)
@with_flags({"The change": flags.EDITING, "Naming": flags.NAMING, "Serving": flags.SERVING})
def edit(tree: TreeName, wait: Wait = True, as_json: AsJson = False, url: Url = None, **options: Any) -> None:
    """Make a new tree with one change: a forced split, a leaf, a fixed decision, a cut-off, or new rows."""
    with terminal.connected(url) as client:
        _follow(client, lambda: client.edit(tree, wait=False, **options), wait, as_json)


@commands.command(rich_help_panel=PANEL)
@with_flags({"Size": flags.PRUNING, "Naming": flags.NAMING, "Serving": flags.SERVING})
def prune(tree: TreeName, as_json: AsJson = False, url: Url = None, **options: Any) -> None:
    """Make a new, smaller tree from this one."""
    with terminal.connected(url) as client:
        _show(client, client.prune(tree, **options), as_json)


@commands.command("import", rich_help_panel=PANEL)
@with_flags({"Naming": flags.NAMING, "Serving": flags.SERVING})
def import_tree(
    file: Annotated[str, typer.Argument(help="The tree's file, or - for standard input.")],
    as_json: AsJson = False,
    url: Url = None,
    **options: Any,
) -> None:
    """Store a tree from a `json` export or a PMML file."""
    with terminal.connected(url) as client:
        _show(client, client.import_tree(sys.stdin.buffer.read() if file == "-" else file, **options), as_json)


def _follow(client: "Client", submit: Callable[[], "Tree"], wait: bool, as_json: bool) -> None:
    with terminal.progress_bar() as advance:
        tree = submit()
        try:
            tree = client.wait(tree, on_progress=advance) if wait else tree
        except KeyboardInterrupt:
            _abandon(client, tree["id"])
            raise
    _show(client, tree, as_json, only_id=not wait)


def _show(client: "Client", tree: "Tree", as_json: bool, *, only_id: bool = False) -> None:
    terminal.warn(tree["warnings"])
    if as_json:
        terminal.show_json(tree)
    elif only_id:
        terminal.show([tree["id"]])
    else:
        named = f" as '{tree['alias']}'" if tree["alias_status"] == "moved" else ""
        shape = views.forest(tree) if tree["algorithm"] == "forest" else views.outline(client, tree, None)
        terminal.show([*shape, "", *views.column_types(tree), *views.scores(tree), f"{tree['id']} is ready{named}."])
    if tree["alias_status"] in ("refused", "superseded"):
        terminal.fail(f"The alias '{tree['alias']}' did not move. {tree['alias_detail']}", terminal.REFUSED)


def _abandon(client: "Client", tree_id: str) -> None:
    """Or the training would go on, and move its alias when nobody expects it."""
    try:
        client.delete_tree(tree_id)
        terminal.note("The training was stopped.")
    except GainwoodError as error:
        terminal.note(f"{tree_id} could not be stopped. {error.detail}")
