"""The routes that predict. The guard calls them past the framework, which costs several times as much as a tree."""

import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from gainwood.api.http.replies import Reply
from gainwood.api.routes import predictions
from gainwood.api.v2 import routes as v2

# Each with its module, and how many of that module's parameters the path leaves out.
_ROUTES = {
    "/predict": (predictions, 1),
    "/trees/{tree}/predict": (predictions, 0),
    "/v2/models/{tree}/infer": (v2, 1),
    "/v2/models/{tree}/versions/{version}/infer": (v2, 0),
}
TEMPLATES = {template: re.compile(re.sub(r"\{\w+\}", "([^/]+)", template)) for template in _ROUTES}


class DirectRoute(NamedTuple):
    template: str
    path: str
    parameters: tuple[str | None, ...]
    answer_at_once: Callable[..., Reply | None]
    answer: Callable[..., Awaitable[Reply]]


def direct_route(path: str) -> DirectRoute | None:
    for template, pattern in TEMPLATES.items():
        if match := pattern.fullmatch(path):
            module, n_left_out = _ROUTES[template]
            parameters = match.groups() + (None,) * n_left_out
            return DirectRoute(template, path, parameters, module.answer_at_once, module.answer)
    return None
