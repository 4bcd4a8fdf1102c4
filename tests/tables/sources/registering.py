"""Registering a source, and the upload of the same rows that it is compared with."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gainwood.tables.encode.stored import with_spellings
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.read import read_file
from gainwood.tables.sources import survey as surveying
from gainwood.tables.sources.root import root_at
from gainwood.tables.sources.source import pack_source, unpack_source

ROOM = 2**24


def register(root, name="t", **options):
    return surveying.survey(root_at(root), name, ReadOptions(**options), Limits(), ROOM)


def upload(table, **options):
    sink, options = pa.BufferOutputStream(), ReadOptions(**options)
    pq.write_table(table, sink)
    raw = read_file(sink.getvalue().to_pybytes(), options, Limits())
    typed = infer_table(raw, options)
    return with_spellings(typed.table, raw, options), typed.warnings


def assert_same_cells(found, expected):
    assert repr(found.columns) == repr(expected.columns)  # Unlike ==, this tells True from 1.
    assert found.numbers.tobytes() == expected.numbers.tobytes()
    assert np.array_equal(found.codes, expected.codes)


def assert_as_uploaded(root, table, **options):
    found, (expected, _) = register(root, **options), upload(table, **options)
    assert repr(found.source.columns) == repr(expected.columns)
    assert_same_cells(unpack_source(b"".join(pack_source(found.source))).load(root_at(root), ROOM), expected)
    return found


def awkward(n_rows, seed):
    random = np.random.default_rng(seed)

    def drawn(*values, kind=None):
        return pa.array([values[at] for at in random.integers(len(values), size=n_rows)], kind)

    def late(usual, last):
        return [usual] * (n_rows - 1) + [last]

    levels = pa.array(["low", "unused", "mid", "high"])
    return pa.table(
        {
            "float": pa.array(random.normal(size=n_rows), mask=random.random(n_rows) < 0.1),
            "narrow": random.random(n_rows).round(2).astype(np.float32),
            "zeros": drawn(0.0, -0.0, 2.0, None),
            "int": drawn(1, 2, -999, None),
            "late fraction": late(1.0, 1.5),
            "late large": late(1, 2**53 + 1),
            "late value": late(None, "x"),
            "decimal": drawn(Decimal("0.10"), Decimal("2.35"), None),
            "bool": drawn(True, False, None),
            " words.\u00a0": drawn("a", " a", "A", "b", "", "?", "None", "#N/A", None),
            "truth": drawn("yes", "yes", "Yes", "yes.", "no"),
            "codes": drawn("007", "012", "100"),
            "written": drawn("1,234.5", "7", "NA", "-999"),
            "percent": drawn("5%", "12.5%"),
            "days": drawn("01/02/2024", "13/02/2024", None),
            "date": drawn(dt.date(2024, 1, 31), dt.date(1960, 5, 1), None),
            "stamp": drawn(1_700_000_000_123_456_789, 0, kind=pa.timestamp("ns", "Europe/Paris")),
            "time": drawn(dt.time(8, 30), dt.time(23, 0)),
            "bytes": drawn(b"a", b"\xff"),
            "uuid": drawn(uuid.UUID(int=1).bytes, uuid.UUID(int=2).bytes, kind=pa.uuid()),
            "nothing": pa.nulls(n_rows),
            "ordered": pa.DictionaryArray.from_arrays(drawn(0, 2, 3, kind=pa.int8()), levels, ordered=True),
            "declared": drawn("1", "2").dictionary_encode(),
        }
    )
