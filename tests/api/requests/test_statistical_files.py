"""What only the running service shows of SPSS, Stata and SAS files."""

import struct

import pandas as pd
import pyreadstat
import pytest

from tests.support.service import problem

LABELS = {"health": {1: "poor", 2: "fair", 3: "good"}}
UNPRUNED = {"target": "y", "algorithm": "cart", "pruning": "none"}


def sav(directory, codes):
    pyreadstat.write_sav(pd.DataFrame({"health": codes}), directory / "survey.sav", variable_value_labels=LABELS)
    return (directory / "survey.sav").read_bytes()


@pytest.mark.parametrize("route", ["/datasets", "/trees"])
def test_a_file_that_crashes_its_reader_is_refused_as_damaged(service, tmp_path, route):
    whole = sav(tmp_path, [1.0, 2, 3])
    damaged = whole.replace(struct.pack("<3i", 4, 1, 1), struct.pack("<3i", 4, 1, 255))  # Labels for no variable.
    options = {"target": "health"} if route == "/trees" else {}

    assert "damaged" in problem(422, "invalid_table", service.send(route, damaged, **options))["detail"]
    assert service.store(whole)["id"]


@pytest.mark.parametrize("stored_with", [{}, {"numeric": "health"}])
@pytest.mark.parametrize(
    ("values", "options"), [([1, 2, 3], {}), ([1, 2, 3], {"categorical": ["health"]}), (["poor", "fair", "good"], {})]
)
def test_a_dataset_has_codes_or_labels_as_training_had(service, tmp_path, values, options, stored_with):
    rows = [{"health": value, "y": y} for value, y in zip([*values, None], ["a", "b", "c", "gap"], strict=True)]
    tree, file = service.train(rows * 4, **UNPRUNED, **options)["id"], sav(tmp_path, [3.0, 1, None, 2])
    dataset = service.store(file, **stored_with)["id"]

    assert service.predict(tree, file)["predictions"] == ["c", "a", "gap", "b"]
    assert service.predict(tree, None, dataset=dataset)["predictions"] == ["c", "a", "gap", "b"]
