"""An alias takes `force` to move to a tree that would break its callers, by whichever route the move comes."""

import uuid

import pytest
import sqlalchemy as sa

from gainwood.store.schema import aliases
from tests.api.routes.test_aliases import RISING, UNPRUNED, move
from tests.support.service import database_of, eventually, expect, problem


def rows(low, high, labels=("low", "high"), target="y"):
    return [{"x": low, target: labels[0]}, {"x": high, target: labels[1]}]


PRICES = {"table": rows(1, 2, ("$1.5", "$2.5"))}
CHANGES = {
    "target": (RISING, {"table": rows(1, 2, target="z"), "target": "z"}, "target 'z' in place of 'y'"),
    "classes": (RISING, rows(1, 2, ("low", "top")), "'low', 'top' in place of 'high', 'low'"),
    "task": (RISING, rows(1, 2, (0.5, 1.5)), "predicts numbers"),
    "target's unit": (PRICES, rows(1, 2, ("€1.5", "€2.5")), "unit '€' in place of '$'"),
    "column": (RISING, [{"z": 1, "y": "low"}, {"z": 2, "y": "high"}], "did not know: 'z'"),
    "type": (RISING, rows("a", "b"), "'x' with the type categorical in place of numeric"),
    "time": (rows("2024-01-01", "2024-02-01"), rows("08:00", "09:00"), "time of day in place of datetime"),
    "order": (rows("13/01/2024", "14/02/2024"), rows("01/13/2024", "02/14/2024"), "month first in place of day first"),
    "decimal": (rows("1.5", "2.5"), rows("1,5", "2,5"), "decimal mark ',' in place of '.'"),
    "unit": (rows("$1", "$2"), rows("€1", "€2"), "unit '€' in place of '$'"),
    "percent": (RISING, rows("1%", "2%"), "unit '%' in place of none"),
    "marker": ({"table": RISING, "missing": [-999]}, RISING, "missing markers none in place of '-999'"),
    "categories": (rows("S", "L"), rows("small", "large"), "none of the old categories of 'x'"),
    "one leaf": (RISING, rows(1, 1), "only one leaf"),
}
# The first is split by x, and the second by z.
BY_X, BY_Z = ([{"x": 1, "z": 1, "y": "low"}, {"x": x, "z": z, "y": "high"}] for x, z in ((2, 1), (1, 2)))


@pytest.fixture
def alias():
    return uuid.uuid4().hex


def train(service, recipe, alias, **options):
    return service.train(
        **UNPRUNED | (recipe if isinstance(recipe, dict) else {"table": recipe}), alias=alias, **options
    )


@pytest.mark.parametrize("change", CHANGES)
def test_a_move_that_changes_what_rows_mean_takes_force_and_says_why(each_service, alias, change):
    before, after, words = CHANGES[change]

    old, new = (train(each_service, recipe, alias) for recipe in (before, after))

    assert (old["alias_status"], new["alias_status"]) == ("moved", "refused")
    assert words in new["alias_detail"]
    refusal = problem(409, "incompatible_tree", move(each_service, alias, new["id"]))
    assert words in refusal["detail"]
    assert any(words in difference for difference in refusal["differences"])
    assert each_service.tree(alias)["id"] == old["id"]
    assert expect(200, move(each_service, alias, new["id"], force=True))["history"][0]["forced"]


def test_prunings_and_imports_take_force_too(each_service, alias):
    train(each_service, RISING, alias)
    other = each_service.client.get(f"/trees/{train(each_service, rows('1%', '2%'), None)['id']}/export").content

    for force, status in ((False, "refused"), (True, "moved")):
        pruned = expect(201, each_service.send(f"/trees/{alias}/prune", None, max_leaves=1, alias=alias, force=force))
        imported = expect(201, each_service.send("/trees/import", other, alias=alias, force=force))
        assert (pruned["alias_status"], imported["alias_status"]) == (status, status)


def test_an_ordinary_retraining_moves(each_service, alias):
    def month(number, jobs, **more):
        return [
            {"x": f"{at},5 €", "day": f"{13 + at}.0{number}.2024", "job": job, "note": None, "y": job < "b"} | more
            for at, job in enumerate(jobs)
        ]

    # New ranges and categories, a column that was empty, a column more, and another column that decides.
    for table in (month(1, "aabb"), month(2, "abac", note="seen"), month(3, "adab", more=1)):
        assert train(each_service, table, alias, missing=["-1"])["alias_status"] == "moved"


def infer(service, alias, **row):
    inputs = [{"name": name, "shape": [1], "datatype": "FP64", "data": [cell]} for name, cell in row.items()]
    return service.client.post(f"/v2/models/{alias}/infer", json={"inputs": inputs})


CALLS = {
    "one row": lambda service, alias: service.send("/predict", [{"x": 1}], tree=alias),
    "a later row": lambda service, alias: service.send(f"/trees/{alias}/predict", [{"x": 1, "z": 1}, {"x": 1}]),
    "arrays": lambda service, alias: service.send("/predict", [[1], [2]], columns=["x"], tree=alias),
    "large file": lambda service, alias: service.send("/predict", b"x,id\n" + b"1,2\n" * 20_000, tree=alias),
    "dataset": lambda service, alias: service.send("/predict", None, dataset=service.store(RISING)["id"], tree=alias),
    "explanation": lambda service, alias: service.send(f"/trees/{alias}/explain", [{"x": 1}]),
    "v2": lambda service, alias: infer(service, alias, x=1),
}


@pytest.mark.parametrize("call", CALLS)
def test_a_tree_that_needs_a_column_which_callers_leave_out_takes_force(each_service, alias, call):
    train(each_service, BY_X, alias)
    expect(200, CALLS[call](each_service, alias))
    assert train(each_service, BY_X, alias)["alias_status"] == "moved"  # What callers do holds across moves.

    new = train(each_service, BY_Z, alias)

    assert new["alias_status"] == "refused"
    assert "callers have been leaving out" in new["alias_detail"]
    assert "'z'" in problem(409, "incompatible_tree", move(each_service, alias, new["id"]))["detail"]
    expect(200, move(each_service, alias, new["id"], force=True))
    assert train(each_service, BY_Z, alias)["alias_status"] == "moved"


def test_nulls_and_calls_by_id_are_not_the_alias_s_callers_leaving_a_column_out(each_service, alias):
    old, new = train(each_service, BY_X, alias), train(each_service, BY_Z, None)
    each_service.predict(alias, [{"x": 1, "z": None}])
    each_service.predict(alias, b"x,Z\n1,\n")
    each_service.predict(old["id"], [{"x": 1}])

    expect(200, move(each_service, alias, new["id"]))


def test_a_column_that_was_last_left_out_over_a_week_ago_holds_nothing_up(each_service, alias):
    train(each_service, BY_X, alias)
    each_service.predict(alias, [{"x": 1}])
    ours = aliases.c.name == alias

    def stored():
        with database_of(each_service) as connection:
            return connection.scalar(sa.select(aliases.c.absent_columns).where(ours))

    last = eventually(stored)["z"]
    for days, status in ((6.9, "refused"), (7.1, "moved")):
        with database_of(each_service) as connection:
            connection.execute(aliases.update().where(ours).values(absent_columns={"z": last - days * 86_400}))
        assert train(each_service, BY_Z, alias)["alias_status"] == status
