"""SPSS, Stata and SAS files, as ReadStat and pandas write them."""

import io
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from gainwood.errors import InvalidTable, TooLarge
from gainwood.tables.options import Limits
from tests.tables.support import as_trained, contents, raw, read, typed

WRITERS = {
    "sav": ("spss", pyreadstat.write_sav, {}),
    "zsav": ("spss", pyreadstat.write_sav, {"compress": True}),
    "por": ("spss", pyreadstat.write_por, {}),
    "dta": ("stata", pyreadstat.write_dta, {}),
    "old dta": ("stata", pyreadstat.write_dta, {"version": 10}),
    "xpt": ("sas", pyreadstat.write_xport, {}),
    "old xpt": ("sas", pyreadstat.write_xport, {"file_format_version": 5}),
}


@pytest.fixture
def written(tmp_path):
    def write(kind, columns, **options):
        _, writer, defaults = WRITERS[kind]
        writer(pd.DataFrame(columns), tmp_path / "table", **defaults, **options)
        return (tmp_path / "table").read_bytes()

    return write


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_is_read_and_held_to_the_limits(kind, written):
    columns = {
        "RENT": [1200.5, None, 950],
        "CITY": ["Cork", "", "Ulm"],
        "DAY": [date(2024, 1, 31), None, date(1950, 2, 1)],
        "SEEN": [datetime(2024, 1, 31, 9, 30), None, datetime(1950, 2, 1, 0, 0, 1)],
        "HOUR": [time(9, 30), None, time(23, 0, 1)],
    }
    data = written(kind, columns)

    result = typed(data)

    assert result.reading.format == WRITERS[kind][0]
    assert contents(result.table) == {
        "RENT": [1200.5, None, 950],
        "CITY": ["Cork", None, "Ulm"],
        "DAY": ["2024-01-31", None, "1950-02-01"],
        "SEEN": ["2024-01-31T09:30:00", None, "1950-02-01T00:00:01"],
        "HOUR": ["09:30:00", None, "23:00:01"],
    }
    assert raw(data, Limits(max_cells=15, max_columns=5)).n_rows == 3
    for setting, value in [("max_cells", 14), ("max_columns", 4)]:
        with pytest.raises(TooLarge, match=setting):
            raw(data, Limits(**{setting: value}))
    with pytest.raises(InvalidTable):
        read(data[: len(data) * 3 // 4 - 1])


SURVEY = {"health": [3.0, 1, 2, 9], "region": [1.0, 2, 3, 1], "income": [100.0, 250, 300, 99]}
LABELS = {
    "health": {1: "poor", 2: "fair", 3: "good", 9: "refused"},
    "region": {1: "north", 2: "south"},
    "income": {99: "refused"},
}


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_codes_become_their_labels_and_amounts_stay_amounts(kind, written):
    data = written(kind, SURVEY, variable_value_labels=LABELS)

    assert read(data) == {
        "health": ["good", "poor", "fair", "refused"],
        "region": ["north", "south", 3, "north"],
        "income": [100, 250, 300, 99],
    }
    assert read(data, missing=[9])["health"][3] is None
    assert read(data, numeric=["health"])["health"] == [3, 1, 2, 9]


def test_spss_declares_order_categories_and_missing_codes(written):
    data = written(
        "sav",
        SURVEY,
        variable_value_labels={"health": LABELS["health"]},
        variable_measure={"health": "ordinal", "region": "nominal"},
        missing_ranges={"health": [9], "income": [99]},
    )

    health, region, income = typed(data).table.columns

    assert (health.levels, health.missing_count) == (("poor", "fair", "good"), 1)
    assert (region.categories, income.minimum) == ((1, 2, 3), 100)


def test_codes_with_the_same_label_stay_apart(written):
    data = written("sav", {"x": [1.0, 2.0]}, variable_value_labels={"x": {1: "other", 2: "other"}})

    assert read(data) == {"x": ["other (1)", "other (2)"]}


def test_rows_to_predict_have_labels_where_training_had_them(written):
    training = written("dta", SURVEY, variable_value_labels=LABELS)
    rows = written("dta", {"health": [1.0, 7], "region": [3.0, 2], "income": [99.0, 99]}, variable_value_labels=LABELS)

    assert as_trained(training, rows) == {"health": ["poor", "<unseen>"], "region": [3, "south"], "income": [99, 99]}
    assert as_trained("region\n2\n3\n", rows, categorical=["region"]) == {"region": [3, 2]}


def test_sas_takes_its_labels_from_a_catalog_in_the_same_archive():
    archive = Path(__file__).with_name("sas_with_catalog.zip")  # From ReadStat's C library: 2, 1, 2 and day 366.

    assert read(archive) == {"sex": ["female", "male", "female"], "day": ["1961-01-01"] * 3}


def stata(frame, **options):
    sink = io.BytesIO()
    frame.to_stata(sink, write_index=False, **options)
    return sink.getvalue()


@pytest.mark.parametrize(("unit", "start"), [("td", "05-17"), ("tm", "05-01"), ("tq", "04-01"), ("th", "01-01")])
def test_stata_counts_dates_in_several_units(unit, start):
    frame = pd.DataFrame({"x": pd.to_datetime(["2024-05-17"])})

    assert read(stata(frame, convert_dates={"x": unit})) == {"x": [f"2024-{start}"]}


def test_texts_count_by_their_unpacked_size(written):
    shared = stata(pd.DataFrame({"x": ["x" * 100_000] * 200}), version=118, convert_strl=["x"])
    packed = written("zsav", {"x": ["x" * 200] * 20_000})

    for data in (shared, packed):
        assert len(data) < 1_000_000
        with pytest.raises(TooLarge, match="max_file_bytes"):
            raw(data, Limits(max_file_bytes=1_000_000))


def test_a_stata_header_that_claims_millions_of_columns_is_refused_at_once():
    data = stata(pd.DataFrame({"x": [1.0]}), version=119).replace(b"<K>\1\0\0\0", b"<K>\1\0\x7f\0")

    with pytest.raises(TooLarge, match="8,323,073 columns"):
        raw(data)


def test_a_sas_column_with_a_damaged_description_is_refused():
    with zipfile.ZipFile(Path(__file__).with_name("sas_with_catalog.zip")) as archive:
        data = bytearray(archive.read(next(name for name in archive.namelist() if name.endswith("bdat"))))
    data[11464] = 255

    with pytest.raises(InvalidTable, match="SAS file cannot be read"):
        raw(bytes(data))
