import pytest

from gainwood.learn import grower, growth, presort, trials


@pytest.fixture(autouse=True)
def threads_share_even_small_tables(monkeypatch):
    """Otherwise a test that asks for threads would need a large table to get them."""
    monkeypatch.setattr(grower, "_CELLS_WORTH_THREADS", 0)
    monkeypatch.setattr(presort, "_CELLS_WORTH_THREADS", 0)
    monkeypatch.setattr(growth, "_CELLS_WORTH_SHARING", 5_000)
    monkeypatch.setattr(trials, "_FEWEST_CELLS_FOR_A_GROWER_EACH", 0)
