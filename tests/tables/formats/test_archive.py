import gzip

import pytest

from gainwood.errors import AmbiguousTable, InvalidTable, TooLarge
from gainwood.tables.options import Limits
from tests.tables.support import contents, parquet, raw, read, typed, xlsx, zipped

CSV, TABLE = "n,c\n1,a\n2,b\n", {"n": [1, 2], "c": ["a", "b"]}


@pytest.mark.parametrize("content", [CSV, parquet(TABLE), xlsx(data=[["n", "c"], [1, "a"], [2, "b"]])], ids=type)
def test_a_zip_archive_gives_its_one_table(content):
    others = {"d/": "", "__MACOSX/d/._t": "x", "d/.DS_Store": "x", "README.txt": "x", "d/t.names": "x", "Index": "x"}

    result = typed(zipped({**others, "d/t.data": content}))

    assert (contents(result.table), result.reading.member) == (TABLE, "d/t.data")


@pytest.mark.parametrize(
    ("members", "kind", "message"),
    [
        ({"train.csv": CSV, "test.csv": CSV}, AmbiguousTable, "'train.csv', 'test.csv'"),
        ({"a.pdf": "x"}, InvalidTable, "no table, only 'a.pdf'"),
        ({"a.zip": zipped({"a.csv": CSV})}, InvalidTable, "another archive"),
        ({"a.gz": gzip.compress(CSV.encode())}, InvalidTable, "packed twice"),
        ({"xl/workbook.bin": "x"}, InvalidTable, "xlsb"),
    ],
)
def test_any_other_archive_is_refused(members, kind, message):
    with pytest.raises(kind, match=message):
        read(zipped(members))


def test_a_member_is_held_to_the_limits():
    with pytest.raises(TooLarge, match="max_file_bytes"):
        raw(zipped({"a.csv": "1,2\n" * 100_000}), Limits(max_file_bytes=100_000))
    with pytest.raises(TooLarge, match="max_json_bytes"):
        raw(zipped({"a.json": '{"a": 1}\n' * 1000}), Limits(max_json_bytes=1000))
    with pytest.raises(TooLarge, match="max_cells"):
        raw(zipped({"a.csv": CSV}), Limits(max_cells=3))


def test_a_member_that_is_larger_than_it_declares_is_refused():
    data = zipped({"a.csv": "1,2\n" * 100_000}).replace((400_000).to_bytes(4, "little"), (40).to_bytes(4, "little"))

    with pytest.raises(InvalidTable, match="cannot be read"):
        raw(data, Limits(max_file_bytes=100_000))
