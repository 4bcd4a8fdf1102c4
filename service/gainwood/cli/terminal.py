"""Results go to standard output and all else to standard error. Users' text never steers the terminal."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from gainwood.cli import flags
from gainwood.errors import GainwoodError

if TYPE_CHECKING:
    from gainwood.client import Client

REFUSED, NO_SERVICE, FOUND_FAULT, INTERRUPTED, PIPE_CLOSED = 1, 3, 4, 130, 141

_FLAGS = {*flags.ALL, *flags.EDITING, *flags.ALIAS, "target", "depth", "table", "format", "node"}
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_OPTION = re.compile(r"`(\w+)`")
_LIST_ROUTE = re.compile(r"GET /(trees|datasets|aliases)(?= )")
_FIGURE = re.compile(r"[-+<>]?[\d,.]*(e[-+]\d+)?%?")


@contextmanager
def connected(url: str | None) -> Iterator["Client"]:
    """What goes wrong in the block ends the command, with one message and an exit code that tells its kind."""
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # httpx's own command is slow to import.
    from gainwood.client import Client, UnexpectedReply, Unreachable

    try:
        with Client(url) as client:
            yield client
        sys.stdout.flush()
    except GainwoodError as error:
        fail(error.detail, NO_SERVICE if isinstance(error, Unreachable | UnexpectedReply) else REFUSED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python's last flush would fail too.
        raise typer.Exit(PIPE_CLOSED) from None
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}.", REFUSED)
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None


def fail(detail: str, exit_code: int) -> NoReturn:
    note(f"Error: {detail}")
    raise typer.Exit(exit_code) from None


def note(message: str) -> None:
    """The service names options and routes, and here they become flags and commands."""
    message = _OPTION.sub(lambda match: flags.spelling(match[1]) if match[1] in _FLAGS else match[0], message)
    message = message.replace("`member=0`", "--member 0").replace("GET /keys", "`gainwood keys list`")
    typer.echo(printable(_LIST_ROUTE.sub(r"`gainwood list \1`", message)), err=True)


def warn(warnings: Iterable[Mapping[str, Any]]) -> None:
    for warning in warnings:
        note(f"Warning: {warning['detail']}")


def show(lines: Iterable[str]) -> None:
    text = "".join(f"{printable(line)}\n" for line in lines)
    write(text.encode(sys.stdout.encoding, "replace"), None)


def show_json(value: object, output: Path | None = None) -> None:
    indent = 2 if output is None and sys.stdout.isatty() else None
    write(f"{json.dumps(value, ensure_ascii=False, indent=indent)}\n".encode(), output)


def show_reply(reply: Any, view: Callable[[Any], Iterable[str]], as_json: bool) -> None:
    warn(reply.get("warnings", ()) if isinstance(reply, dict) else ())
    if as_json:
        show_json(reply)
    else:
        show(view(reply))


def write(content: bytes, output: Path | None) -> None:
    if output is not None:
        output.write_bytes(content)
        return
    rest = memoryview(content)
    while rest:  # A pipe that closes midway takes a part without an error.
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def aligned(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    """Columns of figures go to the right, and others to the left."""
    from rich.cells import cell_len

    columns = []
    for cells in zip(*rows, strict=True):
        texts = list(map(printable, cells))
        width, to_right = max(map(cell_len, texts)), all(map(_FIGURE.fullmatch, texts[1:] or texts))
        pads = [" " * (width - cell_len(text)) for text in texts]
        columns.append([pad + text if to_right else text + pad for pad, text in zip(pads, texts, strict=True)])
    return [f"{indent}{'  '.join(cells)}".rstrip() for cells in zip(*columns, strict=True)]


@contextmanager
def progress_bar() -> Iterator[Callable[[Mapping[str, Any]], None] | None]:
    """Gives what moves the bar along, or None if no terminal is there to show one."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Sending", total=None)
        yield lambda tree: bar.update(task, description=tree["status"].title(), total=1, completed=tree["progress"])
