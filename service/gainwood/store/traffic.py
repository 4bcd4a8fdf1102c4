"""Counts of the rows that trees have served, by time.

A serving process only ever adds a part: what it has counted for a tree since its last one. Parts are later merged
into one for each minute and, when they are older, one for each hour.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from gainwood.store.database import Database
from gainwood.store.schema import traffic, trees

MINUTE, HOUR = 60, 3600
KEPT_SECONDS = 30 * 24 * HOUR
_KEPT_BY_MINUTE_SECONDS = 2 * HOUR
_MOST_MERGED = 10_000  # At once: a database takes only so many ids in a statement.
_ENTRY = np.dtype([("counter", "<u4"), ("count", "<i8")])

Counts = NDArray[np.int64]


class Part(NamedTuple):
    id: str
    tree: str
    since: int  # Seconds of Unix time.
    counts: bytes

    @classmethod
    def of(cls, tree: str, since: int, counts: Counts) -> "Part":
        return cls(secrets.token_hex(12), tree, since, pack_counts(counts))


def pack_counts(counts: Counts) -> bytes:
    """Only those that are not 0, so that the size goes by the traffic and not by the tree."""
    counters = counts.nonzero()[0]
    entries = np.empty(len(counters), _ENTRY)
    entries["counter"], entries["count"] = counters, counts[counters]
    return entries.tobytes()


def add_packed(counts: Counts, packed: bytes) -> None:
    entries = np.frombuffer(packed, _ENTRY)
    counts[entries["counter"]] += entries["count"]


def period_of(moment: float, now: float) -> int:
    """The start of the minute or the hour that a moment is counted in."""
    hour = int(moment // HOUR * HOUR)
    return hour if hour + HOUR <= now - _KEPT_BY_MINUTE_SECONDS else int(moment // MINUTE * MINUTE)


def add(database: Database, parts: Sequence[Part]) -> None:
    """Passes over those of deleted trees, and those that arrived although their sender saw an error."""
    with database.exclusive() as connection:
        alive = set(connection.scalars(sa.select(trees.c.id).where(trees.c.id.in_({part.tree for part in parts}))))
        stored = set(connection.scalars(sa.select(traffic.c.id).where(traffic.c.id.in_([part.id for part in parts]))))
        if new := [part._asdict() for part in parts if part.tree in alive and part.id not in stored]:
            connection.execute(traffic.insert(), new)


def total(database: Database, tree: str, since: int, n_counters: int) -> Counts:
    return _sum(database, (traffic.c.tree == tree) & (traffic.c.since >= since), n_counters)


def tidy(database: Database, n_counters_by_tree: dict[str, int], now: float) -> None:
    """Merge the parts of these trees, and delete what is too old of any."""
    database.execute(traffic.delete().where(traffic.c.since < period_of(now - KEPT_SECONDS, now)))
    for tree, n_counters in n_counters_by_tree.items():
        periods = defaultdict(list)
        for row in database.rows(sa.select(traffic.c.id, traffic.c.since).where(traffic.c.tree == tree)):
            periods[period_of(row.since, now)].append(row.id)
        for since, ids in periods.items():
            if len(ids) > 1:
                _merge(database, tree, since, ids[:_MOST_MERGED], n_counters)


def _merge(database: Database, tree: str, since: int, ids: Collection[str], n_counters: int) -> None:
    these = traffic.c.id.in_(ids)
    merged = Part.of(tree, since, _sum(database, these, n_counters))
    with database.exclusive() as connection:
        if connection.execute(traffic.delete().where(these)).rowcount == len(ids):
            connection.execute(traffic.insert(), merged._asdict())
        else:  # Another process has merged some of them, or the tree is gone.
            connection.rollback()


def _sum(database: Database, which: sa.ColumnElement[bool], n_counters: int) -> Counts:
    counts = np.zeros(n_counters, np.int64)
    with database.connect() as connection:
        for packed in connection.scalars(sa.select(traffic.c.counts).where(which).execution_options(yield_per=32)):
            add_packed(counts, packed)
    return counts
