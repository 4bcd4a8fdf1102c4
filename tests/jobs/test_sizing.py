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


def in_parts(columns, **options):
    return needs_shards(make_plan(TrainingOptions(target="y", algorithm="cart", **options), columns), 10**8, 2**28)


@pytest.mark.parametrize(
    "options",
    [
        {"features": ["serial", "amount"]},
        {"group": "serial"},
        {"first_split": {"feature": "serial"}},
        {"ordered": {"serial": ["a", "b"]}},
    ],
)
def test_a_column_that_is_left_out_in_parts_may_not_be_named(options):
    with pytest.raises(NotEnoughMemory, match=r"'Serial' has so many different values.*Leave it out"):
        in_parts([UNLISTED, AMOUNT, TARGET], **options)


@pytest.mark.parametrize("options", [{}, {"ignore": ["serial"]}, {"first_split": {"feature": "amount"}}])
def test_it_is_no_obstacle_otherwise(options):
    assert in_parts([UNLISTED, AMOUNT, TARGET], **options)


@pytest.mark.parametrize(("algorithm", "is_in_parts"), [("auto", True), ("cart", True), ("c4.5", False)])
def test_a_table_that_fits_only_without_its_folds_is_trained_in_parts_where_it_can_be(algorithm, is_in_parts):
    """A million rows of ten numbers peak at 201 MiB with unpruned CART, and at 325 or more with folds."""
    columns = [*(replace(AMOUNT, name=f"x{at}") for at in range(10)), TARGET]
    plan = make_plan(TrainingOptions(target="y", algorithm=algorithm), columns)

    assert needs_shards(plan, 10**6, 300 * 2**20) == is_in_parts
    assert not needs_shards(plan, 10**6, 2**30)
