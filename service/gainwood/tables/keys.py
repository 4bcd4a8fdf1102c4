"""Keys that tell which rows share a value. They are the same in every part of a table, and need no list of the values.

A key is a float, as a number's own cell is, and NaN stands for a missing value.
"""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from gainwood.tables.spec import Label
from gainwood.tables.table import Table
from gainwood.tables.values.categories import TRUTH_SPELLINGS


def column_keys(table: Table, index: int) -> NDArray[np.float64]:
    column, cells = table.columns[index], table.cells(index)
    return label_keys([*column.categories, None])[cells] if column.is_categorical else cells


def label_keys(labels: list[Label | None]) -> NDArray[np.float64]:
    """62 bits of a hash, which always make a finite float. Two of 100 million labels share one once in 900 tables."""
    merged = (TRUTH_SPELLINGS.get(label, label) if isinstance(label, str) else label for label in labels)
    digests = b"".join([blake2b(ascii(label).encode(), digest_size=8).digest() for label in merged])
    keys = (np.frombuffer(digests, "<u8") >> np.uint64(2)).view(np.float64)
    return np.where([label is None for label in labels], np.nan, keys)
