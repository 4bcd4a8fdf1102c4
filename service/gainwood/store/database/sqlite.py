"""SQLite's files. They are private, keep nothing that has been deleted, and leave room to delete on a full disk."""

import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from gainwood.errors import DatabaseUnavailable, NotReady
from gainwood.logs import log

OLDEST_VERSION = (3, 35)  # The first with RETURNING.
SMALL_WRITE_BYTES = 2**20  # Enough for a transaction that changes a few rows.
MOST_RESERVE_BYTES = 16 * 2**20
MOST_BYTES_REWRITTEN = 64 * 2**20  # Writers wait meanwhile.

_PAGE_BYTES = 2**15
_PRIVATE = 0o600
_BRIEF_WAIT_SECONDS = 0.1


def set_up_connection(connection: sqlite3.Connection, _: object) -> None:
    pragmas = {
        "synchronous": "FULL",
        "foreign_keys": "ON",
        "journal_size_limit": 64 * 2**20,
        # On a full disk, the reserve must have room for what is not yet in the main file.
        "wal_autocheckpoint": MOST_RESERVE_BYTES // 2 // _PAGE_BYTES,
        # With auto_vacuum, a commit overwrites or cuts off each page that it frees, so only the others need zeroing.
        "secure_delete": "FAST" if _shrinks(connection) else "ON",
    }
    for name, value in pragmas.items():
        connection.execute(f"PRAGMA {name} = {value}")


class SqliteFiles:
    def __init__(self, path: str, lock_timeout_seconds: float) -> None:
        self._main, self._lock_timeout_seconds = Path(path).resolve(), lock_timeout_seconds
        self._log, self._index, self._lock, self._reserve = (
            Path(f"{self._main}{ending}") for ending in ("-wal", "-shm", ".lock", ".reserve")
        )

    def prepare(self) -> None:
        """Before the first connection. SQLite does not wait its turn to change a file's mode, hence the lock."""
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise NotReady(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Gainwood needs 3.35 or later. "
                "Use a newer Python, or Postgres."
            )
        self._make_private()
        self.make_room_to_start()
        with FileLock(self._lock, mode=_PRIVATE), self._connect(self._lock_timeout_seconds) as connection:
            if not _shrinks(connection):
                self._make_shrinking(connection)
            connection.execute("PRAGMA journal_mode = WAL")
        self.empty_log()

    def make_room_to_start(self) -> None:
        """A process that starts writes a few small files, even on a full disk."""
        self._make_room(2 * SMALL_WRITE_BYTES)

    def require_room(self, n_bytes: int) -> None:
        """Call before a large write. A log that the main file has no room for would block every write."""
        if not self._has_room(n_bytes):
            self.empty_log()
            if not self._has_room(n_bytes):
                raise DatabaseUnavailable("The database's disk is full. Delete datasets or trees, or enlarge the disk.")

    @contextmanager
    def lending_reserve(self, n_bytes: int) -> Iterator[None]:
        """For a write that must work on a full disk. If that was too little, the next try has the whole reserve."""
        self._make_room(n_bytes + SMALL_WRITE_BYTES)
        try:
            yield
        except DatabaseUnavailable:
            self._give_up_reserve(MOST_RESERVE_BYTES)
            raise
        if self._lacking_reserve_bytes():  # Before another program takes the space that has come free.
            self.empty_log()
            self.refill_reserve(leave_bytes=SMALL_WRITE_BYTES)

    def refill_reserve(self, leave_bytes: int = MOST_RESERVE_BYTES // 2) -> None:
        """By default it leaves enough for another process that is deleting just now."""
        if (n_bytes := min(self._lacking_reserve_bytes(), self._free_bytes() - leave_bytes)) > 0:
            with suppress(OSError), open(self._reserve, "ab", opener=_open_private) as reserve:
                reserve.write(os.urandom(n_bytes))  # A file system may compress zeros to nothing.

    def empty_log(self) -> None:
        """The log has old copies of pages. While somebody reads or writes for long, it stays as it is."""
        if _size(self._log):
            with suppress(sqlite3.OperationalError), self._connect(_BRIEF_WAIT_SECONDS) as connection:
                _, pages, copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()  # Blocks no writer.
                if pages == copied:
                    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def rewrite_if_small(self) -> bool:
        """Where SQLite has moved a row, it now and then leaves a copy in the unused part of a page."""
        n_bytes = _size(self._main) + _size(self._log)
        if n_bytes > MOST_BYTES_REWRITTEN or not self._has_room(n_bytes):
            return False
        with suppress(sqlite3.OperationalError), self._connect(_BRIEF_WAIT_SECONDS) as connection:
            connection.executescript("PRAGMA temp_store = MEMORY; VACUUM")
            return True
        return False

    @contextmanager
    def _connect(self, timeout_seconds: float) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._main, timeout_seconds, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = FULL")
            yield connection

    def _make_private(self) -> None:
        """SQLite gives its other files the mode of the main one."""
        self._main.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with suppress(FileExistsError):
            self._main.touch(_PRIVATE, exist_ok=False)
        for file in (self._main, self._log, self._index):
            with suppress(FileNotFoundError, PermissionError):  # Only its owner may.
                file.chmod(_PRIVATE)

    def _make_shrinking(self, connection: sqlite3.Connection) -> None:
        """A file that has tables takes this setting only by being written anew, which also drops deleted rows."""
        n_bytes = _size(self._main)
        cause = f"It takes {2 * n_bytes:,} free bytes."
        if not n_bytes or self._has_room(2 * n_bytes):
            try:
                connection.executescript(f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = FULL; VACUUM")
                return
            except sqlite3.OperationalError as error:
                cause = str(error)
        log("The database cannot be compacted now. The next start tries again", logging.WARNING, cause=cause)

    def _make_room(self, n_bytes: int) -> None:
        if (lacking := n_bytes - self._free_bytes()) > 0:
            self._give_up_reserve(lacking)
            self.refill_reserve(leave_bytes=n_bytes)  # What the empty log no longer needs.

    def _give_up_reserve(self, n_bytes: int) -> None:
        with suppress(OSError):
            os.truncate(self._reserve, max(0, _size(self._reserve) - n_bytes))
        self.empty_log()

    def _has_room(self, n_bytes: int) -> bool:
        return self._free_bytes() - self._lacking_reserve_bytes() >= n_bytes + SMALL_WRITE_BYTES

    def _free_bytes(self) -> int:
        """Less what the main file may grow by when it takes in the log."""
        return shutil.disk_usage(self._main.parent).free - _size(self._log)

    def _reserve_bytes(self) -> int:
        return min(MOST_RESERVE_BYTES, shutil.disk_usage(self._main.parent).total // 4)

    def _lacking_reserve_bytes(self) -> int:
        return max(0, self._reserve_bytes() - _size(self._reserve))


def _shrinks(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA auto_vacuum").fetchone()[0] == 1)


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, _PRIVATE)
