"""Replies that a notebook can show, and that are plain dictionaries to everything else."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

View = Callable[[Mapping[str, Any]], str]


class Reply(dict[str, Any]):
    __slots__ = ("_view",)
    _view: View

    def _repr_html_(self) -> str | None:
        try:
            return self._view(self)
        except (LookupError, AttributeError, TypeError):  # Its owner has changed it, so it shows as a dictionary.
            return None

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy is plain, and so holds no connection and no key."""
        return dict, (), None, None, iter(self.items())


def shown(fields: Mapping[str, Any], view: View) -> dict[str, Any]:
    if yaml := sys.modules.get("yaml.representer"):  # PyYAML goes by the exact type.
        for representer in (yaml.SafeRepresenter, yaml.Representer):
            representer.add_representer(Reply, representer.represent_dict)
    reply = Reply(fields)
    reply._view = view
    return reply
