"""`gainwood serve`: one small process that starts the serving processes and the worker, and restarts them."""

import ipaddress
import logging
import multiprocessing
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.process import BaseProcess

from gainwood import logs
from gainwood.api.http.access import Access
from gainwood.errors import NotReady
from gainwood.jobs.children import exit_with_parent
from gainwood.jobs.queue import prepare_database
from gainwood.jobs.run_directory import RunDirectory, claim_run_directory
from gainwood.jobs.upkeep import start_upkeep, tidy
from gainwood.jobs.worker import Worker
from gainwood.settings import Settings
from gainwood.store.database import Database, wait_for_database

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_RESTART_SECONDS = 1.0  # At least this long between two starts of one member.
_GRACE_SECONDS = 5.0  # Beyond the time for open requests.
_WORKER = "worker"
_FIRST_SERVER = "api-0"


def open_database(settings: Settings) -> Database:
    """Migrated, and with no connection left open for a fork to inherit."""
    database = Database(settings.database)
    wait_for_database(partial(prepare_database, database))
    database.engine.dispose()
    return database


def work(settings: Settings) -> None:
    database = open_database(settings)
    start_upkeep(database)
    with claim_run_directory(settings.data_dir, (_WORKER,)) as run_dir:
        worker = Worker(settings, run_dir.worker_id, partial(run_dir.report_ready, _WORKER))
        worker.run(on_ready=lambda: logs.announce("The worker is ready."))
    tidy(database)


def serve(settings: Settings) -> None:
    names = (_WORKER,) * settings.worker + tuple(f"api-{number}" for number in range(settings.processes))
    database = open_database(settings)
    with _listen(settings) as listener, claim_run_directory(settings.data_dir, names) as run_dir:
        host, port = listener.getsockname()[:2]
        access = Access.of(settings, database, on_loopback=ipaddress.ip_address(host).is_loopback)
        database.engine.dispose()
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        member = partial(_be_member, settings, run_dir, listener, access)
        _supervise(member, run_dir, listener, url, settings.shutdown_timeout_seconds + _GRACE_SECONDS)
    tidy(database)


def _listen(settings: Settings) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise OSError(f"{settings.host}:{settings.port}: {cause}. Choose another --host or --port.") from error


def _supervise(
    member: Callable[[str], None], run_dir: RunDirectory, listener: socket.socket, url: str, wait_seconds: float
) -> None:
    # This process has no threads, so on Linux it can fork, which spares each member the imports.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    stop_signals: list[int] = []
    for signal_number in _STOP_SIGNALS:
        signal.signal(signal_number, lambda number, _: stop_signals.append(number))
    processes: dict[str, BaseProcess] = {}
    started: dict[str, float] = {}
    ready = False
    try:
        while not stop_signals:
            for name in run_dir.members:
                if name in processes and not processes[name].is_alive():
                    exit_code = processes.pop(name).exitcode
                    if not ready and exit_code == 1:
                        raise NotReady(f"The process '{name}' failed to start. Its log says why.")
                    if name != _WORKER:  # Predictions go on without a worker.
                        run_dir.report_ended(name)
                    logs.log("A process ended and is started again", logging.WARNING, name=name, exit_code=exit_code)
                if name not in processes and time.monotonic() >= started.get(name, 0.0):
                    processes[name] = context.Process(target=member, args=(name,), name=name)  # type: ignore[attr-defined]
                    processes[name].start()
                    started[name] = time.monotonic() + _RESTART_SECONDS
                    logs.log("Started a process", name=name, child=processes[name].pid)
            if not ready and (ready := run_dir.all_ready()):
                logs.announce(f"Gainwood is ready at {url} and describes itself at {url}/docs")
            time.sleep(0.1 if ready else 0.02)
    finally:
        for signal_number in _STOP_SIGNALS:  # Python puts back the default as it exits, unless the signal is ignored.
            signal.signal(signal_number, signal.SIG_IGN)
        listener.close()
        _stop(list(processes.values()), wait_seconds)


def _stop(processes: list[BaseProcess], wait_seconds: float) -> None:
    deadline = time.monotonic() + wait_seconds
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(max(0.0, deadline - time.monotonic()))
        process.kill()
        process.join()


def _be_member(settings: Settings, run_dir: RunDirectory, listener: socket.socket, access: Access, name: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent()
    logs.configure(settings)
    database = Database(settings.database)
    if database.files:
        database.files.make_room_to_start()
    if name == _WORKER:
        listener.close()
        report_ready = partial(run_dir.report_ready, name)
        Worker(settings, run_dir.worker_id, report_ready).run(on_outage=report_ready)  # Predictions need no writes.
        return
    if name == _FIRST_SERVER:
        start_upkeep(database)
    if settings.processes > 1:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(run_dir.shared)  # Read when the library is imported.
    from gainwood.api.http.server import run_server

    run_server(settings, run_dir.cleared_for(name), access, listener, partial(run_dir.report_ready, name))
