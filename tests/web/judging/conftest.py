from types import SimpleNamespace

import pytest

from tests.web.judging.risks import LATER, REVERSED, TRAINING, grow

AMOUNTS = {"target": "amount", "algorithm": "cart", "task": "regression", "name": "Amounts"}


@pytest.fixture(scope="session")
def made(service):
    """The ids of tables and trees that no test changes."""
    training, later = service.store(TRAINING, name="training")["id"], service.store(LATER, name="later")["id"]
    return SimpleNamespace(
        training=training,
        later=later,
        champion=grow(service, None, dataset=training, name="Champion"),
        runner_up=grow(service, LATER, name="Runner-up"),
        reversed=grow(service, REVERSED, name="Reversed"),
        regions=grow(service, [row | {"region": row["status"]} for row in LATER], target="region", name="Regions"),
        amounts=grow(service, [{"grade": "A", "amount": 1.5}, {"grade": "C", "amount": 4.5}] * 10, **AMOUNTS),
    )
