"""The arguments that several commands take."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from gainwood.cli import flags, terminal

PANEL = "Use a service"
TABLE = (
    "A CSV, Excel, ods, JSON, Parquet, Arrow, ARFF, SPSS, Stata, SAS or zip file, a dataset's id, "
    "or - for standard input"
)
READING = {"Reading the table": flags.READING}

TreeName = Annotated[str, typer.Argument(help="A tree's id or an alias.")]
AliasName = Annotated[str, typer.Argument(help="An alias.")]
Rows = Annotated[list[str] | None, typer.Argument(help=f"{TABLE}; or one row, as COLUMN=VALUE …")]
Url = Annotated[str | None, typer.Option(help="The service. Default: GAINWOOD_URL, or else http://127.0.0.1:8000")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the service's reply, for programs.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="A file to write. Its ending picks the format.")]
Depth = Annotated[int | None, typer.Option(min=0, help="The deepest level to show. The root has depth 0.")]
Member = Annotated[int | None, typer.Option(min=0, help="Of a forest, only this tree. The first is 0.")]


def source_of(name: str) -> dict[str, Any]:
    if name == "-":
        return {"table": sys.stdin.buffer.read() or terminal.fail("Standard input is empty.", terminal.REFUSED)}
    if name.startswith("ds_") and name.isidentifier() and not Path(name).exists():
        return {"dataset": name}
    if Path(name).is_file() and not Path(name).stat().st_size:
        terminal.fail(f"{name} is empty.", terminal.REFUSED)
    return {"table": Path(name)}


def rows_of(arguments: list[str]) -> dict[str, Any]:
    first = arguments[0]
    with suppress(OSError):  # A long cell is too long for a file's name.
        if len(arguments) == 1 and ("=" not in first or Path(first).exists()):
            return source_of(first)
    row: dict[str, str] = {}
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if not equals or name in row:
            advice = "Give one file, or one row that names each column once, as COLUMN=VALUE."
            raise typer.BadParameter(advice, param_hint=repr(argument))
        row[name] = value
    return {"table": [row]}


def rules_in(file: Path) -> Any:
    """A JSON file has a list of rules, or an object with one as `rules`."""
    try:
        found = json.loads(file.read_bytes())
    except ValueError as error:
        terminal.fail(f"{file} is not valid JSON: {error}.", terminal.REFUSED)
    return found.get("rules", [found]) if isinstance(found, dict) else found
