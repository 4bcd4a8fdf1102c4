"""Names and tags, and finding trees and datasets by them."""

import secrets

import pytest

from gainwood.client import Client
from tests.support.service import expect, problem
from tests.support.shared import EXAMPLES

CSV = b"size,Verdict\n1,a\n2,b\n"


@pytest.fixture
def client(each_service):
    with Client(str(each_service.client.base_url)) as client:
        yield client


@pytest.fixture
def mark():
    """The service is shared, so each test tags what is its own."""
    return secrets.token_hex(4)


def test_a_search_finds_every_word_in_any_case_and_takes_wildcards_for_text(client, mark):
    table = client.store(CSV, name="Größe März.csv", tags=[mark, "raw"])
    options = {"dataset": table, "target": "Verdict", "algorithm": "id3"}
    first = client.train(**options, name="ÉTÉ 100% sure", tags=[mark, "Risk team"], alias=f"Served-{mark}")["id"]
    second = client.train(EXAMPLES / "loan.csv", "类别", algorithm="id3", name="1000 a_b", tags=[mark, "risk"])["id"]

    def found(search=None, *tags):
        return [tree["id"] for tree in client.trees(search=search, tag=[mark, *tags])]

    assert found() == found(" ") == found("risk") == [second, first]
    for words in ("été", "e\u0301te\u0301", "100%", "sure  ÉTÉ", "GRÖSSE", "verdict", "served-", first[:12]):
        assert found(words) == [first], words
    assert found("类") == found("loan.csv") == found("a_b") == found(None, "RISK") == [second]
    assert found("1_0") == found("été loan") == found("\\") == found("\0x\0y\0q") == found(None, "team") == []
    assert found(None, "risk team") == [first]
    assert [each["id"] for each in client.datasets(search="märz", tag=[mark, "raw"])] == [table["id"]]


def test_a_filtered_list_comes_in_pages(each_service, client, mark):
    ids = [client.store(CSV, tags=[mark] if at % 2 else [])["id"] for at in range(6)]

    page = expect(200, each_service.client.get("/datasets", params={"tag": mark, "limit": 2}))
    rest = expect(200, each_service.client.get("/datasets", params={"tag": mark, "cursor": page["next"]}))

    assert [each["id"] for each in page["items"] + rest["items"]] == ids[::-2]


def test_every_way_to_make_a_tree_names_it_and_none_inherits_a_tag(client):
    table = client.store(CSV, name="sizes")
    parent = client.train(dataset=table, target="Verdict", algorithm="id3", name="first", tags=["approved"] * 2)
    naming = {"name": "second", "tags": ["draft"]}

    made = [client.prune(parent, max_depth=1, **naming), client.edit(parent, node=0, grow=True, **naming)]
    made += [client.edit(parent, node=0, leaf=True, **naming), client.import_tree(client.export(parent), **naming)]

    assert parent["tags"] == ["approved"]
    assert [(tree["name"], tree["tags"], tree["origin"]["name"]) for tree in made] == [
        ("second", ["draft"], "sizes")
    ] * 4
    assert client.prune(parent, max_depth=1)["tags"] == []


def test_renaming_changes_only_what_it_names_and_what_a_search_finds(client, mark):
    table = client.store(CSV, name="old", tags=[mark])
    tree = client.train(dataset=table, target="Verdict", algorithm="id3", name="before", tags=[mark])

    assert client.rename_dataset(table, " new ") == table | {"name": "new"}
    assert client.rename_tree(tree, "after") == tree | {"name": "after"}
    assert [len(list(client.trees(search=word, tag=mark))) for word in ("before", "after", "old")] == [0, 1, 1]
    assert client.rename_tree(tree, "", tags=[]) == tree | {"name": None, "tags": []}
    assert list(client.trees(tag=mark)) == []


@pytest.mark.parametrize("wrong", [{"name": "a\nb"}, {"name": " "}, {"tags": ["\0"]}, {"tags": list("ab") * 11}])
def test_a_name_or_tag_that_is_not_a_line_of_text_is_refused(service, wrong):
    refusal = problem(422, "invalid_option", service.send("/datasets", [{"a": 1}], **wrong))

    assert refusal["option"] in wrong
