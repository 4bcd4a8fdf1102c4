"""The `gainwood` command. A command imports what it needs when it runs, so that the others start fast."""

import typer

from gainwood.cli import aliases, checks, keys, service, stored, training, trees
from gainwood.cli.arguments import PANEL

app = typer.Typer(
    help="Decision trees that people can answer for.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (service, training, trees, checks, aliases, stored):
    app.add_typer(module.commands)
app.add_typer(keys.commands, name="keys", rich_help_panel=PANEL)


def main() -> None:
    app()
