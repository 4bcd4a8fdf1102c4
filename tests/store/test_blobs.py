import os
from datetime import timedelta

import pytest
import sqlalchemy as sa

from gainwood.errors import DamagedData, DatabaseUnavailable
from gainwood.store import blobs
from gainwood.store.database import Database
from gainwood.store.migrate import migrate
from gainwood.store.schema import datasets, now, pieces


def stored_blobs(database):
    return {row.blob for row in database.rows(sa.select(pieces.c.blob))}


def own(database, blob):
    database.execute(datasets.insert().values(id=blob, table_blob=blob, columns_blob="", summary={}, details={}))


@pytest.mark.parametrize("size", [1, blobs.PIECE_BYTES, 2 * blobs.PIECE_BYTES + 1])
def test_a_blob_reads_back_whatever_the_sizes_of_its_parts(database, size):
    data = os.urandom(size)

    with blobs.staged(database, [data[:1], b"", data[1:-7], data[max(1, size - 7) :]]) as blob:
        assert blobs.read(database, blob) == data


def test_a_blob_is_read_under_the_write_lock_without_a_second_connection(database):
    data, single = os.urandom(2 * blobs.PIECE_BYTES + 1), Database(database.url, most_connections=1)

    with blobs.staged(database, [data]) as blob, single.exclusive():
        assert blobs.read(single, blob) == data
    single.engine.dispose()


def test_a_blob_stays_only_if_a_row_names_it(database):
    with blobs.staged(database, [b"kept"]) as kept, blobs.staged(database, [b"dropped"]):
        own(database, kept)

    assert stored_blobs(database) == {kept}


def test_a_lost_piece_stops_both_publishing_and_reading(database):
    with blobs.staged(database, [bytes(blobs.PIECE_BYTES + 1)]) as blob:
        database.execute(pieces.delete().where(pieces.c.position == 1))

        with pytest.raises(DatabaseUnavailable), database.connect() as connection:
            blobs.require_whole(connection, blob)
        with pytest.raises(DamagedData, match="piece"):
            blobs.read(database, blob)


def test_the_sweep_takes_only_old_blobs_that_nobody_names(database):
    long_ago = now() - timedelta(hours=2)
    for blob, times in {"orphan-1": [long_ago], "owned": [long_ago], "being written": [long_ago, now()]}.items():
        for position, written_at in enumerate(times):
            database.execute(pieces.insert().values(blob=blob, position=position, written_at=written_at, data=b"x"))
    own(database, "owned")

    blobs.sweep(database)

    assert stored_blobs(database) == {"owned", "being written"}


def test_the_sweep_does_not_wait_for_a_blob_whose_deleter_died(database):
    with blobs.staged(database, [bytes(blobs.PIECE_BYTES + 1)]) as blob:
        own(database, blob)
    with database.deleting() as connection:
        connection.execute(datasets.delete())
        blobs.release(connection, blob)

    blobs.sweep(database)

    assert stored_blobs(database) == set()


def test_a_full_sqlite_file_is_an_outage_that_leaves_nothing_behind(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/small.db")
    migrate(database)
    database.engine.dispose()
    sa.event.listen(database.engine, "connect", lambda connection, _: connection.execute("PRAGMA max_page_count=250"))

    with pytest.raises(DatabaseUnavailable), blobs.staged(database, [bytes(3 * blobs.PIECE_BYTES)]):
        pass

    assert stored_blobs(database) == set()
    with blobs.staged(database, [b"fits"]) as blob:
        assert blobs.read(database, blob) == b"fits"
    database.engine.dispose()
