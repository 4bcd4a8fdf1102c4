import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from gainwood.api.routes.aliases import Alias, AliasPage, HistoryPage
from tests.support.service import eventually, expect, is_running, problem

UNPRUNED = {"target": "y", "algorithm": "cart", "pruning": "none"}
RISING = [{"x": 1, "y": "low"}, {"x": 2, "y": "high"}]
FALLING = [{"x": 1, "y": "high"}, {"x": 2, "y": "low"}]


def move(service, alias, tree, headers=None, **options):
    return service.client.put(f"/aliases/{alias}", json={"tree": tree, **options}, headers=headers)


@pytest.fixture
def pair(each_service):
    return [each_service.train(rows, **UNPRUNED)["id"] for rows in (RISING, FALLING)]


def test_an_alias_moves_at_once_and_keeps_its_history(each_service, pair):
    for tree, label in zip(pair, ["low", "high"], strict=True):
        expect(200, move(each_service, "贷款.v2", tree))
        assert each_service.predict("贷款.v2", [{"x": 1}])["predictions"] == [label]

    alias = Alias.model_validate(each_service.client.get("/aliases/贷款.v2").json())
    assert [alias.tree, *(each.tree for each in alias.history)] == [pair[1], pair[1], pair[0]]
    page = AliasPage.model_validate(each_service.client.get("/aliases", params={"cursor": "贷款.v1"}).json())
    assert page.items[0].name == "贷款.v2"
    expect(204, each_service.client.delete("/aliases/贷款.v2"))
    problem(404, "not_found", each_service.send("/predict", [{"x": 1}], tree="贷款.v2"))


def test_the_history_is_kept_whole_and_outlives_the_alias(each_service, pair):
    client, rules = each_service.client, [{"never": "high", "when": [{"column": "x", "op": "<=", "value": 1}]}]
    problem(404, "not_found", client.get("/aliases/audited/history"))
    expect(200, move(each_service, "audited", pair[0], rules=rules))
    expect(200, move(each_service, "audited", "audited", rules=rules))  # Changes nothing.
    expect(200, move(each_service, "audited", "audited", rules=[]))
    expect(204, client.delete("/aliases/audited"))
    assert "/aliases/audited/history" in problem(404, "not_found", client.get("/aliases/audited"))["detail"]
    expect(204, client.delete(f"/trees/{pair[0]}"))  # A deleted alias cannot go back to it.
    for _ in range(100):
        expect(200, move(each_service, "audited", pair[1]))

    first = HistoryPage.model_validate(expect(200, client.get("/aliases/audited/history")))
    rest = expect(200, client.get("/aliases/audited/history", params={"cursor": first.next}))

    assert [each.tree for each in first.items] == [pair[1]] * 100
    assert [(each["change"], each["tree"], each.get("rules")) for each in rest["items"]] == [
        ("delete", pair[0], None),
        ("settings", pair[0], []),
        ("move", pair[0], rules),
    ]
    assert rest["next"] is None


def test_an_alias_protects_the_trees_that_it_points_and_pointed_at(each_service, pair):
    for tree in pair:
        expect(200, move(each_service, "guardian", tree))

    problem(409, "tree_in_use", each_service.client.delete(f"/trees/{pair[1]}?force=true"))
    problem(409, "tree_in_use", each_service.client.delete(f"/trees/{pair[0]}"))
    expect(204, each_service.client.delete(f"/trees/{pair[0]}?force=true"))


def test_of_several_moves_from_the_same_etag_one_wins(each_service, pair):
    etag = move(each_service, "contested", pair[0], {"If-None-Match": "*"}).headers["ETag"]

    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda _: move(each_service, "contested", pair[1], {"If-Match": etag}), range(4)))

    assert sorted(reply.status_code for reply in replies) == [200, 412, 412, 412]
    problem(412, "precondition_failed", move(each_service, "contested", pair[0], {"If-None-Match": "*"}))
    problem(412, "precondition_failed", each_service.client.delete("/aliases/contested", headers={"If-Match": etag}))


def test_a_training_is_accepted_only_if_its_alias_is_as_expected(each_service, pair):
    def train(headers):
        return each_service.send("/trees", RISING, headers, **UNPRUNED | {"alias": "expected", "wait": 240})

    stale = move(each_service, "expected", pair[0]).headers["ETag"]
    etag = move(each_service, "expected", pair[1]).headers["ETag"]

    problem(412, "precondition_failed", train({"If-None-Match": "*"}))
    problem(412, "precondition_failed", train({"If-Match": stale}))
    assert expect(201, train({"If-Match": etag}))["alias_status"] == "moved"


@pytest.mark.parametrize("name", ["tr_0123", "import", "predict", ".hidden", "a b", "x" * 101])
def test_an_alias_may_not_look_like_an_id_or_a_route(service, name):
    problem(422, "invalid_option", move(service, name, "anything"))


@pytest.mark.long
def test_under_load_every_process_follows_a_move_with_no_error_and_no_mixed_batch(start_service, database_url):
    service = start_service(database_url=database_url, processes=2, max_aliases=1, tree_cache_bytes=2**20)
    answers = {service.train(rows, **UNPRUNED)["id"]: [rows[0]["y"], rows[1]["y"]] for rows in (RISING, FALLING)}
    first, last = answers
    expect(200, move(service, "live", first))
    problem(409, "too_many_aliases", move(service, "another", first))
    done = threading.Event()

    def predict_until_done():
        seen = set()
        with httpx.Client(base_url=service.url, headers={"Connection": "close"}, trust_env=False, timeout=60) as client:
            while not done.wait(0.002):
                reply = expect(200, client.post("/trees/live/predict", json={"rows": RISING}))
                assert reply["predictions"] == answers[reply["tree"]]
                seen.add(reply["tree"])
        return seen

    with ThreadPoolExecutor(2) as threads:
        callers = [threads.submit(predict_until_done) for _ in range(2)]
        try:
            for tree in [first, last] * 15:
                expect(200, move(service, "live", tree))
        finally:
            done.set()
    assert set().union(*(caller.result() for caller in callers)) == {first, last}

    # With one process suspended, the other takes every new connection.
    def ask(method, path, **parts):
        return httpx.request(method, service.url + path, trust_env=False, timeout=60, **parts)

    one, other = service.member("api-0"), service.member("api-1")
    other.suspend()
    eventually(lambda: ask("POST", "/trees/live/predict", json={"rows": RISING}).json()["tree"] == last)
    one.suspend()
    other.resume()
    expect(200, ask("PUT", "/aliases/live", json={"tree": first}))
    expect(204, ask("DELETE", f"/trees/{last}?force=true"))
    (upload := service.settings["data_dir"] / "run/0/api-1/body-0").touch()  # As if it were receiving one.
    other.kill()
    one.resume()
    eventually(lambda: ask("POST", "/trees/live/predict", json={"rows": RISING}).json()["tree"] == first)
    problem(404, "not_found", ask("POST", f"/trees/{last}/predict", json={"rows": RISING}))
    assert 'method="PUT",route="/aliases/{name}",status="200"} 32.0' in ask("GET", "/metrics").text
    assert is_running(eventually(lambda: len(service.log_lines("Started a process")) == 4 and service.member("api-1")))
    eventually(lambda: not upload.exists())
