"""One serving process, from its start to its stop."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread

import uvicorn

from gainwood.api.app import build_app
from gainwood.api.http.access import Access
from gainwood.api.http.connections import drop_stalled
from gainwood.api.http.direct_connections import DirectConnection
from gainwood.api.http.guard import Guard
from gainwood.api.service import Service
from gainwood.errors import DatabaseUnavailable
from gainwood.jobs.run_directory import RunDirectory
from gainwood.jobs.warm import warm_serving
from gainwood.logs import log
from gainwood.settings import Settings
from gainwood.store import counters
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.read import read_file

_SWITCH_SECONDS = 0.0005  # How long a thread may keep the event loop from the interpreter.
YOUNG_OBJECTS = 50_000  # Decoding a table makes many lists and no cycles.


def warm_up() -> None:
    """Load the kernels, and what the readers import when they first need it."""
    warm_serving()
    infer_table(read_file("größe,y\n1.5,a\n2,b\n".encode(), ReadOptions(), Limits()), ReadOptions())


def run_server(
    settings: Settings, run_dir: RunDirectory, access: Access, listener: socket.socket, on_ready: Callable[[], None]
) -> None:
    service, app = Service(settings, run_dir), build_app()
    app.state.service, app.state.access = service, access
    config = uvicorn.Config(
        Guard(app, service, access),
        interface="asgi3",
        http=DirectConnection,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=settings.shutdown_timeout_seconds,  # type: ignore[arg-type]
    )
    server = _Server(config, service, on_ready)
    # For a signal that comes before uvicorn listens for it, and the one that it raises again once it has stopped.
    signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    server.run([listener])
    service.offload.stop()
    sys.exit(server.failed)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service, on_ready: Callable[[], None]) -> None:
        super().__init__(config)
        self._service, self._on_ready = service, on_ready
        self.failed = False

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await self._service.trees.refresh()
        await super().startup(sockets)
        self._background_tasks = asyncio.create_task(self._run_background_tasks())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.waiting.close()  # Those who wait for a training get 202 now.
        await super().shutdown(sockets)
        with suppress(DatabaseUnavailable):
            await self._service.traffic.flush()
            await self._service.absent_columns.flush()

    async def _run_background_tasks(self) -> None:
        """Without these the process would serve stale aliases, so it stops if one fails, and is started again."""
        try:
            service = self._service
            await asyncio.gather(
                self._get_ready(),
                service.trees.keep_fresh(),
                service.keys.keep_fresh(),
                service.recorder.keep_committing(),
                service.absent_columns.keep_flushing(),
                service.waiting.keep_watch(),
                service.traffic.keep_flushing(),
                drop_stalled(self.server_state.connections),
            )
        except Exception as error:
            log("A serving process cannot go on", logging.ERROR, error)
            self.failed = self.should_exit = True

    async def _get_ready(self) -> None:
        await _in_daemon_thread(warm_up)
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._service.warm.set()
        await self._reach_database()
        self._on_ready()
        while not self._service.run_dir.all_ready():  # Children come last, so that they do not slow the start.
            await asyncio.sleep(0.1)
        self._service.offload.start()

    async def _reach_database(self) -> None:
        """A process that starts during an outage has no tree to answer with."""
        while True:
            with suppress(DatabaseUnavailable):
                await self._service.query(counters.revision)
                return
            await asyncio.sleep(0.25)


async def _in_daemon_thread(work: Callable[[], None]) -> None:
    """A stop need not wait for the compiler."""
    outcome: Future[None] = Future()

    def run() -> None:
        outcome.set_running_or_notify_cancel()
        try:
            work()
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    await asyncio.wrap_future(outcome)
