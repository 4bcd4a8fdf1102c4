"""How often drift is reported when there is none, and how often a shift is found, on the public datasets.

Each trial shuffles a table, holds out 500 rows (of a small table, half) and trains on the rest, with each algorithm in
turn. The held-out rows are compared as they are, and then with half a standard deviation added to or taken from one
column of numbers. In a column of whole numbers the shift is rounded up or down at random, so that they stay whole.
"""

import argparse
import json
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.peers import print_head, print_row
from gainwood.explain.drift.counts import count_table
from gainwood.explain.drift.report import drift
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.tables.encode.stored import recode
from gainwood.tree.forest.predict import predict_model
from tests.support.shared import shared_path
from tests.support.trees import dataset

N_LIVE_ROWS, MOST_TRAINING_ROWS, FEWEST_TRAINING_ROWS = 500, 5_000, 150
WAYS = (
    {"algorithm": "auto"},
    {"algorithm": "c4.5"},
    {"algorithm": "cart", "pruning": "none"},
    {"algorithm": "id3"},
    {"algorithm": "cart", "max_depth": 4, "pruning": "none"},
)


class Trial(NamedTuple):
    n_live_rows: int
    false_alarm: bool
    named_first: bool | None  # None if the table has no numbers.
    flagged: bool | None


def report_on(tree, rows):
    return drift(tree, "", count_table(tree, predict_model(tree, rows, strict=False).node_ids, rows))


def trial(name, seed, n_live_rows=N_LIVE_ROWS):
    (table, roles), random = dataset(name), np.random.default_rng(seed)
    order = random.permutation(table.n_rows)
    n_live_rows = n_live_rows if table.n_rows >= n_live_rows + FEWEST_TRAINING_ROWS else table.n_rows // 2
    ways = [way for way in WAYS if roles["task"] != "regression" or way["algorithm"] in ("auto", "cart")]
    training = table.subset(order[n_live_rows:][:MOST_TRAINING_ROWS])
    tree = fit(training, TrainingOptions(**roles, **ways[seed % len(ways)]))
    rows = recode(table.take(order[:n_live_rows]), tree.columns, ())
    false_alarm = report_on(tree, rows)["drifted"]
    varied = [at for at, each in enumerate(tree.columns) if each.type == "numeric" and each.minimum != each.maximum]
    if not varied:
        return Trial(n_live_rows, false_alarm, None, None)
    feature = random.choice(varied)
    column, shifted = tree.columns[feature], replace(rows, numbers=rows.numbers.copy())
    shift = random.choice([-0.5, 0.5]) * np.nanstd(recode(training, [column], ()).cells(0))
    shifted.cells(feature)[:] += np.floor(shift + random.random(n_live_rows)) if column.whole else shift
    first = report_on(tree, shifted)["columns"][0]
    is_first = first["name"] == column.name
    return Trial(n_live_rows, false_alarm, is_first, is_first and first["drifted"])


def print_rates(name, n_live_rows, trials):
    rates = ([each for each in outcomes if each is not None] for outcomes in list(zip(*trials, strict=True))[1:])
    print_row(name, n_live_rows, len(trials), *(f"{np.mean(each):.1%}" if each else "" for each in rates))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="only the tables whose names match")
    parser.add_argument("--trials", type=int, default=50, help="for each table")
    parser.add_argument("--rows", type=int, default=N_LIVE_ROWS, help="to hold out")
    arguments, every = parser.parse_args(), []
    index = json.loads(shared_path("datasets/index.json").read_text())
    print_head("table", "live rows", "trials", "false alarms", "shift named first", "named first and drifted")
    for name, entry in index.items():
        if re.search(arguments.only, name) and not entry.get("textbook"):
            trials = [trial(name, seed, arguments.rows) for seed in range(arguments.trials)]
            print_rates(name, trials[0].n_live_rows, trials)
            every += trials
    for label, is_full in ((arguments.rows, True), ("fewer", False)):
        if trials := [each for each in every if (each.n_live_rows == arguments.rows) == is_full]:
            print_rates("all", label, trials)
