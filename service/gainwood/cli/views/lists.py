"""What is stored, as tables."""

import json
from collections.abc import Iterable, Iterator

from gainwood.cli.terminal import aligned
from gainwood.cli.views.figures import Reply, cells, figure, local_time
from gainwood.shares import percent


def trees(items: Iterable[Reply], aliases: Iterable[Reply]) -> list[str]:
    names: dict[str, list[str]] = {}
    for alias in aliases:
        names.setdefault(alias["tree"], []).append(alias["name"])
    rows = [
        (
            tree["id"],
            _named(tree),
            ",".join(names.get(tree["id"], ())),
            f"training {percent(tree['progress'], 0)}" if tree["status"] == "training" else tree["status"],
            tree["algorithm"],
            tree["target"],
            figure(tree["leaf_count"] or ""),
            local_time(tree["created_at"]),
        )
        for tree in items
    ]
    return aligned([("ID", "NAME", "ALIASES", "STATUS", "ALGORITHM", "TARGET", "LEAVES", "CREATED"), *rows])


def datasets(items: Iterable[Reply]) -> list[str]:
    rows = [
        (
            each["id"],
            _named(each),
            figure(each["row_count"]),
            figure(each["column_count"]),
            local_time(each["created_at"]),
        )
        for each in items
    ]
    return aligned([("ID", "NAME", "ROWS", "COLUMNS", "CREATED"), *rows])


def _named(reply: Reply) -> str:
    return " ".join([reply["name"] or "", *(f"[{tag}]" for tag in reply["tags"])]).strip()


def aliases(items: Iterable[Reply]) -> list[str]:
    rows = [(each["name"], each["tree"], local_time(each["updated_at"])) for each in items]
    return aligned([("NAME", "TREE", "MOVED"), *rows])


def alias(reply: Reply) -> Iterator[str]:
    yield f"'{reply['name']}' points at {reply['tree']} (version {reply['version']})."
    for rule in reply["rules"]:
        yield f"Rule: {rule.get('name') or json.dumps(rule, ensure_ascii=False)}"
    yield from (f"{name.title()}: {cells(reply[name])}" for name in ("gate", "record") if reply[name])


def decisions(items: Iterable[Reply]) -> list[str]:
    rows = [
        (local_time(each["decided_at"]), str(each["key"]), each["tree"], figure(each["prediction"]), cells(each["row"]))
        for each in items
    ]
    return aligned([("WHEN", "KEY", "TREE", "PREDICTION", "ROW"), *rows])


def only_id(reply: Reply) -> list[str]:
    return [reply["id"]]


def history(changes: Iterable[Reply]) -> list[str]:
    def told(each: Reply) -> str:
        words = {"move": ["forced move" if each["forced"] else "move"], "delete": ["deletion"]}.get(each["change"], [])
        words += [f"rules (now {len(each['rules'])})"] if "rules" in each else []
        return ", ".join(words + [name if each[name] else f"no {name}" for name in ("gate", "record") if name in each])

    rows = [(local_time(each["moved_at"]), each["by"] or "", each["tree"], told(each)) for each in changes]
    return aligned([("WHEN", "BY", "TREE", "CHANGE"), *rows])


def keys(items: Iterable[Reply]) -> list[str]:
    rows = [
        (each["name"], each["role"], ", ".join(each["aliases"] or ["(all)"]), local_time(each["created_at"]))
        for each in items
    ]
    return aligned([("NAME", "ROLE", "ALIASES", "CREATED"), *rows])
