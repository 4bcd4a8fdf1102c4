"""An alias's rules, gate and record. Whoever may move an alias may make them stricter, and only an admin looser."""

from collections.abc import Callable
from typing import Any

from gainwood.errors import Forbidden
from gainwood.store.database import Row
from gainwood.store.keys import Caller
from gainwood.store.promotion.history import Settings


def _keeps_rules(old: Any, new: Any) -> bool:
    return all(rule in new for rule in old)


def _keeps_gate(old: Any, new: Any) -> bool:
    return bool(new | {"tolerance": old["tolerance"]} == old and new["tolerance"] <= old["tolerance"])


def _keeps_record(old: Any, new: Any) -> bool:
    return bool(new["key"] == old["key"] and new["days"] >= old["days"])


# For each setting: whether a new value is as strict as the old one, and what a key is told if it is not.
_SETTINGS: dict[str, tuple[Callable[[Any, Any], bool], str]] = {
    "rules": (_keeps_rules, "add rules to an alias, but not change or remove one"),
    "gate": (_keeps_gate, "give an alias a gate or lower its tolerance, but not change it otherwise or remove it"),
    "record": (_keeps_record, "start an alias's record or raise its days, but not change it otherwise or stop it"),
}


def in_force(alias: Row | None, wanted: Settings, name: str) -> Any:
    """A setting once `wanted` has been applied. An empty value removes one."""
    return wanted.get(name, alias and getattr(alias, name)) or None


def changed_settings(alias: Row | None, wanted: Settings, caller: Caller) -> Settings:
    changed = {}
    for name, new in wanted.items():
        (is_as_strict, allowed), old = _SETTINGS[name], in_force(alias, {}, name)
        if old != (new or None):
            if old and caller.role != "admin" and not (new and is_as_strict(old, new)):
                raise Forbidden(f"This key may {allowed}. Send an admin key.")
            changed[name] = new
    return changed
