"""A model's versions: the trees that its alias has pointed at, as long as they keep its present rules."""

import msgspec
from cachetools import LRUCache

from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.service import Service
from gainwood.errors import NotFound, UnprovedRule
from gainwood.jobs.children import TaskContext
from gainwood.store import aliases
from gainwood.store.keys import digest_of
from gainwood.store.promotion.history import MOST_VERSIONS
from gainwood.store.promotion.rules import Rules, Successor
from gainwood.tables.values.cells import shown

_verdicts: LRUCache[tuple[str, bytes], bool] = LRUCache(10_000)  # By the tree's id and a digest of the rules.


async def version_of(service: Service, name: str, version: str) -> LoadedTree:
    current = await service.trees.get(name)
    if version == current.id:
        return current
    alias, trees = (None, []) if name == current.id else await service.query(aliases.with_versions, name)
    known = {tree: tree for tree in trees}
    if len(trees) < MOST_VERSIONS:  # Past that, a number would come to mean another tree.
        known |= {str(number): tree for number, tree in enumerate(reversed(trees), 1)}
    if alias is None or version not in known:
        raise NotFound(
            f"'{name}' has no version {shown(version)}. Send the id of one of its trees, such as {current.id}, "
            "or leave the version out."
        )
    loaded = await service.trees.get(known[version])
    if alias.rules and loaded.id != alias.tree and not await _is_proved(service, loaded, alias.rules):
        # Neither the rule nor a counterexample is quoted: they may name categories that this key may not learn.
        raise UnprovedRule(
            f"Version {shown(version)} of '{name}', which is {loaded.id}, is not proved to keep the alias's present "
            "rules. Send another version, or leave the version out."
        )
    return loaded


async def _is_proved(service: Service, loaded: LoadedTree, rules: Rules) -> bool:
    question = loaded.id, digest_of(msgspec.json.encode(rules))
    if (verdict := _verdicts.get(question)) is None:
        verdict = _verdicts[question] = await service.offload.run(_prove, loaded, rules, small=False)
    return verdict


def _prove(_: TaskContext, loaded: LoadedTree, rules: Rules) -> bool:
    return not Successor(loaded.tree).unproved(rules)
