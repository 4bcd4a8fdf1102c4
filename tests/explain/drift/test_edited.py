import pytest

from gainwood.learn.edit.apply import Dataset, apply_edit
from gainwood.learn.edit.options import Edit
from gainwood.tree.report import Origin
from tests.explain.drift.reports import after, as_released, by_name, codes, drifted
from tests.explain.drift.test_columns import people
from tests.explain.worlds import sample
from tests.support.trees import table_of, train


def edited(tree, rows=None, **edit):
    dataset = rows and Dataset(table_of(rows), Origin(None, None, len(rows["y"])))
    return apply_edit(tree, "tr_old", Edit(dataset=rows and "ds_rows", **edit), dataset)


@pytest.mark.parametrize("algorithm", ["cart", "c4.5"])
@pytest.mark.parametrize("change", ["leaf", "prediction", "grow", "split", "recount"])
def test_an_edited_tree_has_not_drifted_on_the_rows_that_it_was_counted_on(algorithm, change):
    rows, other = sample(0), sample(1)
    tree = train(rows, algorithm=algorithm, max_depth=3, ignore=["w"])
    edit, own = {
        "leaf": ({"node": 1, "leaf": True}, rows),
        "prediction": ({"node": 1, "prediction": tree.classes[0]}, rows),
        "grow": ({"node": 1, "grow": True, "rows": rows}, rows),
        "split": ({"node": 1, "split": {"feature": tree.columns[0].name}, "rows": rows}, rows),
        "recount": ({"rows": (both := {name: rows[name] + other[name] for name in rows})}, both),
    }[change]
    tree = edited(tree, **edit)

    reply, unasked = after(tree, own), after(tree, [])

    assert not reply["drifted"]
    assert [column["psi"] for column in reply["columns"]] == pytest.approx([0] * len(tree.columns), abs=1e-12)
    live = [node["live_share"] for node in reply["nodes"]]
    assert [node["training_share"] for node in unasked["nodes"]] == pytest.approx(live, abs=1e-9)


@pytest.mark.parametrize("stored", [lambda tree: tree, as_released])
def test_a_recounted_tree_is_compared_with_its_new_rows(stored):
    def moved(seed):
        return people(seed, 500, job=["pilot", "poet"] * 250)

    tree = edited(stored(train(people(0, 500))), moved(1))

    assert (after(tree, moved(2))["drifted"], codes(after(tree, moved(2)))) == (False, [])
    assert drifted(after(tree, people(0, 500))) == ["job"]


@pytest.mark.parametrize("name", ["job", "other"])
def test_a_column_that_a_recount_lacked_has_nothing_to_drift_from(name):
    lacking = {each: cells for each, cells in people(1, 500).items() if each != name}

    reply = after(edited(train(people(0, 500)), lacking), people(2, 500))

    assert drifted(reply) == []


def test_rows_without_a_target_are_not_among_those_compared():
    rows = people(0, 600, job=[None] * 100 + ["baker"] * 500)
    tree = train(rows | {"y": [None] * 100 + rows["y"][100:]})

    assert by_name(after(tree, rows))["job"]["training_missing_rate"] == 0
