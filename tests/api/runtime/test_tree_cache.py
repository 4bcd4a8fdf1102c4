"""Which trees stay in memory. One that still answers once the database has lost its bytes was not loaded again."""

from random import Random

from gainwood.store import schema
from tests.support.service import database_of, expect


def test_a_tree_of_many_classes_is_stored_small_and_evicts_no_aliased_tree(start_service):
    service = start_service(tree_cache_bytes=4 * 2**20)
    random = Random(0)
    rows = [{"x": random.random(), "y": f"class {number % 300}"} for number in range(900)]
    small = [{"x": 0, "y": "a"}, {"x": 1, "y": "b"}]
    options = {"target": "y", "algorithm": "cart", "pruning": "none"}
    large = service.train(rows, alias="large", **options)
    other = service.train(rows[:800], **options)["id"]
    for alias in ("one", "two", "three"):
        service.train(small, alias=alias, **options)

    def predictions(*trees):
        return [service.predict(tree, [{"x": rows[0]["x"]}])["predictions"][0] for tree in trees]

    expected = ["b", "b", "b", "class 0"]
    assert predictions("one", "two", "three", other) == expected
    assert predictions("large") == ["class 0"]
    with database_of(service) as connection:
        stored_bytes = sum(len(row.data) for row in connection.execute(schema.pieces.select()))
        connection.execute(schema.pieces.delete())

    assert predictions("one", "two", "three", "large") * 2 == expected * 2
    expect(500, service.send("/predict", [{"x": 0}], tree=other))  # Only one tree is held beyond the setting.
    assert stored_bytes < large["node_count"] * 300 * 8 / 4  # A quarter of the counts by class of one of the two.
