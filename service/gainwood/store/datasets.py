"""Datasets: tables that are stored, and sources, of which only the specs and the list of files are."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from gainwood import packing
from gainwood.errors import DamagedData, DatasetInUse, NotEnoughMemory, NotFound, SourceUnavailable
from gainwood.store import blobs, naming, resources
from gainwood.store.database import Database, Row
from gainwood.store.keys import Caller
from gainwood.store.schema import UNFINISHED, aliases, datasets, trees
from gainwood.tables.sources.root import Root
from gainwood.tables.sources.source import Source, bytes_to_list, pack_source, unpack_source
from gainwood.tables.spec import Column
from gainwood.tables.table import FORMAT_VERSION, Table, pack_table, unpack_table
from gainwood.tree.report import Origin

_COLUMNS_MAGIC = b"GWSPECS\0"

_offered: tuple[Root, int] | None = None


def add(
    database: Database,
    table: Table | Source,
    origin: Origin,
    tags: Sequence[str] | None,
    details: Mapping[str, Any],
    retry: resources.Retry | None,
    by: str | None,
) -> Row:
    summary = {"sha256": origin.sha256, "row_count": origin.row_count, "column_count": len(table.columns)}
    if isinstance(table, Source):
        summary["source"] = table.name
    with (
        blobs.staged(database, pack_source(table) if isinstance(table, Source) else pack_table(table)) as table_blob,
        blobs.staged(database, packing.pack(_COLUMNS_MAGIC, FORMAT_VERSION, table.columns, {})) as columns_blob,
        database.exclusive() as connection,
    ):
        blobs.require_whole(connection, table_blob)
        blobs.require_whole(connection, columns_blob)
        return resources.created_before(connection, datasets, retry) or resources.insert(
            connection,
            datasets,
            retry,
            id=resources.new_id("ds"),
            name=origin.name,
            tags=tags,
            table_blob=table_blob,
            columns_blob=columns_blob,
            created_by=by,
            summary=summary,
            details=msgspec.to_builtins(details),
        )


def find(connection: sa.Connection, dataset_id: str) -> Row:
    query = datasets.select().where(datasets.c.id == dataset_id)
    if resources.ID_PATTERN.fullmatch(dataset_id) and (row := connection.execute(query).first()):
        return row
    raise NotFound(f"There is no dataset '{dataset_id[:100]}'. GET /datasets lists them.")


def get(database: Database, dataset_id: str) -> Row:
    with database.connect() as connection:
        return find(connection, dataset_id)


def origin_of(dataset: Row) -> Origin:
    return Origin(dataset.name, dataset.summary.get("sha256"), dataset.summary["row_count"])


def load_table(database: Database, dataset: Row, memory_bytes: int | None = None) -> Table:
    """A source is refused if it is too large for this much memory, by default a request's."""
    if not is_source(dataset):
        return unpack_table(_read(database, dataset, dataset.table_blob))
    source, (root, request_bytes) = load_source(database, dataset), offered()
    setting, memory_bytes = "training" if memory_bytes else "large_request", memory_bytes or request_bytes
    if (needed := bytes_to_load(source)) > memory_bytes:
        raise NotEnoughMemory(
            f"This needs all {source.listing.n_rows:,} rows of the dataset in memory, which takes about "
            f"{needed / 2**20:,.0f} MiB, and it may take {memory_bytes / 2**20:,.0f} MiB. Only training and "
            f"evaluating read it in parts. Register a smaller source, or raise the setting {setting}_memory_bytes.",
            needed_bytes=needed,
        )
    return source.load(root, memory_bytes)


def is_source(dataset: Row) -> bool:
    return "source" in dataset.summary


def load_source(database: Database, dataset: Row) -> Source:
    return unpack_source(_read(database, dataset, dataset.table_blob))


def bytes_to_load(source: Source) -> int:
    """Whoever loads it goes on to encode it through a tree's columns."""
    return 2 * source.table_bytes + bytes_to_list(source.columns, source.listing.n_rows)


def offer(root: Root | None, memory_bytes: int) -> None:
    """Tell this process where sources are, and how much memory a request may take. No dataset remembers the place."""
    global _offered
    _offered = (root, memory_bytes) if root else None


def offered() -> tuple[Root, int]:
    if _offered is None:
        raise SourceUnavailable(
            "The dataset's files are among the sources, and this part of the service has none. "
            "Its operator must give the setting `sources` to every server and worker."
        )
    return _offered


def load_columns(database: Database, dataset: Row) -> tuple[Column, ...]:
    data = _read(database, dataset, dataset.columns_blob)
    return packing.unpack(data, _COLUMNS_MAGIC, FORMAT_VERSION, tuple[Column, ...])[0]


def rename(database: Database, dataset_id: str, caller: Caller, changes: Mapping[str, Any]) -> Row:
    with database.exclusive() as connection:
        dataset = find(connection, dataset_id)
        caller.require_may_change(dataset)
        return naming.rename(connection, datasets, dataset, changes)


def delete(database: Database, dataset_id: str, caller: Caller) -> None:
    with database.deleting() as connection:
        dataset = find(connection, dataset_id)
        caller.require_may_change(dataset)
        if training := connection.scalar(sa.select(trees.c.id).where(UNFINISHED, trees.c.dataset == dataset.id)):
            raise DatasetInUse(
                f"The training of {training} needs this dataset. Wait for it to end, or delete that tree first.",
                tree=training,
            )
        gated = sa.select(aliases.c.name).where(aliases.c.gate["dataset"].as_string() == dataset.id)
        if alias := connection.scalar(gated):
            raise DatasetInUse(
                f"The gate of the alias '{alias}' needs this dataset. Change or remove that gate first.", alias=alias
            )
        connection.execute(datasets.delete().where(datasets.c.id == dataset.id))
        blobs.release(connection, dataset.table_blob, dataset.columns_blob)
    blobs.discard(database, dataset.table_blob, dataset.columns_blob)


def _read(database: Database, dataset: Row, blob: str) -> memoryview:
    try:
        return blobs.read(database, blob)
    except DamagedData:
        get(database, dataset.id)  # Deleted meanwhile, perhaps.
        raise
