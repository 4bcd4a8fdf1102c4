"""Stored tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from gainwood import packing
from gainwood.errors import DamagedData, DatasetInUse, NotFound
from gainwood.store import blobs, naming, resources
from gainwood.store.database import Database, Row
from gainwood.store.keys import Caller
from gainwood.store.schema import UNFINISHED, aliases, datasets, trees
from gainwood.tables.spec import Column
from gainwood.tables.table import FORMAT_VERSION, Table, pack_table, unpack_table
from gainwood.tree.report import Origin

_COLUMNS_MAGIC = b"GWSPECS\0"


def add(
    database: Database,
    table: Table,
    origin: Origin,
    tags: Sequence[str] | None,
    details: Mapping[str, Any],
    retry: resources.Retry | None,
    by: str | None,
) -> Row:
    summary = {"sha256": origin.sha256, "row_count": origin.row_count, "column_count": len(table.columns)}
    with (
        blobs.staged(database, pack_table(table)) as table_blob,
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


def load_table(database: Database, dataset: Row) -> Table:
    return unpack_table(_read(database, dataset, dataset.table_blob))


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
