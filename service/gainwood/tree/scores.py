"""What training and evaluation share: which rows can be scored, and the floor of a probability."""

import numpy as np

from gainwood.errors import InvalidValue, Notice
from gainwood.kernels import Flags, Floats, Ints
from gainwood.tables.spec import MISSING
from gainwood.tree.predict import MOST_ROWS_NAMED

LEAST_PROBABILITY = 1e-15  # Keeps the log loss finite.


def usable_rows(
    name: str, cells: Floats | Ints, weight: Floats | None, weight_name: str | None = None
) -> tuple[Flags, list[Notice]]:
    """Which rows have a target and some weight, and a warning that counts those without a target."""
    usable, warnings = cells != MISSING if cells.dtype == np.int32 else ~np.isnan(cells), []
    if not usable.all():
        rows = np.flatnonzero(~usable)
        warnings.append(without_target(name, rows[:MOST_ROWS_NAMED].tolist(), len(rows), len(cells)))
    if weight is not None:
        if (wrong := usable & ~(weight >= 0)).any():
            raise wrong_weight(int(wrong.argmax()), weight[wrong.argmax()], weight_name)
        usable &= weight > 0
    if not usable.any():
        raise no_usable_row(name)
    return usable, warnings


def without_target(name: str, first_rows: list[int], n_without: int, n_rows: int) -> Notice:
    detail = f"{n_without:,} of {n_rows:,} rows have no value for the target '{name}' and were left out."
    return Notice("rows_without_target", detail, name, first_rows[:MOST_ROWS_NAMED], n_without)


def wrong_weight(row: int, weight: float, name: str | None) -> InvalidValue:
    found = "no weight" if np.isnan(weight) else f"the weight {weight:g}"
    where = f" in column '{name}'" if name else ""
    return InvalidValue(f"Row {row} has {found}{where}. Give every row a weight of 0 or more.", column=name, row=row)


def no_usable_row(name: str) -> InvalidValue:
    return InvalidValue(f"No row has both a value for '{name}' and a weight above 0. Send labelled rows.", column=name)
