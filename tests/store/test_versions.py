"""What an earlier version stored keeps its answers, and what a later one stored is refused."""

import hashlib
import subprocess

import pytest
import sqlalchemy as sa

from gainwood.store.migrate import version_table
from gainwood.store.schema import REVISION, pieces, trees
from gainwood.tables import table
from gainwood.tables.sources import source
from gainwood.tree import stored
from tests.fixtures.make import SOURCE, TRAININGS, VERSIONS, offer, restore, script_of
from tests.support.service import GAINWOOD, database_of, environment, expect, problem


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_a_database_of_each_version_keeps_its_answers_and_its_queue(version, database_url, start_service, tmp_path):
    kept, file = restore(version, database_url), version / SOURCE
    sources = offer(tmp_path / "sources", file.read_bytes()) if file.exists() else None

    service = start_service(database_url=database_url, sources=sources)

    for alias, expected in kept["trees"].items():
        found = service.predict(alias, kept["rows"])
        document = expect(200, service.client.get(f"/trees/{alias}/export?format=json"))
        copy = expect(201, service.client.post("/trees/import", json=document))
        found["fingerprint"] = copy["fingerprint"]
        assert {name: found.get(name) for name in expected} == expected
        member = {"member": 0} if alias == "forest" else {}
        report = expect(200, service.client.get(f"/trees/{alias}/explain", params=member))
        assert len(report["nodes"]) > 1
        if alias != "imported":  # Its file gives answers, and no counts by class.
            assert not any("adjustment" in node["estimate"] for node in report["nodes"])
        assert service.tree(alias)["positive_class"] == copy["positive_class"] == report.get("positive_class")
        (move,) = expect(200, service.client.get(f"/aliases/{alias}"))["history"]
        assert (move["change"], move["tree"], move["by"]) == ("move", found["tree"], None)
        expect(200, service.client.put(f"/aliases/{alias}", json={"tree": copy["id"]}))
    assert len(expect(200, service.client.get("/trees?search=PRICE"))["items"]) == 2  # The regression, and its copy.
    if "decisions" in kept:
        decisions = expect(200, service.client.get("/aliases/audited/decisions"))["items"]
        assert [[each["row"], each["prediction"]] for each in decisions] == kept["decisions"]
        problem(409, "gate_failed", service.client.put("/aliases/audited", json={"tree": "edited"}))
    if sources:
        (dataset,) = expect(200, service.client.get("/datasets?tag=source"))["items"]
        again = service.train(dataset=dataset["id"], ignore=["price"], **TRAININGS["cart"])
        assert again["fingerprint"] == kept["trees"]["cart"]["fingerprint"]
    (queued,) = (tree for tree in service.client.get("/trees").json()["items"] if tree["alias"] == "queued")
    assert service.tree(queued["id"], wait=60)["alias_status"] == "moved"  # Trained on the old dataset.


def test_the_present_formats_have_a_fixture():
    script = script_of(VERSIONS[-1], "sqlite").decode()

    assert f"""INSERT INTO "alembic_version" VALUES('{REVISION}')""" in script
    for module in (stored, table, source):
        assert (module._MAGIC + module.FORMAT_VERSION.to_bytes(4, "little")).hex().upper() in script


@pytest.mark.long("postgres")
def test_a_newer_tree_and_a_newer_schema_are_refused_with_the_way_out(database_url, start_service):
    rows = restore(VERSIONS[-1], database_url)["rows"]
    service = start_service(database_url=database_url, worker=False)
    with database_of(service) as connection:
        ours = pieces.c.blob == connection.scalar(sa.select(trees.c.tree_blob).where(trees.c.alias == "cart"))
        data = connection.scalar(sa.select(pieces.c.data).where(ours))
        newer = data[:8] + (stored.FORMAT_VERSION + 1).to_bytes(4, "little") + data[12:-32]
        connection.execute(pieces.update().where(ours).values(data=newer + hashlib.sha256(newer).digest()))
        connection.exec_driver_sql(f"UPDATE {version_table(connection)} SET version_num = '9999'")

    assert "Upgrade Gainwood" in problem(409, "newer_format", service.send("/predict", rows, tree="cart"))["detail"]
    service.predict("id3", rows)
    env = environment(**service.settings | {"port": 0})
    outcome = subprocess.run([GAINWOOD, "serve"], env=env, capture_output=True, text=True, timeout=120)
    assert (outcome.returncode, outcome.stderr.count("\n")) == (1, 1)
    assert "Upgrade Gainwood" in outcome.stderr
