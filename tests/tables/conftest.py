from contextlib import nullcontext

import pytest

from tests.tables.support import by_arrow


@pytest.fixture(params=[nullcontext, by_arrow], ids=["small", "large"])
def _either_reader(request):
    with request.param():
        yield
