import asyncio
import threading

import pytest
import sqlalchemy as sa

from gainwood.api.runtime import recorder
from gainwood.errors import Busy, DatabaseUnavailable
from gainwood.store import decisions, schema
from gainwood.store.decisions import DAY, Decision, Selection
from gainwood.store.promotion import history


def decision(key, expires_in=DAY, cells="{}"):
    return Decision("live", str(key), decisions.now(), decisions.now() + expires_in, "tr_1", cells, "{}")


def stored_keys(database):
    return [row.key for row in database.rows(sa.select(schema.decisions.c.key).order_by(schema.decisions.c.number))]


def test_expired_decisions_are_removed_and_no_others(database):
    decisions.add(database, [decision("kept"), *(decision(key, expires_in=-1) for key in range(2_100))])
    assert len(stored_keys(database)) == 2_101

    decisions.remove_expired(database)

    assert stored_keys(database) == ["kept"]


def test_a_page_of_long_rows_ends_early_and_the_next_goes_on(database):
    with database.exclusive() as connection:
        history.add(connection, "live", "move", "tr_1", None)
    decisions.add(database, [decision(key, cells="x" * 2**20) for key in range(6)])

    pages = [[row.key for row in rows] for rows, _ in decisions.pages(database, Selection("live"), limit=5)]

    assert pages == [["5", "4", "3", "2"], ["1"]]


def while_the_first_commit_is_held(database, monkeypatch, later):
    """The outcome of the first request and of those that come meanwhile, and the size of each commit."""
    begun, released, sizes, add = threading.Event(), threading.Event(), [], decisions.add_through

    def held_add(kept, new):
        sizes.append(len(new))
        begun.set()
        released.wait(30)
        add(kept, new)
        kept.release()

    async def run():
        writer = recorder.Recorder(database)
        committing = asyncio.create_task(writer.keep_committing())
        requests = [asyncio.create_task(writer.commit([decision("first")]))]
        await asyncio.to_thread(begun.wait)
        requests += [asyncio.create_task(writer.commit([each])) for each in later]
        await asyncio.sleep(0)
        if recorder.COMMIT_TIMEOUT_SECONDS > 1:
            assert not requests[0].done()
            released.set()
        outcomes = await asyncio.gather(*requests, return_exceptions=True)
        released.set()
        committing.cancel()
        return [outcome and type(outcome) for outcome in outcomes]

    monkeypatch.setattr(decisions, "add_through", held_add)
    return asyncio.run(run()), sizes


def test_requests_share_a_commit_and_those_past_the_limit_are_refused(database, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_WAITING_BYTES", 25_000)

    later = [decision(key, cells="x" * 10_000) for key in range(4)]
    outcomes, sizes = while_the_first_commit_is_held(database, monkeypatch, later)

    assert (outcomes, sizes) == ([None, None, None, None, Busy], [1, 3])
    assert stored_keys(database) == ["first", "0", "1", "2"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_nobody_waits_for_ever_for_a_frozen_database(database, monkeypatch):
    monkeypatch.setattr(recorder, "COMMIT_TIMEOUT_SECONDS", 0.2)

    outcomes, sizes = while_the_first_commit_is_held(database, monkeypatch, [decision("second")])

    assert (outcomes, sizes) == ([DatabaseUnavailable] * 2, [1])
