"""A throwaway Postgres on a free port of loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.support.service import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def binaries():
    on_path = [Path(found).resolve() for found in [shutil.which("initdb")] if found]
    for initdb in [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), *on_path]:
        return initdb.parent
    pytest.skip("needs Postgres (initdb)")


def run_sql(url, sql):
    """The rows, if it gives any."""
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        cursor = connection.execute(sql)
        return cursor.description and cursor.fetchall()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    def __init__(self, durable=False):
        """Only a `durable` one waits for the disk."""
        self.bin, self.port, self._durable = binaries(), free_port(), durable
        self._user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
        self._directory = Path(tempfile.mkdtemp(prefix="gainwood-postgres-"))
        self._numbers = itertools.count()
        if self._user:
            shutil.chown(self._directory, self._user)
        self._run("initdb", "--username=gainwood", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        self.start()

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c max_connections=300"
        options += "" if self._durable else " -c fsync=off"
        self._run("pg_ctl", "start", "--wait", f"--log={self._directory}/log", f"--options={options}")

    def stop(self):
        """As in a crash: no checkpoint, and no word to the clients."""
        if (self._directory / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def remove(self):
        self.stop()
        shutil.rmtree(self._directory)

    def url(self, name):
        return f"postgresql://gainwood@127.0.0.1:{self.port}/{name}"

    def new_database(self, options=""):
        """Returns its URL."""
        name = f"test_{next(self._numbers)}"
        run_sql(self.url("postgres"), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    @contextmanager
    def pgbouncer(self):
        """Gives the port of a PgBouncer in transaction mode that hands out its four sessions in turn."""
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip("needs pgbouncer")
        port, config = free_port(), self._directory / "pgbouncer.ini"
        config.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=gainwood\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 4\nmin_pool_size = 4\nserver_round_robin = 1\n"
        )
        with subprocess.Popen([program, "--quiet", config], user=self._user, cwd=self._directory) as pooler:
            try:
                eventually(lambda: _is_listening(port))
                yield port
            finally:
                pooler.kill()

    def _run(self, program, *arguments):
        command = [self.bin / program, f"--pgdata={self._directory}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._directory, check=True, capture_output=True)
