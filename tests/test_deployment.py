"""The compose file keeps its promises, and the backup commands of the manual work as they stand."""

import os
import re
import shutil
import subprocess

import pytest
import yaml

from gainwood.settings import Settings
from tests.support.postgres import binaries
from tests.support.service import children_of, eventually, expect, noise, problem
from tests.support.shared import EXAMPLES, ROOT

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
DB, API, WORKER = (COMPOSE["services"][name] for name in ("db", "api", "worker"))
DOCKERFILE = (ROOT / "Dockerfile").read_text()
LOAN = EXAMPLES / "loan.csv"


def test_compose_opens_only_the_api_and_only_on_loopback():
    assert [port.partition(":")[0] for port in API["ports"]] == ["127.0.0.1"]
    assert DB["network_mode"] == WORKER["network_mode"] == "none"


def test_the_cluster_is_a_profile_that_nothing_outside_reaches_and_sources_are_only_read():
    others = {name: each for name, each in COMPOSE["services"].items() if name not in ("db", "api", "worker")}

    assert COMPOSE["networks"]["cluster"] == {"internal": True}
    for service in others.values():
        assert (service["profiles"], service["networks"], service.get("ports")) == (["cluster"], ["cluster"], None)
    for service in (API, WORKER, others["cluster-worker"], others["dask-worker"]):
        assert any(volume.endswith(":/sources:ro") for volume in service["volumes"])


def test_compose_keeps_the_database_and_lets_workers_scale():
    volumes = dict(volume.split(":") for volume in DB["volumes"])

    assert volumes["database"] == "/var/lib/postgresql/data"
    assert volumes.keys() <= COMPOSE["volumes"].keys()
    assert not {"container_name", "ports"} & WORKER.keys()
    for service in (API, WORKER):
        assert f"socket:{volumes['socket']}" in service["volumes"]
        assert service["environment"]["GAINWOOD_DATABASE_URL"].endswith(f"?host={volumes['socket']}")
        assert service["depends_on"] == {"db": {"condition": "service_healthy"}}
        assert int(service["stop_grace_period"].removesuffix("s")) > Settings().shutdown_timeout_seconds


def test_the_image_and_compose_name_only_real_settings():
    names = re.findall(r"GAINWOOD_(\w+)", DOCKERFILE + str(COMPOSE))

    assert {name.lower() for name in names} <= Settings.model_fields.keys()


@pytest.mark.long
def test_the_health_checks_pass_only_while_their_process_works(start_service, start_worker, tmp_path):
    def passes(command, **variables):
        return subprocess.run(command, env=os.environ | variables, capture_output=True).returncode == 0

    service = start_service(worker=False)
    api_check = yaml.safe_load(re.search(r"HEALTHCHECK .*\n +CMD (.*)", DOCKERFILE)[1])
    api_check[0] = service.process.exe()
    worker_check = ["sh", "-c", WORKER["healthcheck"]["test"][1].replace("$$", "$")]
    worker_data = tmp_path / "worker"
    assert not passes(worker_check, GAINWOOD_DATA_DIR=str(worker_data))
    worker = start_worker(database_url=f"sqlite:///{service.settings['data_dir']}/gainwood.db", data_dir=worker_data)

    worker.process.suspend()
    (sign,) = worker_data.rglob("ready-worker")
    os.utime(sign, (0, 0))  # As if it had hung for long.
    assert not passes(worker_check, GAINWOOD_DATA_DIR=str(worker_data))
    worker.process.resume()
    eventually(lambda: passes(worker_check, GAINWOOD_DATA_DIR=str(worker_data)))
    assert passes(api_check, GAINWOOD_PORT=str(service.settings["port"]))
    service.stop()
    assert not passes(api_check, GAINWOOD_PORT=str(service.settings["port"]))


def run_from_manual(heading, directory, **variables):
    section = (ROOT / "docs/deployment.md").read_text().partition(f"### {heading}\n")[2].partition("\n#")[0]
    backup, restore = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    subprocess.run(["sh", "-ec", backup + restore], cwd=directory, env=environment, check=True)


@pytest.mark.parametrize("kind", ["SQLite", "Postgres"])
@pytest.mark.long
def test_a_backup_of_a_running_service_restores_all_that_it_had_accepted(kind, start_service, request, tmp_path):
    if kind == "SQLite":
        if not shutil.which("sqlite3"):
            pytest.skip("needs the sqlite3 command")
        old, new = ({"data_dir": tmp_path / name} for name in ("old", "new"))
        variables = {"DATA_DIR": old["data_dir"], "NEW_DATA_DIR": new["data_dir"]}
    else:
        old, new = ({"database_url": request.getfixturevalue("postgres").new_database()} for _ in range(2))
        variables = {"DATABASE_URL": old["database_url"], "NEW_DATABASE_URL": new["database_url"]}
        variables["PATH"] = f"{binaries()}:{os.environ['PATH']}"
    service = start_service(**old, predict_key="predict")
    (key,) = re.findall(r"gw_\S+", service.output)
    admin = {"Authorization": f"Bearer {key}"}
    service.client.headers.update(admin)
    dataset = service.store(noise(120_000))  # In two pieces.
    tree, answers = service.train_loans(alias="loans"), service.predict("loans", LOAN)
    (child,) = children_of(service.member("worker"))
    child.suspend()
    unfinished = [expect(202, service.send("/trees", LOAN, target="类别", wait=0))["id"] for _ in range(2)]
    eventually(lambda: service.tree(unfinished[0])["status"] == "training")

    run_from_manual(kind, tmp_path, **variables)

    child.kill()
    service.kill()
    restored = start_service(**new, predict_key="predict", lease_seconds=1)
    problem(401, "unauthorized", restored.client.get("/trees"))
    restored.client.headers.update(admin)
    assert (restored.tree("loans"), restored.predict("loans", LOAN)) == (tree, answers)
    assert expect(200, restored.client.get(f"/datasets/{dataset['id']}")) == dataset
    assert [restored.tree(each, wait=60)["status"] for each in unfinished] == ["ready", "ready"]
    restored.train(dataset=dataset["id"], target="y", algorithm="id3", max_depth=1)
