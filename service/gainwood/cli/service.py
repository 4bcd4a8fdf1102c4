"""The commands that run and look after the service."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gainwood.errors import GainwoodError

if TYPE_CHECKING:
    from gainwood.settings import Settings

commands = typer.Typer()

DataDir = Annotated[Path | None, typer.Option(help="Where the SQLite database lives. Default: ./gainwood-data")]
DatabaseUrl = Annotated[str | None, typer.Option(help="A Postgres URL, in place of SQLite.")]


@commands.command()
def serve(
    host: Annotated[str | None, typer.Option(help="Default: 127.0.0.1. Any but loopback requires a key.")] = None,
    port: Annotated[int | None, typer.Option(help="Default: 8000")] = None,
    processes: Annotated[int | None, typer.Option(help="How many processes answer requests. Default: 1")] = None,
    worker: Annotated[bool | None, typer.Option(help="Also run a training worker. Default: yes")] = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Serve the API, and train. Every setting is also an environment variable, such as GAINWOOD_PORT."""
    with _settings(
        host=host, port=port, processes=processes, worker=worker, data_dir=data_dir, database_url=database_url
    ) as settings:
        from gainwood.cli import supervisor

        supervisor.serve(settings)


@commands.command()
def worker(data_dir: DataDir = None, database_url: DatabaseUrl = None) -> None:
    """Train the trees that any replica of the service accepts."""
    with _settings(data_dir=data_dir, database_url=database_url) as settings:
        from gainwood.cli import supervisor

        supervisor.work(settings)


@commands.command()
def migrate(data_dir: DataDir = None, database_url: DatabaseUrl = None) -> None:
    """Create or upgrade the database. `serve` and `worker` do this too."""
    with _settings(data_dir=data_dir, database_url=database_url) as settings:
        from gainwood.cli import supervisor

        supervisor.open_database(settings)
    typer.echo("The database is up to date.")


@commands.command("compile")
def compile_kernels() -> None:
    """Compile the kernels now, so that the first start need not."""
    from gainwood.jobs import warm

    warm.warm_all()
    typer.echo("The kernels are compiled.")


@contextmanager
def _settings(**given: Any) -> Iterator["Settings"]:
    """The environment's settings under those given. What goes wrong with them ends the command with one line."""
    from pydantic import ValidationError

    from gainwood import logs
    from gainwood.jobs import quota
    from gainwood.settings import Settings

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and trees need no linear algebra.
    os.environ.setdefault("OMP_NUM_THREADS", str(quota.cpu_count()))  # Arrow would count the whole machine's CPUs.
    os.environ["PYTHONSAFEPATH"] = "1"  # Or a fork server would import from the working directory.
    try:
        settings = Settings(**{name: value for name, value in given.items() if value is not None})
        logs.configure(settings)
        yield settings
    except ValidationError as error:
        faults = (f"{' '.join(map(str, fault['loc']))} {fault['msg']}".strip() for fault in error.errors())
        raise SystemExit(f"A setting is wrong: {'; '.join(faults)}.") from None
    except (GainwoodError, OSError) as error:
        raise SystemExit(f"Gainwood cannot run: {error}") from None
