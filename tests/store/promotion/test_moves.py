from contextlib import contextmanager

from gainwood.api.requests.options import NewTreeOptions
from gainwood.store import aliases, publishing
from gainwood.store.promotion.moves import checked_move
from gainwood.store.promotion.rules import Successor
from tests.support.trees import train

UNPRUNED = {"algorithm": "cart", "pruning": "none"}


def test_rules_that_change_between_the_proof_and_the_move_are_proved_too(database):
    rising, falling = (train({"x": [1, 2], "y": labels}, **UNPRUNED) for labels in (["a", "b"], ["b", "a"]))
    publishing.publish_new(database, rising, 1, None, **NewTreeOptions(alias="live").row_values)

    def set_rule(rule):
        with database.exclusive() as connection:
            aliases.configure(connection, "live", {"rules": [rule]}, None)

    class Overtaken(Successor):
        def unproved(self, rules):
            if rules == [{"at_most": 1}]:
                set_rule({"monotonic": {"x": "increasing"}})  # Needs the write lock, so the proof must not hold it.
            return super().unproved(rules)

    set_rule({"at_most": 1})
    with checked_move(database, "live", Overtaken(falling), force=True, max_aliases=1) as (_, objection):
        assert [finding["status"] for finding in objection.facts["results"]] == ["refuted"]


def test_a_tree_is_published_however_often_others_move_its_alias(database, monkeypatch):
    tree, exclusive = train({"x": [1, 2], "y": ["a", "b"]}, **UNPRUNED), database.exclusive
    rival = publishing.publish_new(database, tree, 1, None, **NewTreeOptions(alias="live").row_values)

    @contextmanager
    def always_second():
        with exclusive() as connection:
            aliases.point(connection, "live", rival.id, None, forced=False)
        with exclusive() as connection:
            yield connection

    monkeypatch.setattr(database, "exclusive", always_second)
    row = publishing.publish_new(database, tree, 1, None, **NewTreeOptions(alias="live").row_values)

    assert row.alias_status == "moved"
