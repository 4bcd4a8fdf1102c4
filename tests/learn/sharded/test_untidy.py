"""Seeded untidy tables, options and cuts. `--long` tries many more."""

import numpy as np
import pytest

from gainwood.errors import GainwoodError
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.tables.shards import ShardedTable
from tests.learn import samples
from tests.learn.sharded.comparing import assert_same, train_sharded


def one_of(random, *choices):
    return choices[random.integers(len(choices))]


def lose(cells, lost):
    cells[lost] = -1 if cells.dtype.kind == "i" else np.nan


def feature(random, n_rows):
    """Its cells, and what it adds to the target."""
    normal, even = random.normal(size=n_rows), random.random(n_rows)
    cells = one_of(
        random,
        *(normal, normal.round(), normal.round(1), 1e9 + normal.round(2), np.where(even < 0.9, 0.0, normal)),
        *(random.standard_cauchy(n_rows), np.exp(8 * normal), np.sort(normal), np.arange(n_rows) * 1.0, 0.0 * even),
        *((2 * even).astype(int), (14 * even**3).astype(int), (130 * even).astype(int), np.sort(6 * even).astype(int)),
    )
    if cells.dtype.kind == "i":
        effect = random.normal(size=cells.max() + 1)[cells]
    else:
        effect = np.sin(cells.argsort(kind="stable").argsort() / n_rows * random.normal(0, 4))
    lost = random.random(n_rows) < one_of(random, 0, 0, 0, 0.02, 0.3, 0.95) * one_of(random, 1, 1, 2 * (effect > 0))
    lose(cells[1:], lost[1:])
    return cells, effect * one_of(random, 0, 1, 1, 3)


def target(random, signal, n_classes):
    if n_classes:  # Some may be rare.
        shares = np.sort(random.random(n_classes - 1) ** one_of(random, 1, 4))
        y = np.searchsorted(np.quantile(signal, shares), signal)
    else:
        y = one_of(random, signal, signal.round() + 0.5, np.exp(2 * signal), 1e4 + signal, signal * (signal > 1))
    lose(y, random.random(len(y)) < one_of(random, 0, 0, 0, 0.1))
    return y


def options_for(random, columns, n_classes):
    n_rows, options = len(columns["y"]), {"target": "y", "algorithm": "cart"}

    def sometimes(chance, *choices):
        options.update(one_of(random, *choices) if random.random() < chance else {})

    sometimes(not n_classes, {"task": "regression"})
    sometimes(0.3 * bool(n_classes), {"algorithm": "id3"})
    if options["algorithm"] == "id3":
        sometimes(0.4, {"min_gain": 0.03}, {"pruning": "error_based"})
    else:
        sometimes(0.85, {"pruning": "none"}, {"pruning": "none"}, {"alpha": 0.003})
        sometimes(0.4 * bool(n_classes), {"criterion": "entropy"})
        sometimes(0.15 * bool(n_classes), {"costs": "balanced"})
        can_rise = n_classes in (0, 2) and columns["x0"].dtype.kind == "f"
        sometimes(0.3 * can_rise, {"monotonic": {"x0": "increasing"}}, {"monotonic": {"x0": "decreasing"}})
    sometimes("w" in columns, {"weight": "w"}, {"weight": "w", "weight_kind": "sampling"})
    sometimes(0.6 if n_rows < 1_000 else 1.0, {"max_depth": int(random.integers(1, 7))})
    sometimes(0.35, *({"min_leaf_count": count} for count in (2, 5, n_rows // 8 + 1)))
    sometimes(0.15, {"max_leaves": int(random.integers(2, 25))})
    sometimes(0.06, {"first_split": {"feature": "x0"}})
    return options


def case(seed):
    """A table, its options, the sizes of its shards, and a memory that holds only a small part of it."""
    random = np.random.default_rng(seed)
    n_rows = int(one_of(random, 12, 40, 150, 150, 300, 300, 1_000, 5_000) * (1 + random.random()))
    cells, effects = zip(*(feature(random, n_rows) for _ in range(random.integers(1, 6))), strict=True)
    columns = {f"x{at}": own for at, own in enumerate([*cells, *cells[: one_of(random, 0, 0, 0, 1)]])}
    n_classes = one_of(random, 0, 0, 0, 2, 2, 2, 3, 5, 20)
    columns["y"] = target(random, sum(effects) + random.normal(0, one_of(random, 0.01, 0.3, 2), n_rows), n_classes)
    if random.random() < 0.4:
        normal = random.normal(size=n_rows)
        columns["w"] = one_of(random, abs(2 * normal).round(), abs(normal), np.exp(3 * normal))
    order = one_of(random, slice(None), slice(None), columns["y"].argsort(kind="stable"))
    cuts = np.sort(random.integers(0, n_rows + 1, random.integers(0, 5)))
    sizes = [0] * random.integers(2) + np.diff(cuts, prepend=0).tolist()
    table = samples.from_arrays(**{name: own[order] for name, own in columns.items()})
    return table, options_for(random, columns, n_classes), sizes, max(n_rows * one_of(random, 40, 120, 400), 9_000)


@pytest.mark.parametrize("seed", [*range(20), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(20, 300))])
def test_an_untidy_table_gives_the_same_tree_or_the_same_refusal(seed, tmp_path):
    table, options, sizes, memory_bytes = case(seed)
    shards = ShardedTable.of(table, sizes)
    try:
        expected = fit(table, TrainingOptions(**options))
    except GainwoodError as error:
        refusal = error
    else:
        assert_same(train_sharded(shards, tmp_path, memory_bytes, **options), expected)
        return

    with pytest.raises(type(refusal)) as found:
        train_sharded(shards, tmp_path, memory_bytes, **options)
    assert found.value.as_dict() == refusal.as_dict()
