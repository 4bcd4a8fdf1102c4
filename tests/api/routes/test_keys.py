import itertools
import subprocess

import pytest

from gainwood.client import Client
from gainwood.errors import KeyExists
from tests.api.routes.test_alias_rules import SMALL_IS_LOW
from tests.api.routes.test_aliases import FALLING, RISING, UNPRUNED, move
from tests.support import people
from tests.support.decisions import start_recording
from tests.support.fixtures import DATABASES
from tests.support.service import GAINWOOD, Service, children_of, database_of, environment, eventually, expect, problem

SECRETS = {"admin_key": "admin-secret", "predict_key": "predict-secret"}
PREDICTOR = {"Authorization": "Bearer predict-secret"}
NUMBERS = itertools.count()


@pytest.fixture(scope="module", params=DATABASES)
def locked(request, tmp_path_factory):
    """A service with keys, whose `client` sends the admin key."""
    directory = tmp_path_factory.mktemp("locked")
    url = f"sqlite:///{directory}/gainwood.db"
    url = url if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
    service = Service(directory, database_url=url, **SECRETS).launch()
    try:
        service.wait_until_ready()
        yield service
    finally:
        service.stop()


def key(service, role, aliases=None, name=None):
    """The headers that send a new key."""
    wanted = {"name": name or f"{role}-{next(NUMBERS)}", "role": role, "aliases": aliases}
    return {"Authorization": f"Bearer {expect(201, service.client.post('/keys', json=wanted))['key']}"}


def train(service, headers, rows=RISING, **options):
    return service.send("/trees", rows, headers, **UNPRUNED | {"wait": 240} | options)


def test_a_key_is_shown_once_and_stored_as_a_digest(locked):
    with Client(locked.url, "admin-secret") as client:
        made = client.create_key("ana@example.org", "train", aliases=["loans"])
        with pytest.raises(KeyExists):
            client.create_key("ana@example.org", "admin")
        (listed,) = (each for each in client.keys() if each["name"] == "ana@example.org")  # noqa: SIM118
        with database_of(locked) as connection:
            stored = str(connection.exec_driver_sql("SELECT * FROM named_keys").all())
        client.delete_key("ana@example.org")

    assert made == listed | {"key": made["key"], "warnings": []}
    assert (listed["role"], listed["aliases"], listed["created_by"]) == ("train", ["loans"], "admin_key")
    assert made["key"] not in str(listed) + stored + locked.log
    problem(404, "not_found", locked.client.delete("/keys/ana@example.org"))
    for wrong in ({"name": "admin_key"}, {"name": "a/b"}, {"role": "root"}, {"aliases": []}, {"aliases": ["tr_1"]}):
        problem(422, "invalid_option", locked.client.post("/keys", json={"name": "a", "role": "train"} | wrong))


def test_each_role_opens_only_its_routes(locked):
    paths = locked.client.get("/openapi.json").json()["paths"]

    def closed_to(headers):
        routes = [(method.upper(), path) for path, methods in paths.items() for method in methods]
        names = dict.fromkeys(("tree", "other", "name", "id", "version"), "nothing")
        replies = {
            route: locked.client.request(route[0], route[1].format(**names), headers=headers) for route in routes
        }
        return {" ".join(route) for route, reply in replies.items() if reply.status_code == 403}, routes

    for_admins = {"POST /keys", "GET /keys", "DELETE /keys/{name}", "GET /metrics"}
    assert closed_to(key(locked, "admin"))[0] == set()
    assert closed_to(key(locked, "admin", ["nothing"]))[0] == for_admins
    assert closed_to(key(locked, "train"))[0] == for_admins | {
        "DELETE /aliases/{name}",
        "DELETE /aliases/{name}/decisions",
    }
    for headers in (PREDICTOR, key(locked, "predict")):
        closed, routes = closed_to(headers)
        opened = {" ".join(route) for route in routes if not route[1].startswith("/v2")} - closed
        predicting = {"POST /predict", "POST /trees/{tree}/predict", "POST /trees/{tree}/explain"}
        assert opened == predicting | {"GET /health", "GET /ready"}
        assert expect(200, locked.client.get("/v2/", headers=headers))["name"] == "gainwood"


def test_only_an_admin_loosens_a_gate_or_a_record(locked):
    locked.train(RISING, alias="audited", **UNPRUNED)
    one, other = (locked.store(RISING)["id"] for _ in range(2))
    trainer, gate = key(locked, "train", name="pipeline"), {"dataset": one, "tolerance": 0.1}

    def put(headers, **settings):
        return locked.client.put("/aliases/audited", json=settings, headers=headers)

    expect(200, put(trainer, gate=gate | {"tolerance": 0.2}, record={"key": "id", "days": 30}))
    alias = expect(200, put(trainer, gate=gate, record={"key": "id", "days": 60}))
    for change in ({"tolerance": 0.2}, {"dataset": other}, {"metric": "accuracy"}, {"weight": "x"}):
        problem(403, "forbidden", put(trainer, gate=gate | change))
    for settings in ({"gate": {}}, {"record": {}}, {"record": {"key": "x"}}, {"record": {"key": "id", "days": 59}}):
        problem(403, "forbidden", put(trainer, **settings))

    latest = alias["history"][0]
    assert (latest["change"], latest["by"], latest["record"]["days"]) == ("settings", "pipeline", 60)
    assert expect(200, put(None, gate={}, record={}))["version"] > alias["version"]


def test_a_train_key_cannot_shed_a_gate_by_making_its_alias_anew(locked):
    trainer = key(locked, "train")
    tree = expect(201, locked.send("/trees", RISING, trainer, alias="own", **UNPRUNED))["id"]
    dataset, worse = expect(201, locked.send("/datasets", RISING, trainer))["id"], locked.train(FALLING, **UNPRUNED)
    expect(200, locked.client.put("/aliases/own", json={"gate": {"dataset": dataset}}, headers=trainer))

    problem(403, "forbidden", locked.client.delete("/aliases/own", headers=trainer))
    problem(409, "tree_in_use", locked.client.delete(f"/trees/{tree}?force=true", headers=trainer))
    problem(409, "dataset_in_use", locked.client.delete(f"/datasets/{dataset}", headers=trainer))
    problem(
        403, "forbidden", locked.client.put("/aliases/own", json={"tree": worse["id"], "gate": {}}, headers=trainer)
    )
    problem(409, "gate_failed", locked.client.put("/aliases/own", json={"tree": worse["id"]}, headers=trainer))


def test_decisions_are_closed_to_other_keys_and_a_predict_key_cannot_avoid_them(locked):
    tree, row = locked.train(RISING, **UNPRUNED)["id"], [{"id": 1, "x": 1}]
    alias, inputs = start_recording(locked, tree), [{"name": "x", "shape": [1], "datatype": "FP64", "data": [1]}]
    path, own = f"/aliases/{alias}/decisions", key(locked, "train", [alias])

    for headers in (PREDICTOR, key(locked, "predict", [alias])):
        expect(200, locked.send("/predict", row, headers, tree=alias))
        for route in ("predict", "explain"):
            assert problem(403, "forbidden", locked.send(f"/trees/{tree}/{route}", row, headers))
        problem(403, "forbidden", locked.send("/predict", b"id,x\n1,1", headers, tree=tree))
        for model in (tree, f"{tree}/versions/{tree}"):
            expect(403, locked.client.post(f"/v2/models/{model}/infer", json={"inputs": inputs}, headers=headers))
    for headers in (PREDICTOR, key(locked, "train", ["elsewhere"]), key(locked, "admin", ["elsewhere"])):
        problem(403, "forbidden", locked.client.get(path, headers=headers))
        problem(403, "forbidden", locked.client.delete(f"{path}?key=1", headers=headers))
        problem(403, "forbidden", locked.send("/datasets", None, headers, decisions=alias))

    expect(200, locked.send(f"/trees/{tree}/explain", row, own))
    assert len(expect(200, locked.client.get(path, headers=own))["items"]) == 2


def test_a_key_cannot_delete_its_own_tree_from_under_recorded_decisions(locked):
    trainer = key(locked, "train")
    tree = expect(201, train(locked, trainer))["id"]
    alias = start_recording(locked, tree)
    locked.predict(alias, [{"id": 1, "x": 1}])
    expect(204, locked.client.delete(f"/aliases/{alias}"))

    problem(403, "forbidden", locked.client.delete(f"/trees/{tree}?force=true", headers=trainer))


def test_a_predict_key_with_aliases_has_only_their_present_trees(locked):
    past, present, theirs = (locked.train(RISING, alias=name, **UNPRUNED)["id"] for name in ("web", "web", "secret"))
    headers, inputs = key(locked, "predict", ["web"]), [{"name": "x", "shape": [1], "datatype": "FP64", "data": [1]}]

    for name, status in {"web": 200, present: 200, past: 403, theirs: 403, "secret": 403, "unknown": 403}.items():
        replies = [
            locked.send("/predict", RISING, headers, tree=name),
            locked.send("/predict", b"x\n1\n", headers, tree=name),
            locked.send(f"/predict?tree={name}", RISING, headers),
            locked.send(f"/trees/{name}/predict", RISING, headers),
            locked.send(f"/trees/{name}/predict", b"x\n1\n", headers),
            locked.send(f"/trees/{name}/explain", RISING, headers),
            locked.client.get(f"/v2/models/{name}", headers=headers),
            locked.client.post(f"/v2/models/{name}/infer", json={"inputs": inputs}, headers=headers),
        ]
        assert [reply.status_code for reply in replies] == [status] * len(replies), name
    expect(404, locked.client.get(f"/v2/models/web/versions/{theirs}", headers=headers))


@pytest.mark.parametrize("role", ["train", "admin"])
def test_a_key_with_aliases_cannot_reach_another_alias_or_its_trees(locked, role):
    ours, other = f"ours-{role}", f"other-{role}"
    headers, client = key(locked, role, [ours]), locked.client
    past, present = (locked.train(RISING, alias=other, **UNPRUNED)["id"] for _ in range(2))
    refused, free = locked.train(RISING[:1], alias=other, **UNPRUNED)["id"], locked.train(RISING, **UNPRUNED)["id"]
    own = expect(201, train(locked, headers, alias=ours))["id"]
    document = client.get(f"/trees/{own}/export", headers=headers).content

    attempts = [
        train(locked, headers, alias=other, force=True),
        locked.send(f"/trees/{own}/prune", None, headers, max_leaves=2, alias=other),
        locked.send("/trees/import", document, headers, alias=other),
        move(locked, other, own, headers, force=True),
        client.get(f"/aliases/{other}/history", headers=headers),
        client.delete(f"/aliases/{other}", headers=headers),
        client.delete(f"/trees/{free}", headers=headers),
        client.delete(f"/datasets/{locked.store(RISING)['id']}", headers=headers),
    ]
    for name in (other, present, past, refused):
        attempts += [
            move(locked, ours, name, headers, force=True),
            locked.send("/predict", RISING, headers, tree=name),
            locked.send(f"/trees/{name}/prune", None, headers, max_leaves=2),
            client.get(f"/trees/{name}/export", headers=headers),
            client.get(f"/trees/{own}/diff/{name}", headers=headers),
            client.delete(f"/trees/{name}?force=true", headers=headers),
        ]

    assert [reply.status_code for reply in attempts] == [403] * len(attempts)
    assert [each["name"] for each in client.get("/aliases", headers=headers).json()["items"]] == [ours]
    listed = {each["id"] for each in client.get("/trees", headers=headers).json()["items"]}
    assert listed & {own, free, past, present, refused} == {own, free}
    expect(200, move(locked, ours, free, headers))
    expect(200, client.get(f"/trees/{own}/diff/{free}", headers=headers))
    for tree in (own, present):  # The other alias could now go back to a tree that this key made.
        expect(200, move(locked, other, tree))
    problem(403, "forbidden", client.delete(f"/trees/{own}?force=true", headers=headers))


def test_a_train_key_cannot_lift_rules_or_take_away_a_way_back(locked):
    headers, client = key(locked, "train"), locked.client
    dataset = expect(201, locked.send("/datasets", RISING, headers))["id"]
    first, second, bad = (
        expect(201, train(locked, headers, rows, alias=alias))["id"]
        for rows, alias in ((RISING, "kept"), (RISING, "kept"), (FALLING, None))
    )
    expect(200, move(locked, "kept", second, headers, rules=[SMALL_IS_LOW]))

    problem(403, "forbidden", move(locked, "kept", bad, headers, rules=[], force=True))
    problem(409, "unproved_rule", move(locked, "kept", bad, headers, force=True))
    problem(403, "forbidden", client.delete(f"/trees/{first}?force=true", headers=headers))
    problem(403, "forbidden", client.delete(f"/trees/{bad}", headers=key(locked, "train")))
    expect(201, train(locked, headers, None, dataset=dataset))
    for path in (f"/trees/{bad}", f"/datasets/{dataset}"):
        expect(204, client.delete(path, headers=headers))


def test_the_history_names_the_key_behind_each_change(locked):
    ci, ana = key(locked, "train", name="ci"), key(locked, "admin", name="ana")
    tree = expect(202, train(locked, ci, alias="signed", wait=0))["id"]
    locked.tree(tree, wait=240)
    expect(201, locked.send("/trees/signed/prune", None, ana, max_leaves=2, alias="signed"))
    expect(201, locked.send("/trees/import", locked.client.get("/trees/signed/export").content, ci, alias="signed"))
    expect(200, move(locked, "signed", tree, rules=[SMALL_IS_LOW]))
    expect(200, move(locked, "signed", "signed", ana, rules=[]))
    expect(204, locked.client.delete("/aliases/signed", headers=ana))
    expect(204, locked.client.delete("/keys/ci"))

    with Client(locked.url, "admin-secret") as client:
        history = [(each["change"], each["by"]) for each in client.alias_history("signed")]

    moves = [("move", name) for name in ("ci", "ana", "ci", "admin_key")]
    assert history[::-1] == [*moves, ("settings", "ana"), ("delete", "ana")]


def test_the_training_of_a_deleted_key_moves_no_alias(locked):
    headers, children = key(locked, "train", name="leaver"), eventually(lambda: children_of(locked.member("worker")))
    for child in children:
        child.suspend()
    try:
        tree = expect(202, train(locked, headers, alias="abandoned", wait=0))["id"]
        expect(204, locked.client.delete("/keys/leaver"))
    finally:
        for child in children:
            child.resume()

    assert [locked.tree(tree, wait=240)[field] for field in ("status", "alias_status")] == ["ready", "refused"]
    problem(404, "not_found", locked.client.get("/aliases/abandoned"))


def test_a_request_whose_key_is_deleted_while_its_body_arrives_is_refused(locked):
    headers = key(locked, "admin", name="slow")

    def body():
        yield b'{"name": "heir", '
        expect(200, locked.client.get("/keys", headers=headers))
        expect(204, locked.client.delete("/keys/slow"))
        yield b'"role": "admin"}'

    problem(401, "unauthorized", locked.client.post("/keys", content=body(), headers=headers))


@pytest.mark.long("postgres")
def test_another_replica_takes_a_new_key_at_once_and_refuses_a_deleted_one(locked, start_service):
    replica = start_service(database_url=locked.settings["database_url"], worker=False, **SECRETS)
    headers = key(locked, "train", name="brief")
    expect(200, replica.client.get("/aliases", headers=headers))

    expect(204, locked.client.delete("/keys/brief"))

    problem(401, "unauthorized", locked.client.get("/aliases", headers=headers))
    eventually(lambda: replica.client.get("/aliases", headers=headers).status_code == 401, seconds=10)


def test_the_commands_work_and_a_key_counts_even_where_none_is_needed(service):
    def run(*arguments):
        return subprocess.run([GAINWOOD, *arguments], env=environment(url=service.url), capture_output=True, text=True)

    made = run("keys", "create", "shop", "--role", "train", "--alias", "shop-a", "--alias", "shop-b")
    headers = {"Authorization": f"Bearer {made.stdout.strip()}"}
    expect(201, train(service, headers, alias="shop-a"))

    assert "Set GAINWOOD_ADMIN_KEY" in made.stderr
    problem(403, "forbidden", service.client.get("/keys", headers=headers))
    assert "shop-a, shop-b" in run("keys", "list").stdout
    assert run("history", "shop-a").stdout.split()[-3::2] == ["shop", "move"]
    assert run("keys", "delete", "shop").returncode == 0
    problem(401, "unauthorized", service.client.get("/trees", headers=headers))


@pytest.mark.parametrize("algorithm", ["id3", "c4.5", "cart"])
def test_a_predict_key_learns_no_rare_category_that_it_did_not_send(locked, algorithm):
    options = {"target": "diagnosis", "algorithm": algorithm, "pruning": "none", "features": ["email", "age"]}
    tree = locked.train(people.ROWS, **options)["id"]

    def replies(email, headers):
        row = [{"email": email, "age": 22}]
        inputs = [
            {"name": "email", "shape": [1], "datatype": "BYTES", "data": [email]},
            {"name": "age", "shape": [1], "datatype": "FP64", "data": [22]},
        ]
        request = {"inputs": inputs, "outputs": [{"name": "explanation"}]}
        explained = [
            locked.send(f"/trees/{tree}/explain", row, headers, counterfactuals=20),
            locked.send(f"/trees/{tree}/explain", row * 50, headers, desired="flu"),
            locked.client.post(f"/v2/models/{tree}/infer", json=request, headers=headers),
        ]
        assert [reply.status_code for reply in explained] == [200] * 3
        others = [
            locked.send(f"/trees/{tree}/explain", row, headers, **wrong)
            for wrong in ({"strict": True}, {"desired": "person0@example.org"}, {"fixed": ["person0@example.org"]})
        ]
        others += [
            locked.send("/predict", row, headers, tree=tree),
            locked.client.get(f"/v2/models/{tree}", headers=headers),
        ]
        return "".join(reply.text for reply in explained + others)

    for email in ("nobody@example.org", "person7@example.org", None, people.EMAILS[7]):
        assert people.emails_in(replies(email, PREDICTOR)) == {email} & set(people.EMAILS)
    assert len(people.emails_in(replies(people.EMAILS[7], key(locked, "train")))) > 1
