"""A small table with numbers, categories and gaps, and forests of it."""

from functools import cache

import numpy as np

from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from tests.support.trees import table_of

FEATURES = ["age", "income", "job"]
KINDS = {
    "two classes": {"target": "loan"},
    "costs": {"target": "grade", "costs": {"a": {"b": 4, "c": 9}}},
    "regression": {"target": "amount"},
}


def applicants(n_rows, seed=0):
    random, rows = np.random.default_rng(seed), []
    for _ in range(n_rows):
        age, income, job = int(random.integers(20, 70)), round(random.normal(50, 15), 2), int(random.integers(4))
        amount = round(income + 8 * job - age / 2 + random.normal(0, 6), 1)
        row = {"age": age, "income": income, "job": ["baker", "clerk", "nurse", "pilot"][job]}
        row |= {name: None for name in ("income", "job") if random.random() < 0.1}
        grade = "abc"[(amount > 30) + (amount > 50)]
        rows.append(row | {"amount": amount, "loan": "yes" if amount > 40 else "no", "grade": grade})
    return rows


ROWS = applicants(200)
NEW_ROWS = [{name: row[name] for name in FEATURES} for row in applicants(30, seed=1)]
NEW_ROWS += [{"age": None, "income": None, "job": None}, {"age": 30, "income": 45.5, "job": "poet"}]


def grow(columns, **options):
    return fit(table_of(columns), TrainingOptions(algorithm="forest", **options))


@cache
def forest_of(kind):
    return grow({name: [row[name] for row in ROWS] for name in ROWS[0]}, features=FEATURES, tree_count=7, **KINDS[kind])
