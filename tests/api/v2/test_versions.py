from tests.api.routes.test_alias_rules import SMALL_IS_LOW
from tests.api.routes.test_aliases import FALLING, RISING, UNPRUNED, move
from tests.support.service import expect

REQUEST = {"inputs": [{"name": "x", "shape": [1], "datatype": "FP64", "data": [1]}]}


def test_a_version_is_refused_while_it_breaks_the_alias_s_present_rules(each_service):
    client, model = each_service.client, "/v2/models/versioned/versions"
    bad, _, _ = (each_service.train(rows, alias="versioned", **UNPRUNED)["id"] for rows in (FALLING, RISING, RISING))

    def statuses(version):
        replies = [client.get(f"{model}/{version}{route}") for route in ("", "/ready")]
        return {reply.status_code for reply in [*replies, client.post(f"{model}/{version}/infer", json=REQUEST)]}

    assert statuses(1) == {200}
    expect(200, move(each_service, "versioned", "versioned", rules=[SMALL_IS_LOW]))
    assert [statuses(version) for version in (1, bad, 2, 3, 4)] == [{409}, {409}, {200}, {200}, {404}]
    assert "present rules" in client.get(f"{model}/1").json()["error"]
    expect(200, move(each_service, "versioned", "versioned", rules=[]))
    assert statuses(1) == {200}


def test_an_alias_that_is_made_again_counts_its_versions_anew(each_service):
    old = each_service.train(FALLING, alias="reborn", **UNPRUNED)["id"]
    expect(204, each_service.client.delete("/aliases/reborn"))
    new = each_service.train(RISING, alias="reborn", **UNPRUNED)["id"]

    assert expect(200, each_service.client.get("/v2/models/reborn/versions/1"))["versions"] == [new]
    expect(404, each_service.client.get(f"/v2/models/reborn/versions/{old}"))
