"""The client: a method for each route."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self, cast
from urllib.parse import quote

from gainwood.client.connection import Connection, error_of
from gainwood.client.payloads import Estimator, Table, as_query, exported, payload
from gainwood.client.replies import (
    Alias,
    AliasSummary,
    Dataset,
    DatasetSummary,
    Key,
    NewKey,
    Prediction,
    PredictionFile,
    Role,
    Tree,
    TreeSummary,
)
from gainwood.errors import GainwoodError, NotFound, TreeNotReady
from gainwood.explain.pages import whole_report
from gainwood.export.formats import FormatName
from gainwood.notebook import views
from gainwood.notebook.replies import shown

if TYPE_CHECKING:  # They import pydantic.
    from gainwood.explain.diff.types import Diff
    from gainwood.explain.report_types import NodeReport
    from gainwood.explain.rows.types import Explanations
    from gainwood.explain.rules.types import Findings

TreeName = str | TreeSummary  # An id, an alias, or a tree as the service described it.
DatasetName = str | DatasetSummary
FileFormat = Literal["csv", "parquet", "arrow"]
Watcher = Callable[[Tree], object]

_MEDIA_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.stream",
}
_POLL_SECONDS, _WATCHED_POLL_SECONDS = 20.0, 0.2


class AliasNotMoved(GainwoodError):
    """The tree is ready, as `facts["tree"]`, but its alias still points elsewhere."""

    code, status = "alias_not_moved", 409


class Client:
    """`url` and `key` default to GAINWOOD_URL and GAINWOOD_KEY. Threads may share a client.

    Keyword options are the API's own. A method that takes a table takes `dataset=` in its place.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout_seconds: float = 660, retry_seconds: float = 60
    ) -> None:
        self._connection = Connection(url, key, timeout_seconds, retry_seconds)
        self._poll_seconds = min(_POLL_SECONDS, timeout_seconds / 2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def train(
        self,
        table: Table | None = None,
        target: str | None = None,
        *,
        wait: bool | float = True,
        on_progress: Watcher | None = None,
        **options: Any,
    ) -> Tree:
        """The ready tree. `wait` may be a limit in seconds, or False to get the tree as soon as it is accepted."""
        return self._grow("/trees", table, {"target": target, **options}, wait, on_progress)

    def edit(
        self, tree: TreeName, *, wait: bool | float = True, on_progress: Watcher | None = None, **change: Any
    ) -> Tree:
        """A new tree with one change, such as `node=4, leaf=True`. It waits as `train` does."""
        return self._grow(_path("trees", tree, "edit"), None, change, wait, on_progress)

    def wait(self, tree: TreeName, seconds: float | None = None, *, on_progress: Watcher | None = None) -> Tree:
        """The ready tree. Raises what its training failed with, or `TreeNotReady` when `seconds` are up."""
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        longest = min(self._poll_seconds, _WATCHED_POLL_SECONDS if on_progress else math.inf)
        while True:
            latest: Tree = self._get(_path("trees", tree), wait=max(0, min(longest, deadline - time.monotonic())))
            if on_progress:
                on_progress(latest)
            if latest["status"] == "ready":
                return self._drawn(latest)
            if latest["error"]:
                raise error_of(latest["error"] | {"tree": latest["id"]})
            if time.monotonic() >= deadline:
                state = f"{latest['id']} is still {latest['status']} after {seconds:g} seconds"
                raise TreeNotReady(f"{state}, and goes on. Wait for it again, or delete it.", tree=latest["id"])

    def predict(self, tree: TreeName, table: Table | None = None, **options: Any) -> Prediction:
        return cast("Prediction", self._post(_path("trees", tree, "predict"), table, options))

    def predict_file(
        self, tree: TreeName, table: Table | None = None, format: FileFormat = "csv", **options: Any
    ) -> PredictionFile:
        """The predictions as a table, with the columns named in `keep` copied through."""
        with payload(table, options) as request:
            request["headers"] = request.get("headers", {}) | {"Accept": _MEDIA_TYPES[format]}
            reply = self._connection.send("POST", _path("trees", tree, "predict"), **request)
        warnings = json.loads(reply.headers.get("Gainwood-Warnings", "[]"))
        return PredictionFile(reply.content, reply.headers["Gainwood-Tree"], warnings)

    def explain(self, tree: TreeName, table: Table | None = None, **options: Any) -> "Explanations":
        """Why these rows got their predictions."""
        return cast(
            "Explanations", shown(self._post(_path("trees", tree, "explain"), table, options), views.explanations)
        )

    def nodes(self, tree: TreeName, **part: Any) -> "NodeReport":
        """The entropy statistics of every node, from all pages. `node`, `depth`, `search` and `member` narrow them."""
        first = self._get(_path("trees", tree, "explain"), **part)
        by_id = _path("trees", first["tree"], "explain")  # An alias could move between two pages.
        report = whole_report(first, lambda cursor: self._get(by_id, **part, cursor=cursor))
        return cast("NodeReport", shown(report, views.nodes))

    def evaluate(self, tree: TreeName, table: Table | None = None, **options: Any) -> dict[str, Any]:
        return shown(self._post(_path("trees", tree, "evaluate"), table, options), views.evaluation)

    def prune(self, tree: TreeName, **options: Any) -> Tree:
        return self._drawn(_with_alias_moved(self._post(_path("trees", tree, "prune"), None, options, creates=True)))

    def check(self, tree: TreeName, rules: Sequence[Mapping[str, Any]]) -> "Findings":
        findings = self._post(_path("trees", tree, "check"), None, {"rules": rules})
        return cast("Findings", shown(findings, views.findings))

    def diff(self, tree: TreeName, other: TreeName, **options: Any) -> "Diff":
        return cast("Diff", self._get(_path("trees", tree, "diff", other), **options))

    def drift(self, tree: TreeName, **options: Any) -> dict[str, Any]:
        return cast("dict[str, Any]", self._get(_path("trees", tree, "drift"), **options))

    def export(self, tree: TreeName, format: FormatName = "json", **options: Any) -> bytes:
        query = as_query(options | {"format": format})
        return self._connection.send("GET", _path("trees", tree, "export"), params=query).content

    def import_tree(
        self,
        export: Estimator | bytes | str | os.PathLike[str],
        *,
        feature_names: Sequence[str] | None = None,
        target_name: str | None = None,
        **options: Any,
    ) -> Tree:
        """From a fitted estimator, a `json` export or PMML, or a file's path. The names are for scikit-learn's own."""
        content = exported(export, feature_names, target_name)
        return self._drawn(_with_alias_moved(self._post("/trees/import", content, options, creates=True)))

    def tree(self, tree: TreeName) -> Tree:
        return self._drawn(self._get(_path("trees", tree)))

    def trees(self, *, search: str | None = None, tag: str | Sequence[str] | None = None) -> Iterator[TreeSummary]:
        return self._items("/trees", search=search, tag=tag)

    def rename_tree(self, tree: TreeName, name: str | None = None, *, tags: Sequence[str] | None = None) -> Tree:
        """What is None stays as it is. An empty name or list removes it."""
        return self._drawn(self._connection.json("PATCH", _path("trees", tree), json={"name": name, "tags": tags}))

    def delete_tree(self, tree: TreeName, *, force: bool = False) -> None:
        self._connection.send("DELETE", _path("trees", tree), params={"force": force})

    def store(self, table: Table | None = None, **options: Any) -> Dataset:
        """In place of a table, `source=NAME` registers Parquet files, and `decisions=ALIAS` stores recorded rows."""
        return cast("Dataset", self._post("/datasets", table, options, creates=True))

    def dataset(self, dataset: DatasetName) -> Dataset:
        return cast("Dataset", self._get(_path("datasets", dataset)))

    def datasets(
        self, *, search: str | None = None, tag: str | Sequence[str] | None = None
    ) -> Iterator[DatasetSummary]:
        return self._items("/datasets", search=search, tag=tag)

    def rename_dataset(
        self, dataset: DatasetName, name: str | None = None, *, tags: Sequence[str] | None = None
    ) -> Dataset:
        changes = {"name": name, "tags": tags}
        return cast("Dataset", self._connection.json("PATCH", _path("datasets", dataset), json=changes))

    def delete_dataset(self, dataset: DatasetName) -> None:
        self._connection.send("DELETE", _path("datasets", dataset))

    def move_alias(self, name: str, tree: TreeName, *, if_version: int | None = None, **options: Any) -> Alias:
        """With `if_version`, only if nobody has moved the alias since it had that `version`."""
        with payload(None, options | {"tree": _name_of(tree)}) as request:
            request["headers"] |= {} if if_version is None else {"If-Match": f'"{if_version}"'}
            return cast("Alias", self._connection.json("PUT", _path("aliases", name), **request))

    def alias(self, name: str) -> Alias:
        return cast("Alias", self._get(_path("aliases", name)))

    def aliases(self) -> Iterator[AliasSummary]:
        return self._items("/aliases")

    def delete_alias(self, name: str) -> None:
        self._connection.send("DELETE", _path("aliases", name))

    def alias_history(self, name: str) -> Iterator[dict[str, Any]]:
        """Every change, the newest first, also of an alias that has been deleted."""
        return self._items(_path("aliases", name, "history"))

    def decisions(self, alias: str, **filters: Any) -> Iterator[dict[str, Any]]:
        """What a recording alias has answered. The filters are `key`, `since` and `until`."""
        return self._items(_path("aliases", alias, "decisions"), **filters)

    def erase_decisions(self, alias: str, key: str | int) -> None:
        self._connection.send("DELETE", _path("aliases", alias, "decisions"), params={"key": key})

    def create_key(self, name: str, role: Role, *, aliases: Sequence[str] | None = None) -> NewKey:
        """The reply's `key` cannot be shown again."""
        return cast("NewKey", self._post("/keys", None, {"name": name, "role": role, "aliases": aliases}))

    def keys(self) -> Iterator[Key]:
        return self._items("/keys")

    def delete_key(self, name: str) -> None:
        self._connection.send("DELETE", _path("keys", name))

    def _grow(
        self, path: str, table: Table | None, options: Mapping[str, Any], wait: bool | float, watcher: Watcher | None
    ) -> Tree:
        tree: Tree = self._post(path, table, {**options, "wait": 0}, creates=True)
        if not wait:
            return self._drawn(tree)
        return _with_alias_moved(self.wait(tree, None if wait is True else wait, on_progress=watcher))

    def _drawn(self, tree: Tree) -> Tree:
        """A notebook that shows it asks the service for its drawing."""
        path = _path("trees", tree, "export")

        def draw(depth: int) -> bytes:
            return self._connection.glance(path, params={"format": "svg", "depth": depth})

        return cast("Tree", shown(tree, lambda reply: views.model(reply, draw)))

    def _get(self, path: str, /, **query: Any) -> Any:
        return self._connection.json("GET", path, params=as_query(query))

    def _post(self, path: str, table: Table | None, options: Mapping[str, Any], *, creates: bool = False) -> Any:
        with payload(table, options) as request:
            return self._connection.json("POST", path, creates=creates, **request)

    def _items(self, path: str, **query: Any) -> Iterator[Any]:
        page = self._get(path, **query)
        yield from page["items"]
        while page["next"]:
            page = self._get(path, **query, cursor=page["next"])
            yield from page["items"]


def _with_alias_moved(tree: Tree) -> Tree:
    """Or the caller's next prediction would quietly come from the old tree."""
    if tree["alias_status"] in ("refused", "superseded"):
        state = f"{tree['id']} is ready, but the alias '{tree['alias']}' did not move."
        raise AliasNotMoved(f"{state} {tree['alias_detail']}", tree=tree["id"])
    return tree


def _name_of(named: TreeName | DatasetName) -> str:
    return named if isinstance(named, str) else named["id"]


def _path(*parts: TreeName | DatasetName) -> str:
    names = list(map(_name_of, parts))
    for name in names:
        if "/" in name or not name.strip("."):  # It would name another route, however it were quoted.
            raise NotFound(f"'{name}' cannot be an id or an alias. Give one that the service lists.")
    return "".join(f"/{quote(name)}" for name in names)
