"""Removes expired decisions, and tends SQLite's files so that deleted data leaves them and its space comes back."""

import logging
import threading
import time
from contextlib import suppress

from gainwood.errors import DatabaseUnavailable
from gainwood.logs import log
from gainwood.store import blobs, counters, decisions
from gainwood.store.database import Database

_LEAST_PAUSE_SECONDS, _MOST_PAUSE_SECONDS = 2.0, 10.0
_PAUSE_PER_WORK = 10  # Writers wait while the file is written anew, which each training can call for.
_EXPIRY_SECONDS = 300  # That calls for it too.


def start_upkeep(database: Database) -> None:
    """For as long as this process lives."""

    def repeat() -> None:
        expiry_due = 0.0
        while True:
            started = time.monotonic()
            try:
                if started >= expiry_due:
                    expiry_due = started + _EXPIRY_SECONDS
                    with suppress(DatabaseUnavailable):
                        decisions.remove_expired(database)
                tidy(database)
            except Exception as error:
                log("The upkeep of the database failed", logging.WARNING, error)
            pause = _PAUSE_PER_WORK * (time.monotonic() - started)
            time.sleep(min(max(pause, _LEAST_PAUSE_SECONDS), _MOST_PAUSE_SECONDS))

    threading.Thread(target=repeat, name="gainwood-upkeep", daemon=True).start()


def tidy(database: Database) -> None:
    if not (files := database.files):
        return
    with suppress(DatabaseUnavailable):
        deletions = counters.read_all(database).get(counters.DELETIONS)
        blobs.finish_discards(database)
        if deletions and files.rewrite_if_small():
            counters.clear(database, counters.DELETIONS, deletions)
    files.empty_log()
    files.refill_reserve()
