"""The engine's warnings and errors, in the forms that scikit-learn's users expect."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import ParamSpec, TypeVar

from gainwood.errors import GainwoodError, Notice

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_STATUSES_OF_BAD_INPUT = (413, 422)
_LIBRARIES = ("gainwood.", "sklearn.")
_REPEATED_WORK = "sklearn.utils.parallel"  # Calls each fit of a search or an ensemble, whatever `n_jobs` is.


class GainwoodWarning(UserWarning):
    """Something to know about a table or a model. The message starts with the warning's code in the API."""


def warn(notices: Sequence[Notice]) -> None:
    """At the user's own line. The many fits of a search stay silent, since its last fit, on all rows, will speak."""
    frame, modules = inspect.currentframe() if notices else None, []
    while frame:
        modules.append(str(frame.f_globals.get("__name__")))
        frame = frame.f_back
    level = next((depth for depth, module in enumerate(modules, 1) if not module.startswith(_LIBRARIES)), 1)
    for notice in () if _REPEATED_WORK in modules else notices:
        warnings.warn(f"{notice.code}: {notice.detail}", GainwoodWarning, stacklevel=level)


def raises_value_errors(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """An error about the caller's input keeps its class, and is a `ValueError` too."""

    @wraps(method)
    def checked(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return method(*arguments, **options)
        except GainwoodError as error:
            if isinstance(error, ValueError) or error.status not in _STATUSES_OF_BAD_INPUT:
                raise
            raise _as_value_error(error).with_traceback(error.__traceback__) from None

    return checked


def _as_value_error(error: GainwoodError) -> GainwoodError:
    return _with_value_error(type(error))(error.detail, **error.facts)  # type: ignore[arg-type]


@cache
def _with_value_error(kind: type[GainwoodError]) -> type[GainwoodError]:
    def reduce(error: GainwoodError) -> object:  # A worker of joblib pickles it, and its class has no name to go by.
        return _as_value_error, (kind(error.detail, **error.facts),)

    return type(kind.__name__, (kind, ValueError), {"__module__": kind.__module__, "__reduce__": reduce})
