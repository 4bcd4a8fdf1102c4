import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def loans():
    """A frame with every kind of column, and gaps. Most defaults come from a low income or from renting."""
    random, n_rows = np.random.default_rng(0), 300
    frame = pd.DataFrame(
        {
            "income": random.normal(50, 15, n_rows).round(1),
            "home": random.choice(["own", "rent", "family"], n_rows),
            "grade": pd.Categorical(random.choice([3, 2, 1], n_rows), [3, 2, 1], ordered=True),
            "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 90, n_rows), "D"),
            "insured": random.random(n_rows) < 0.5,
        }
    )
    risk = 0.03 + 0.65 * (frame["income"] < 40) + 0.3 * (frame["home"] == "rent")
    frame["outcome"] = np.where(random.random(n_rows) < risk, "default", "paid")
    frame.loc[::17, "income"] = np.nan
    frame.loc[::23, "home"] = None
    return frame
