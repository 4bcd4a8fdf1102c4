import numpy as np

from gainwood.tables.spec import Column
from gainwood.tables.table import Table


def test_a_subset_keeps_the_order_of_the_levels_that_remain():
    size = Column("size", "categorical", ("large", "medium", "small"), levels=("small", "medium", "large"))

    (column,) = Table.of([size], [np.array([0, 1, 2])], 3).subset(np.array([0, 2])).columns

    assert (column.categories, column.levels) == (("large", "small"), ("small", "large"))
