"""What is in SQLite's files, who may read them, and what happens when their disk is full."""

import os
import shlex
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from random import Random

import pytest

from gainwood.errors import TimedOut
from gainwood.jobs.upkeep import tidy
from gainwood.store import blobs, datasets, schema, trainings
from gainwood.store.database import Database
from gainwood.store.keys import Caller
from gainwood.store.migrate import migrate
from tests.fixtures.make import VERSIONS, restore
from tests.support.service import database_of, eventually, expect, noise, problem, refusal_to_start
from tests.support.shared import EXAMPLES

LOAN = EXAMPLES / "loan.csv"
MIB = 2**20


def patients(word, n_rows=4_000):
    """A table of 2 MB, whose every row has the word."""
    lines = (f"{word}-{row}-{'x' * 500},{word}-ward-{row % 2},{row % 2}\n" for row in range(n_rows))
    return f"note,ward,ill\n{''.join(lines)}".encode()


def holds(folder, word):
    return any(word.encode() in file.read_bytes() for file in folder.glob("gainwood.db*"))


def stored_bytes(folder):
    return sum(file.stat().st_size for file in folder.glob("gainwood.db*") if file.suffix != ".reserve")


def open_to_others(folder):
    return [file.name for file in folder.glob("gainwood.db*") if stat.S_IMODE(file.stat().st_mode) != 0o600]


def test_what_is_deleted_leaves_the_files_and_gives_its_space_back(start_service, tmp_path):
    (folder := tmp_path / "public").mkdir(mode=0o755)
    service = start_service(data_dir=folder)
    empty = stored_bytes(folder)
    dataset = service.store(patients("asthma"))["id"]
    options = {"target": "ill", "algorithm": "id3", "ignore": "note"}
    tree = service.train(patients("gout"), **options)["id"]
    service.train_loans(alias="kept")
    assert holds(folder, "asthma-3999-")
    assert stored_bytes(folder) > empty + MIB

    eventually(lambda: not holds(folder, "gout-3999-"), 20)  # The training's own table.
    assert holds(folder, "gout-ward-1")
    with closing(sqlite3.connect(folder / "gainwood.db")) as backup:  # A long read only puts it off.
        backup.executescript("BEGIN; SELECT count(*) FROM pieces")
        expect(204, service.client.delete(f"/datasets/{dataset}"))
        service.train_loans()
    eventually(lambda: not holds(folder, "asthma"), 20)
    eventually(lambda: stored_bytes(folder) < empty + MIB / 2, 20)
    assert open_to_others(folder) == []

    service.predict("kept", LOAN)
    expect(204, service.client.delete(f"/trees/{tree}"))
    service.stop()
    assert not holds(folder, "gout")


@pytest.mark.long
def test_a_database_of_the_first_release_loses_what_it_had_deleted_and_shrinks_from_then_on(start_service, tmp_path):
    url = f"sqlite:///{tmp_path}/gainwood.db"
    rows = restore(VERSIONS[0], url)["rows"]
    with closing(sqlite3.connect(tmp_path / "gainwood.db")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF")
        connection.execute("INSERT INTO pieces VALUES ('old', 0, '2020-01-01', ?)", [patients("asthma")])
        connection.executescript("DELETE FROM pieces WHERE blob = 'old'")
    (tmp_path / "gainwood.db").chmod(0o644)
    assert holds(tmp_path, "asthma")

    service = start_service(database_url=url, worker=False)

    assert not holds(tmp_path, "asthma")
    assert open_to_others(tmp_path) == []
    before = stored_bytes(tmp_path)
    expect(204, service.client.delete(f"/datasets/{service.store(patients('gout'))['id']}"))
    eventually(lambda: not holds(tmp_path, "gout") and stored_bytes(tmp_path) < before + MIB / 2, 20)
    service.predict("cart", rows)


def store_dataset(database, number, blob):
    row = {"id": f"ds_{number:020}", "table_blob": blob, "columns_blob": "", "summary": {}, "details": {}}
    database.execute(schema.datasets.insert().values(row))
    return lambda: datasets.delete(database, row["id"], Caller(None, "admin"))


def queue_training(database, number, blob):
    row = {"id": f"tr_{number:020}", "table_blob": blob, "status": "queued", "summary": {}, "details": {}}
    database.execute(schema.trees.insert().values(row))
    return lambda: trainings.fail(database, row["id"], TimedOut("It took too long."))


@pytest.mark.parametrize("own", [store_dataset, queue_training])
def test_no_copy_stays_of_a_row_that_sqlite_had_moved(tmp_path, own):
    database = Database(f"sqlite:///{tmp_path}/gainwood.db")
    migrate(database)
    chance, kept, deleted = Random(6), [], []  # With this seed, SQLite 3.40 leaves a copy.
    for number in range(150):
        word = f"<{number:06}>"
        with blobs.staged(database, [word.encode() * int(2 ** chance.uniform(4, 11))]) as blob:
            kept.append((own(database, number, blob), word))
        if len(kept) > chance.randint(10, 40):
            let_go, word = kept.pop(chance.randrange(len(kept)))
            let_go()
            deleted.append(word)

    tidy(database)

    database.engine.dispose()
    stored = (tmp_path / "gainwood.db").read_bytes()
    assert [word for word in deleted if word.encode() in stored] == []
    assert all(word.encode() in stored for _, word in kept)


@pytest.fixture
def small_disk(tmp_path):
    """64 MiB that exist only in a mount namespace: the settings that put a service there, and a way in for us."""
    (folder := tmp_path / "disk").mkdir()
    script = f"mount -t tmpfs -o size=64m tmpfs {shlex.quote(str(folder))} && echo mounted && exec cat"
    if sys.platform != "linux":
        pytest.skip("needs Linux")
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs user namespaces")
        prefix = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield {"prefix": prefix, "data_dir": folder}, Path(f"/proc/{holder.pid}/root{folder}")


def fill(disk):
    """As another program would."""
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(MIB))
    assert os.statvfs(disk).f_bavail == 0


@pytest.mark.long
def test_a_disk_that_uploads_have_filled_can_be_emptied_again(small_disk, start_service):
    service, stored = start_service(**small_disk[0]), []
    for table in (noise(120_000), noise(10_000)):
        while (reply := service.send("/datasets", table)).is_success:
            stored.append(reply.json()["id"])
    assert "disk is full" in problem(503, "database_unavailable", reply)["detail"]
    assert stored_bytes(small_disk[1]) > 40 * MIB

    for dataset in stored[:3]:
        expect(204, service.client.delete(f"/datasets/{dataset}"))

    service.train(noise(120_000), target="y", algorithm="id3", max_depth=1)


@pytest.mark.long
def test_on_a_disk_that_others_have_filled_the_service_deletes_starts_and_predicts(small_disk, start_service):
    settings, disk = small_disk
    service = start_service(**settings, processes=2)
    first, second = service.store(patients("asthma", 12_000))["id"], service.store(noise(120_000))["id"]
    service.train_loans(alias="steady")
    spare = service.train_loans(alias="spare")["id"]

    service.kill()  # Its log has pages that the main file has yet to take in.
    fill(disk)
    service.start().predict("steady", LOAN)
    for path in (f"/datasets/{first}", "/aliases/spare", f"/trees/{spare}?force=true"):
        fill(disk)
        expect(204, service.client.delete(path))

    eventually(lambda: not holds(disk, "asthma"), 20)
    (disk / "filler").unlink()
    service.train(dataset=second, target="y", algorithm="id3", max_depth=1)


def test_the_service_starts_and_predicts_while_its_worker_cannot_write(start_service, tmp_path):
    url = f"sqlite:///{tmp_path}/gainwood.db"
    rows = restore(VERSIONS[-1], url)["rows"]
    with closing(sqlite3.connect(tmp_path / "gainwood.db")) as connection:  # An overflow fails as a full disk does.
        connection.execute("CREATE TRIGGER stop BEFORE INSERT ON workers BEGIN SELECT abs(-9223372036854775808); END")

    service = start_service(database_url=url)

    service.predict("cart", rows)
    with database_of(service) as connection:
        connection.exec_driver_sql("DROP TRIGGER stop")
    service.train_loans()


def test_an_old_sqlite_gets_one_line(tmp_path):
    program = (
        "import sqlite3; sqlite3.sqlite_version, sqlite3.sqlite_version_info = '3.34.1', (3, 34, 1);"
        "from gainwood.cli import main; main()"
    )

    line = refusal_to_start([sys.executable, "-c", program, "serve"], data_dir=tmp_path)

    assert "has SQLite 3.34.1, and Gainwood needs 3.35" in line
