from functools import partial

import pytest

from tests.export import consumers


@pytest.fixture(params=["python", "sqlite", "postgres", "pmml", "jpmml", "onnx"])
def run(request):
    """`run(tree, rows)` through each executable format's real consumer."""
    function = getattr(consumers, f"run_{request.param}")
    needs = {"postgres": "postgres_connection", "pmml": "pypmml_model", "jpmml": "jpmml_backend"}.get(request.param)
    return partial(function, request.getfixturevalue(needs)) if needs else function
