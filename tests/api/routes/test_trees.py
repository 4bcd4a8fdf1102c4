from concurrent.futures import ThreadPoolExecutor

import pytest

from gainwood.api.routes.tree_replies import Tree, TreePage
from gainwood.store.schema import pieces, trees
from tests.support.service import database_of, expect, problem
from tests.support.shared import EXAMPLES, dataset_entry

LOAN = EXAMPLES / "loan.csv"


def test_id3_grows_the_textbook_tree_for_loans(each_service):
    form = {"target": "类别", "algorithm": "id3"}
    reply = each_service.client.post("/trees", files={"file": LOAN.read_bytes()}, data=form | {"wait": "60"})

    tree = Tree.model_validate(expect(201, reply))
    assert (tree.status, tree.progress, tree.task, tree.classes) == ("ready", 1, "classification", ["否", "是"])
    assert (tree.node_count, tree.leaf_count, tree.depth) == (5, 3, 2)
    assert tree.required_columns == ["有工作", "有自己的房子"]
    assert set(reply.json()) == set(Tree.model_fields)
    assert each_service.client.get(reply.headers["Location"]).json() == reply.json()
    assert TreePage.model_validate(each_service.client.get("/trees").json()).items[0].id == tree.id


def test_without_waiting_the_reply_is_a_tree_to_wait_for(each_service):
    reply = each_service.send("/trees", LOAN, target="类别", algorithm="c4.5", wait=0)

    tree = Tree.model_validate(expect(202, reply))
    assert (tree.status, tree.leaf_count, tree.parameters["pruning"]) == ("queued", None, "error_based")
    assert each_service.tree(tree.id, wait=60)["leaf_count"] == 3


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"target": "类"}, "unknown_column", "类别"),
        ({}, "invalid_option", "`target` is required"),
        ({"target": "类别", "algorithm": "id3", "criterion": "gini"}, "invalid_option", "CART"),
        ({"target": "类别", "alias": "tr_mine"}, "invalid_option", "look like an id"),
        ({"target": "类别", "wait": 601}, "invalid_option", "600"),
    ],
)
def test_what_is_plainly_wrong_is_refused_and_creates_nothing(service, options, code, words):
    before = service.client.get("/trees").json()["items"][:1]

    assert words in problem(422, code, service.send("/trees", LOAN, **options))["detail"]
    assert service.client.get("/trees").json()["items"][:1] == before


def test_a_training_that_fails_is_a_problem_that_names_its_tree(each_service):
    rows = [{"x": 1, "y": "a", "w": 0}, {"x": 2, "y": "b", "w": 0}]

    failure = problem(422, "invalid_value", each_service.send("/trees", rows, target="y", weight="w", wait=60))

    tree = Tree.model_validate(each_service.tree(failure["tree"]))
    assert (tree.status, tree.error.detail) == ("failed", failure["detail"])


def test_retries_at_the_same_time_make_one_tree(each_service):
    def post(wait):
        return each_service.send(
            "/trees", LOAN, {"Idempotency-Key": "tree-1"}, target="类别", algorithm="id3", wait=wait
        )

    with ThreadPoolExecutor(4) as threads:
        ids = {expect(201, reply)["id"] for reply in threads.map(post, [60, 61, 62, 63])}

    assert len(ids) == 1
    other = each_service.send("/trees", LOAN, {"Idempotency-Key": "tree-1"}, target="类别", algorithm="cart")
    assert ids.pop() in problem(422, "idempotency_key_reused", other)["detail"]


def test_a_deleted_tree_stops_answering_at_once(each_service):
    tree_id = each_service.train_loans()["id"]
    each_service.predict(tree_id, LOAN)

    expect(204, each_service.client.delete(f"/trees/{tree_id}"))

    problem(404, "not_found", each_service.send("/predict", LOAN, tree=tree_id))


def test_a_damaged_tree_says_so_and_the_others_keep_serving(each_service):
    damaged, sound = each_service.train_loans()["id"], each_service.train_loans()["id"]
    with database_of(each_service) as connection:
        blob = connection.execute(trees.select().where(trees.c.id == damaged)).one().tree_blob
        data = bytearray(connection.execute(pieces.select().where(pieces.c.blob == blob)).one().data)
        data[-40] ^= 1
        connection.execute(pieces.update().where(pieces.c.blob == blob).values(data=data))

    assert problem(500, "damaged_data", each_service.send("/predict", LOAN, tree=damaged))["tree"] == damaged
    problem(500, "damaged_data", each_service.client.put("/aliases/onto-damage", json={"tree": damaged}))
    each_service.predict(sound, LOAN)
    expect(204, each_service.client.delete(f"/trees/{damaged}"))


def test_columns_stay_small_and_still_describe_a_form(service):
    rows = [{"code": f"c{row % 3000}", "day": f"2020-01-{row % 9 + 1:02}", "y": row % 2} for row in range(6000)]

    code, day = service.train(rows, target="y", algorithm="cart", pruning="none", max_depth=1)["columns"]

    assert (code["distinct_count"], len(code["categories"])) == (3000, 200)
    assert (day["type"], day["minimum"], day["maximum"]) == ("datetime", "2020-01-01", "2020-01-09")


def test_pruning_makes_a_new_tree_and_leaves_the_old(each_service):
    old = each_service.train_loans()

    def prune():
        options = {"max_leaves": 2, "alias": "pruned"}
        return each_service.client.post(f"/trees/{old['id']}/prune", json=options, headers={"Idempotency-Key": "cut"})

    new = Tree.model_validate(expect(201, prune()))
    assert (new.parent, new.leaf_count, new.required_columns) == (old["id"], 2, ["有自己的房子"])
    assert each_service.predict("pruned", [{"有自己的房子": "否"}])["probabilities"] == [[6 / 9, 3 / 9]]
    assert prune().json()["id"] == new.id
    assert each_service.tree(old["id"]) == old


@pytest.mark.long
def test_real_tables_train_under_each_algorithm_and_predict_the_same_after_a_restart(start_service, database_url):
    entries = [dataset_entry(name) for name in ("adult", "flights")]
    service, answers = start_service(database_url=database_url), {}
    for entry in entries:
        dataset = service.store(entry["path"], categorical=entry["categorical"])["id"]
        for algorithm in ("id3", "c4.5", "cart"):
            tree = service.train(dataset=dataset, target=entry["target"], algorithm=algorithm, pruning="none")
            assert tree["scores"]["training"]["accuracy"] > tree["scores"]["baseline"]["accuracy"]
            answers[tree["id"], dataset] = service.send("/predict", None, tree=tree["id"], dataset=dataset)

    service.kill()
    service.start()

    for (tree_id, dataset), before in answers.items():
        after = service.send("/predict", None, tree=tree_id, dataset=dataset)
        assert (after.status_code, after.content == before.content) == (200, True)


def test_a_retry_gets_its_tree_although_its_dataset_has_been_deleted(each_service):
    dataset = each_service.store([{"x": 1, "y": "a"}, {"x": 2, "y": "b"}])["id"]

    def train(key):
        return each_service.send("/trees?wait=240", None, {"Idempotency-Key": key}, dataset=dataset, target="y")

    tree = expect(201, train("before the deletion"))
    expect(204, each_service.client.delete(f"/datasets/{dataset}"))

    assert expect(201, train("before the deletion"))["id"] == tree["id"]
    problem(404, "not_found", train("after the deletion"))
