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
        detail = f"{len(rows):,} of {len(cells):,} rows have no value for the target '{name}' and were left out."
        warnings.append(Notice("rows_without_target", detail, name, rows[:MOST_ROWS_NAMED].tolist(), len(rows)))
    if weight is not None:
        if (wrong := usable & ~(weight >= 0)).any():
            row = int(wrong.argmax())
            found = "no weight" if np.isnan(weight[row]) else f"the weight {weight[row]:g}"
            where = f" in column '{weight_name}'" if weight_name else ""
            raise InvalidValue(
                f"Row {row} has {found}{where}. Give every row a weight of 0 or more.", column=weight_name, row=row
            )
        usable &= weight > 0
    if not usable.any():
        raise InvalidValue(
            f"No row has both a value for '{name}' and a weight above 0. Send labelled rows.", column=name
        )
    return usable, warnings
