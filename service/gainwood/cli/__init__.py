"""The `gainwood` command. A command imports what it needs when it runs, so that the others start fast."""

import typer

from gainwood.cli import keys, service, trees

app = typer.Typer(
    help="Decision trees that people can answer for.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(service.commands)
app.add_typer(trees.commands)
app.add_typer(keys.commands, name="keys", rich_help_panel=trees.PANEL)


def main() -> None:
    app()
