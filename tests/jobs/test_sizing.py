"""What a training in parts cannot do is known from the columns' specs, before it is queued."""

from dataclasses import replace

import pytest

from gainwood.errors import NotEnoughMemory
from gainwood.jobs.sizing import needs_shards
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import make_plan
from gainwood.tables.spec import Column

UNLISTED = Column("Serial", "categorical", distinct_count=None)
AMOUNT = Column("amount", "numeric", minimum=0.0, maximum=1.5)
TARGET = Column("y", "categorical", categories=("no", "yes"), distinct_count=2)


def in_parts(columns, n_rows=10**8, memory_bytes=2**28, **options):
    return needs_shards(make_plan(TrainingOptions(target="y", **options), columns), n_rows, memory_bytes)


@pytest.mark.parametrize(
    ("options", "way_out"),
    [
        ({"algorithm": "cart"}, "Put it in `ignore`"),
        ({"algorithm": "id3"}, "Put it in `ignore`"),
        ({"features": ["serial", "amount"]}, "Take it out of `features`"),
        ({"first_split": {"feature": "serial"}}, "Take it out of `first_split`"),
        ({"ordered": {"serial": ["a", "b"]}}, "Take it out of `ordered`"),
    ],
)
def test_a_tree_that_should_be_free_to_split_on_an_unlisted_column_is_refused(options, way_out):
    with pytest.raises(NotEnoughMemory, match=f"'Serial' has so many different values.*{way_out}"):
        in_parts([UNLISTED, AMOUNT, TARGET], **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"first_split": {"feature": "amount"}},
        {"algorithm": "cart", "ignore": ["serial"]},
        {"algorithm": "cart", "group": "serial"},
    ],
)
def test_it_is_no_obstacle_otherwise(options):
    assert in_parts([UNLISTED, AMOUNT, TARGET], **options)


@pytest.mark.parametrize("options", [{"algorithm": "id3"}, {"algorithm": "c4.5"}, {"features": ["serial", "amount"]}])
def test_a_branch_for_each_of_its_values_counts_against_the_memory(options):
    """With 600,000 IDs, ID3 takes 782 MiB once the table is loaded, and CART takes 126."""
    size = {"n_rows": 600_000, "memory_bytes": 700 * 2**20}

    assert not in_parts([UNLISTED, AMOUNT, TARGET], algorithm="cart", **size)
    with pytest.raises(NotEnoughMemory):
        in_parts([UNLISTED, AMOUNT, TARGET], **options, **size)


def test_listing_its_values_counts_against_the_memory():
    size = {"n_rows": 2 * 10**6, "memory_bytes": 2**30}

    assert not in_parts([replace(TARGET, name="Serial"), AMOUNT, TARGET], **size)
    assert in_parts([UNLISTED, AMOUNT, TARGET], **size)


@pytest.mark.parametrize(("algorithm", "is_in_parts"), [("auto", True), ("cart", True), ("c4.5", False)])
def test_a_table_that_fits_only_without_its_folds_is_trained_in_parts_where_it_can_be(algorithm, is_in_parts):
    """A million rows of ten numbers peak at 201 MiB with unpruned CART, and at 325 or more with folds."""
    columns = [*(replace(AMOUNT, name=f"x{at}") for at in range(10)), TARGET]
    plan = make_plan(TrainingOptions(target="y", algorithm=algorithm), columns)

    assert needs_shards(plan, 10**6, 300 * 2**20) == is_in_parts
    assert not needs_shards(plan, 10**6, 2**30)
