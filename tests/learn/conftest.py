import pytest

from gainwood.learn.grow import grower, parallel
from gainwood.learn.index import attribute_lists
from gainwood.learn.select import cross_validation


@pytest.fixture(autouse=True)
def threads_share_even_small_tables(monkeypatch):
    """Otherwise a test that asks for threads would need a large table to get them."""
    monkeypatch.setattr(grower, "_CELLS_WORTH_THREADS", 0)
    monkeypatch.setattr(attribute_lists, "_CELLS_WORTH_THREADS", 0)
    monkeypatch.setattr(parallel, "_CELLS_WORTH_SHARING", 5_000)
    monkeypatch.setattr(cross_validation, "_FEWEST_CELLS_FOR_A_GROWER_EACH", 0)
