import gzip
import hashlib

from gainwood.api.routes.datasets import Dataset, DatasetPage
from gainwood.client import Client
from gainwood.settings import Settings
from gainwood.store import blobs
from gainwood.store.database import Database
from gainwood.store.migrate import migrate
from tests.support.service import expect, noise, problem
from tests.support.shared import EXAMPLES

CSV = b"size;colour;y\n1,5;red;a\n;blue;b\n4,5;red;a\n"


def test_a_dataset_says_how_it_was_read_and_what_its_columns_hold(each_service):
    reply = each_service.send("/datasets", gzip.compress(CSV))

    dataset = Dataset.model_validate(expect(201, reply))
    assert (dataset.row_count, dataset.reading.delimiter, dataset.reading.gzipped) == (3, ";", True)
    size, colour, _ = dataset.columns
    assert (size.type, size.missing_count, size.mean, colour.type) == ("numeric", 1, 3, "categorical")
    assert each_service.client.get(reply.headers["Location"]).json() == reply.json()


def test_a_tree_names_the_table_that_it_came_from(each_service, tmp_path):
    (path := tmp_path / "März; 100%.csv").write_bytes(CSV)
    origin = {"name": path.name, "sha256": hashlib.sha256(CSV).hexdigest(), "row_count": 3}
    form = {"files": {"file": (f"C:\\loans\\{path.name}", CSV)}, "data": {"target": "y", "wait": 60}}

    with Client(str(each_service.client.base_url)) as client:
        dataset = client.store(path)
        trees = [client.train(path, "y"), client.train(dataset=dataset, target="y")]
        trees += [expect(201, each_service.client.post("/trees", **form)), client.prune(trees[0], max_depth=1)]
        trees.append(client.import_tree(client.export(trees[0])))

        assert [tree["origin"] for tree in trees] == [origin] * 5
        assert {name: dataset[name] for name in origin} == origin
        assert (client.store(path, name="loans")["name"], client.store(CSV)["name"]) == ("loans", None)


def test_deleting_a_dataset_leaves_its_trees_working(each_service):
    dataset = each_service.store(EXAMPLES / "loan.csv")["id"]
    tree = each_service.train(dataset=dataset, target="类别", algorithm="id3")

    expect(204, each_service.client.delete(f"/datasets/{dataset}"))

    assert tree["dataset"] == dataset
    assert each_service.predict(tree["id"], [{"有自己的房子": "是", "有工作": "否"}])["predictions"] == ["是"]
    problem(404, "not_found", each_service.client.get(f"/datasets/{dataset}"))
    problem(404, "not_found", each_service.send("/trees", None, dataset=dataset, target="类别"))


def test_pages_run_from_the_newest_and_hold_their_place_when_more_arrive(each_service):
    ids = [each_service.store(CSV)["id"] for _ in range(3)]

    first = DatasetPage.model_validate(each_service.client.get("/datasets?limit=2").json())
    each_service.store(CSV)
    second = DatasetPage.model_validate(each_service.client.get(f"/datasets?limit=1&cursor={first.next}").json())

    assert [item.id for item in first.items + second.items] == ids[::-1]


def test_a_retry_with_the_same_key_creates_nothing_new(each_service):
    def post(content):  # Each form has a boundary of its own.
        return each_service.client.post("/datasets", files={"file": content}, headers={"Idempotency-Key": "set-1"})

    large = noise(40_000)

    assert expect(201, post(large)) == expect(201, post(large))
    problem(422, "idempotency_key_reused", post(noise(40_000, seed=1)))


def test_a_bad_table_stores_nothing(each_service):
    before = each_service.client.get("/datasets").json()

    problem(422, "invalid_table", each_service.send("/datasets", b"a,a\n1,2\n"))

    assert each_service.client.get("/datasets").json() == before


def test_odd_ids_are_only_unknown(each_service):
    for path in ("/datasets/%00", "/trees/%00", "/aliases/%00", "/trees/" + "x" * 5000, "/trees/%ff", "/nowhere"):
        problem(404, "not_found", each_service.client.get(path))


def test_the_commit_that_names_a_stored_table_waits_for_the_disk(database_url):
    database = Database(Settings(database_url=database_url).database)
    migrate(database)
    setting, durable = ("PRAGMA synchronous", 2) if database.is_sqlite else ("SHOW synchronous_commit", "on")

    with blobs.staged(database, [b"a table"]), database.exclusive() as connection:
        assert connection.exec_driver_sql(setting).scalar() == durable
    database.engine.dispose()
