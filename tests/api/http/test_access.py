import logging
import re
import subprocess

import pytest

from gainwood.api.http.access import Access
from gainwood.cli.supervisor import open_database
from gainwood.errors import Unauthorized
from gainwood.logs import _Formatter
from gainwood.settings import Settings
from tests.support.service import GAINWOOD, children_of, database_of, environment, expect, problem

ROWS = [{"x": "secret-cell", "y": "a"}, {"x": "other", "y": "b"}]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:9000"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
        ({"Forwarded": "for=192.0.2.1"}, 403),
    ],
)
def test_without_keys_no_other_site_can_drive_the_service(service, headers, status):
    assert service.client.get("/trees", headers=headers).status_code == status
    assert (service.client.post("/predict", json={}, headers=headers).status_code == 403) == (status == 403)


def test_without_keys_a_proxy_is_let_in_once_it_is_named():
    access = Access.of(Settings(allowed_hosts="trees.example"), None, on_loopback=True)

    assert access.admit("GET", "/trees", {b"host": b"trees.example", b"x-forwarded-for": b"192.0.2.1"}).role == "admin"


def test_a_key_is_trimmed_and_never_blank():
    access = Access.of(Settings(admin_key="from-a-file\n"), None, on_loopback=True)

    assert access.admit("GET", "/trees", {b"authorization": b"Bearer from-a-file"}).role == "admin"
    with pytest.raises(ValueError, match="blank"):
        Settings(admin_key=" \n")


@pytest.mark.parametrize("url", ["postgresql://me:p@secret@db/name", "postgresql://me:secret/name"])
def test_a_url_whose_password_would_be_taken_for_the_server_is_refused_without_quoting_it(url):
    with pytest.raises(ValueError, match="%40") as refusal:
        Settings(database_url=url)

    assert "secret" not in str(refusal.value)


def test_the_database_stays_inside_a_data_directory_of_any_name(tmp_path):
    open_database(Settings(data_dir=tmp_path / "why? 100%25"))

    assert [path.parent.name for path in tmp_path.rglob("gainwood.db")] == ["why? 100%25"]


def test_beyond_loopback_the_first_replica_makes_a_key_that_all_accept(database_url, capsys):
    settings = Settings(database_url=database_url)
    database = open_database(settings)

    replicas = [Access.of(settings, database, on_loopback=False) for _ in range(2)]

    (key,) = re.findall(r"gw_\S+", capsys.readouterr().out)
    for access in replicas:
        assert access.admit("GET", "/trees", {b"authorization": f"Bearer {key}".encode()}).role == "admin"
        with pytest.raises(Unauthorized):
            access.admit("GET", "/trees", {b"host": b"localhost"})
    database.engine.dispose()


def test_keys_open_what_their_role_allows_and_stay_out_of_the_log_and_the_database(start_service):
    service = start_service(predict_key="predict-secret", log_predictions=True, niceness=None)
    (admin_key,) = re.findall(r"gw_\S+", service.output)
    admin, caller = ({"Authorization": f"Bearer {key}", "Host": "gainwood"} for key in (admin_key, "predict-secret"))
    dataset = expect(201, service.send("/datasets", ROWS, admin))["id"]
    tree = expect(201, service.send("/trees", ROWS, admin, target="y", algorithm="id3", wait=240))["id"]

    for path in ("/health", "/ready", "/docs", "/openapi.json", "/static/docs/swagger-ui.css"):
        assert service.client.get(path).status_code == 200
    for headers in ({}, {"Authorization": "Bearer predict-secre"}, {"Authorization": admin_key}):
        for reply in (
            service.client.get("/metrics", headers=headers),
            service.send("/predict", ROWS, headers, tree=tree),
        ):
            problem(401, "unauthorized", reply)
            assert reply.headers["WWW-Authenticate"] == "Bearer"
    expect(200, service.send(f"/trees/{tree}/predict", ROWS, caller))
    problem(403, "forbidden", service.client.delete(f"/trees/{tree}", headers=caller))
    problem(403, "forbidden", service.client.get(f"/trees/{tree}", headers=caller))
    problem(403, "forbidden", service.send("/predict", None, caller, tree=tree, dataset=dataset))
    problem(
        422, "invalid_value", service.send("/datasets", b"x\n1\nsecret-cell\n", admin, numeric="x", missing="secret")
    )

    assert any(line["path"].endswith("/predict") for line in service.log_lines("Answered a request"))
    assert "secret" not in service.log
    assert admin_key not in service.log
    with database_of(service) as connection:
        assert admin_key not in str(connection.exec_driver_sql("SELECT * FROM keys").all())
    worker = service.member("worker")
    assert {child.nice() for child in children_of(worker)} == {min(worker.nice() + 10, 19)}


def test_a_path_cannot_forge_a_line_of_the_log():
    record = logging.makeLogRecord({"msg": "Answered", "levelname": "INFO", "fields": {"path": "/\nforged\x1b[2J"}})

    assert _Formatter(as_json=False, quote_errors=False).format(record).isprintable()


def test_a_wrong_setting_ends_the_command_with_a_line_that_quotes_no_secret():
    env = environment(database_url="mysql://me:secret@db/name")

    outcome = subprocess.run([GAINWOOD, "serve"], env=env, capture_output=True, text=True)

    assert (outcome.returncode, outcome.stderr.count("\n")) == (1, 1)
    assert "database_url" in outcome.stderr
    assert "secret" not in outcome.stderr
