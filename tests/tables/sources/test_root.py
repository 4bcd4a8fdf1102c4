"""No name leaves the root, and a file that has changed is not read."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gainwood.errors import GainwoodError, InvalidOption, NotFound, SourceChanged, SourceUnavailable
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.sources.root import root_at
from gainwood.tables.sources.survey import survey
from tests.support.sources import write_parts

TABLE = pa.table({"x": [1.0, 2.0, 3.0, 4.0], "c": ["a", "b", "a", "b"]})


@pytest.fixture
def root(tmp_path):
    write_parts(tmp_path / "offered/loans", TABLE, [2])
    write_parts(tmp_path / "offered-not", TABLE, [2])
    return tmp_path / "offered"


def register(root, name):
    return survey(root_at(root), name, ReadOptions(), Limits(), 2**24).source


def refusal(kind, root, action):
    with pytest.raises(kind) as caught:
        action()
    assert str(root.parent) not in str(caught.value.as_dict())
    return caught.value


@pytest.mark.parametrize(
    "name", ["..", "../offered-not", "loans/../../offered-not", "loans/..", "/", ".", "a//b", "..\\offered-not", "a\0"]
)
def test_a_name_may_not_climb(root, name):
    refusal(InvalidOption, root, lambda: register(root, name))


def test_an_absolute_name_is_refused_and_an_encoded_one_is_not_decoded(root):
    refusal(InvalidOption, root, lambda: register(root, str(root / "loans")))
    for name in ("%2e%2e/offered-not", "..%2foffered-not", "．．/offered-not", "file:..", "~", "x" * 300):
        refusal(NotFound, root, lambda name=name: register(root, name))


@pytest.mark.parametrize(
    ("link", "target", "name"),
    [
        ("out", "offered-not", "out"),
        ("out", "offered-not", "out/part-000.parquet"),
        ("out", "offered-not", "out/absent"),  # The same answer, so that it tells nothing of what is there.
        ("loans/more", "offered-not", "loans"),
        ("loans/more.parquet", "offered-not/part-000.parquet", "loans"),
    ],
)
def test_a_link_may_not_lead_out(root, link, target, name):
    (root / link).symlink_to(root.parent / target)

    assert "leads out" in refusal(InvalidOption, root, lambda: register(root, name)).detail


def test_links_inside_the_root_are_followed_and_count_once(root):
    (root / "latest").symlink_to("loans")
    (root / "loans/again").symlink_to(".")
    (root / "loans/same.parquet").symlink_to("part-000.parquet")
    (root / "loans/loop").symlink_to("loop")
    os.mkfifo(root / "loans/pipe.parquet")  # Opening it would wait for ever.
    (root.parent / "mount").symlink_to(root)

    assert register(root.parent / "mount", "latest").listing.n_rows == 4


def rewrite(file, *, keep_time):
    before = file.stat()
    pq.write_table(pa.table({"x": [3.0, 5.0], "c": ["a", "b"]}), file)
    assert file.stat().st_size == before.st_size
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns + (0 if keep_time else 1_000)))


def link_out(path):
    """To the very same file or folder, so that only its place differs."""
    path.symlink_to(path.rename(path.parents[2 if path.is_file() else 1] / "moved"))


CHANGES = {
    "removed": lambda file: file.unlink(),
    "rewritten": lambda file: rewrite(file, keep_time=False),
    "rewritten with its old time and size": lambda file: rewrite(file, keep_time=True),
    "touched": lambda file: os.utime(file, (0, 0)),
    "cut short": lambda file: os.truncate(file, 20),
    "a link out": link_out,
    "in a folder that is a link out": lambda file: link_out(file.parent),
    "a pipe": lambda file: (file.unlink(), os.mkfifo(file)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_has_changed_is_not_read(root, change):
    source = register(root, "loans")
    CHANGES[change](root / "loans/part-001.parquet")

    for action in (lambda: source.load(root_at(root), 2**24), lambda: source.require_unchanged(root_at(root))):
        assert refusal(SourceChanged, root, action).facts["file"].startswith("loans/part-")


def test_files_that_are_added_later_belong_only_to_a_new_dataset(root):
    source = register(root, "loans")
    assert register(root, "loans/").listing.sha256 == source.listing.sha256
    pq.write_table(TABLE, root / "loans/more.parquet")

    assert source.load(root_at(root), 2**24).n_rows == 4
    assert register(root, "loans").listing.sha256 != source.listing.sha256


def test_a_root_that_is_not_mounted_is_not_taken_for_a_change(root):
    source = register(root, "loans")
    root.rename(root.with_name("away"))

    assert type(refusal(GainwoodError, root, lambda: source.load(root_at(root), 2**24))) is SourceUnavailable
