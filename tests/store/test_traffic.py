import asyncio
from types import SimpleNamespace

import numpy as np
import pytest

from gainwood.api.requests.options import NewTreeOptions
from gainwood.api.runtime import traffic as serving
from gainwood.errors import DatabaseUnavailable
from gainwood.explain.drift.counts import counters_of
from gainwood.store import publishing, schema, traffic
from gainwood.store.traffic import HOUR, KEPT_SECONDS, Part
from tests.support.trees import train

NOW = 1_000 * 24 * HOUR + 1_830  # 00:30:30.


@pytest.fixture
def loaded(database):
    """A tree with three nodes. These tests use only its first five counters."""
    tree = train({"x": [1, 2], "y": ["a", "b"]}, algorithm="cart", pruning="none")
    row = publishing.publish_new(database, tree, 1, None, **NewTreeOptions(alias=None).row_values)
    return SimpleNamespace(id=row.id, tree=tree, counters=counters_of(tree))


def part(loaded, age, count):
    return Part.of(loaded.id, NOW - age, np.array([0, count, 0, 0, 0]))


def test_parts_are_merged_by_minute_then_by_hour_and_at_last_deleted(database, loaded):
    ages = [0, 20, 60, 4 * HOUR, 4 * HOUR + 600, KEPT_SECONDS + HOUR]
    parts = [part(loaded, age, 10**place) for place, age in enumerate(ages)]
    traffic.add(database, parts)
    traffic.add(database, parts)  # As after a commit whose answer was lost.

    traffic.tidy(database, {loaded.id: 5}, NOW)

    assert len(database.rows(schema.traffic.select())) == 3
    windows = [1, 60, 3 * HOUR, 4 * HOUR, KEPT_SECONDS]
    totals = [traffic.total(database, loaded.id, traffic.period_of(NOW - each, NOW), 5)[1] for each in windows]
    assert totals == [11, 111, 111, 11_111, 11_111]


def test_two_processes_that_merge_at_once_count_nothing_twice(database, loaded, monkeypatch):
    traffic.add(database, [part(loaded, 0, 1), part(loaded, 0, 2)])
    pack_counts = traffic.pack_counts

    def pack_while_another_merges(counts):
        monkeypatch.undo()
        traffic.tidy(database, {loaded.id: 5}, NOW)
        return pack_counts(counts)

    monkeypatch.setattr(traffic, "pack_counts", pack_while_another_merges)
    traffic.tidy(database, {loaded.id: 5}, NOW)

    assert traffic.total(database, loaded.id, 0, 5).tolist() == [0, 3, 0, 0, 0]


def test_a_long_outage_costs_only_the_oldest_counts(database, loaded, monkeypatch):
    monkeypatch.setattr(serving, "MOST_UNSENT_BYTES", 700)  # Room for two small parts.
    outages = [DatabaseUnavailable("Away.")] * 3

    async def query(function, *args):
        if outages:
            raise outages.pop()
        return function(database, *args)

    async def serve():
        counter = serving.TrafficCounter(query)
        for count in (1, 10, 100):
            counter.count(loaded, serving.Counted(count, frozenset(), part(loaded, 0, count).counts))
            with pytest.raises(DatabaseUnavailable):
                await counter.flush()
        await counter.flush()

    asyncio.run(serve())

    assert traffic.total(database, loaded.id, 0, 5)[1] == 110
