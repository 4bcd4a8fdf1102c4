"""What SQLite's files need every few seconds, so that deleted data leaves them and its space comes back."""

import logging
import threading
import time
from contextlib import suppress

from gainwood.errors import DatabaseUnavailable
from gainwood.logs import log
from gainwood.store import blobs, counters
from gainwood.store.database import Database

_PAUSE_SECONDS = 2.0


def start_upkeep(database: Database) -> None:
    """For as long as this process lives."""

    def repeat() -> None:
        while True:
            try:
                tidy(database)
            except Exception as error:
                log("The upkeep of the database failed", logging.WARNING, error)
            time.sleep(_PAUSE_SECONDS)

    if database.files:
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
