"""Awkward cells, each with the answer that a person would give it from the training table."""

from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

REFUSED = "refused"
SQL, PMML = {"sqlite", "postgres"}, {"pypmml", "jpmml"}
EXPORTS = {"python", "onnx"} | SQL | PMML
STORED = {"dataset", "diff"}


class Cell(NamedTuple):
    value: Any
    answer: str
    refused_by: set[str] = set()  # noqa: RUF012  These ways refuse it, and all others give the answer.


class Case(NamedTuple):
    """A tree of one column `x`. It says `gap` to a missing value and, under ID3, `other` to an unseen category."""

    training: dict[Any, str]
    cells: list[Cell]
    options: dict[str, Any] = {}  # noqa: RUF012


def _truths(true, false):
    spellings = [(True, False), ("true", "false"), ("TRUE", "False"), ("t", "f"), ("Y", "N"), ("yes", "No"), (1, 0)]
    cells = [Cell(value, answer) for pair in spellings for value, answer in zip(pair, ("on", "off"), strict=True)]
    return Case({true: "on", false: "off", None: "gap"}, [*cells, Cell(None, "gap")])


CASES = {
    "markers among numbers": Case(
        {"1": "low", "9": "high", "-999": "gap"},
        [
            *(Cell(value, "gap") for value in (-999, -999.0, "-999.0", np.float32(-999), "n/k", "NA", "?", None)),
            Cell(-998, "low"),
            Cell(" 9\u00a0", "high"),
            Cell("1..2", REFUSED),
            Cell("--9", REFUSED),
            Cell("1e999", REFUSED),
        ],
        {"missing": ["-999", "n/k"]},
    ),
    "markers among categories": Case(
        {"a": "first", "b": "second", "-9": "gap"},
        [*(Cell(value, "gap") for value in (-9, "-9.00", " null ", "None", None)), Cell(-90, "other")],
        {"missing": ["-9"], "algorithm": "id3"},
    ),
    "percentages": Case(
        {"2%": "low", "10%": "high"},
        [
            Cell(0.03, "low"),
            Cell("9%", "high", EXPORTS),
            Cell("600%", "high", EXPORTS),
            Cell(6, REFUSED),
            Cell("€6", REFUSED),
        ],
    ),
    "dollars": Case(
        {"$2": "low", "$20": "high"},
        [Cell(6, "low"), Cell("$16", "high", EXPORTS), Cell("€6", REFUSED), Cell("6%", REFUSED)],
    ),
    "decimal commas": Case(
        {"0,5": "low", "2000,5": "high"},
        [
            Cell(1.125, "low"),
            Cell("1,5", "low"),
            Cell("2.5", "low"),
            Cell("1.500", "high", SQL | PMML | STORED),
            Cell("2.000", "high", SQL | PMML | STORED),
        ],
    ),
    "decimal points": Case(
        {"0.5": "low", "2000.5": "high"},
        [Cell("1.500", "low"), Cell("1,500", "high", EXPORTS | STORED), Cell("2,5", "low", EXPORTS)],
    ),
    "t and f": _truths("t", "f"),
    "Y and N": _truths("Y", "N"),
    "yes and no": _truths("yes", "no"),
    "true and false": _truths("true", "false"),
    "a threshold that 32 bits round up": Case(
        {"0.1": "low", "0.2": "high"},
        [
            Cell(0.1, "low"),
            Cell(np.float32(0.1), "low"),
            Cell(np.float32(0.10000001), "high"),
            Cell(0.100000001, "high"),
        ],
        {"algorithm": "c4.5"},
    ),
    "numbers as categories": Case(
        {"00050": "fifty", "0.1": "tenth", "100000": "many"},
        [
            *(Cell(value, "fifty") for value in ("00050", "050", "50.0")),
            Cell(50, "fifty"),
            Cell(np.float32(0.1), "tenth"),
            Cell("0.10", "tenth"),
            *(Cell(value, "many") for value in ("1e+05", "1.000E+05", "1.0e+5")),
            *(Cell(value, "fifty") for value in ("5e+01", "5.000000000000000000e+01")),
            *(Cell(value, "tenth") for value in ("1.00e-01", "1.000000000000000056e-01")),  # As numpy writes it.
            Cell("5.010e+01", "other"),
            Cell(500, "other"),
        ],
        {"algorithm": "id3"},
    ),
    "odd spaces": Case(
        {"New York City": "city", "two\nlines": "lines", "low": "low"},
        [
            *(Cell(value, "city") for value in ("New\u00a0York City", "new york\u202fcity\u00a0", "New York City\t")),
            *(Cell(value, "lines") for value in ("two\rlines", "two\r\nlines", "two\nlines\r")),
            *(Cell(value, "low") for value in ("\ufefflow\u3000", "low.", "lOw")),
            Cell("New\tYork City", "other"),
            Cell("\u00a0", "other"),  # Missing, which ID3 answers at the root too.
        ],
        {"algorithm": "id3"},
    ),
    "letters outside ASCII": Case(
        {"Café": "cafe", "Москва": "moscow", "Straße": "street", "A型(1)": "type", "οδός": "road"},
        [
            *(Cell(value, "cafe") for value in ("CAFÉ", "cafe\u0301", "cAFÉ.")),
            *(Cell(value, "street") for value in ("STRASSE", "straße")),
            Cell("мОСКВА", "moscow"),
            Cell("Ａ型（1）", "type"),
            Cell("ΟΔΌΣ", "road"),
            Cell("Cafe", "other"),
        ],
        {"algorithm": "id3"},
    ),
    "accents that are partly composed": Case(
        {"Hà Nội": "north", "Quận Bình Thạnh, Thành phố Hồ Chí Minh, Việt Nam": "south", "Crème brûlée": "sweet"},
        [
            *(Cell(value, "north") for value in ("Hà Nô\u0323i", "HA\u0300 NÔ\u0323I", "hà no\u0302\u0323i")),
            Cell(
                "Quâ\u0323n Bi\u0300nh Tha\u0323nh, Tha\u0300nh phô\u0301 Hô\u0300 Chi\u0301 Minh, Viê\u0323t Nam",
                "south",
            ),
            Cell("Cre\u0300me brûle\u0301e", "sweet"),
            Cell("Hà Nôi", "other"),
        ],
        {"algorithm": "id3"},
    ),
    "far dates": Case(
        {"1700-01-01": "early", "2024-01-31": "now", "9000-01-01": "late", "9999-12-31": "gap"},
        [
            *(Cell(value, "late") for value in ("9999-12-30", datetime(9999, 12, 30, 23, 59, 59))),
            *(Cell(value, "gap") for value in ("9999-12-31", datetime(9999, 12, 31), "9999-12-31 00:00:00", None)),
            Cell("0001-01-01", "early"),
            Cell("2000-02-29", "now"),
            *(Cell(value, REFUSED) for value in ("1900-02-29", "2024-04-31", "2024-01-31 25:00")),
        ],
        {"missing": ["9999-12-31"]},
    ),
    "days first": Case(
        {"13/01/2024": "winter", "13/07/2024": "summer"},
        [Cell("2024-01-07", "winter"), Cell("01/07/2024", "summer", EXPORTS | STORED), Cell("07/13/2024", REFUSED)],
    ),
}
