"""`auto` on shards, what is refused, and stopping."""

import numpy as np
import psutil
import pytest

from gainwood.errors import InvalidOption, InvalidValue, TreeTooLarge
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.learn.sharded import auto
from gainwood.learn.sharded.fit import fit_sharded
from gainwood.learn.sharded.rows import Rows
from gainwood.learn.sharded.runners import LocalRunner
from gainwood.tables.shards import ShardedTable
from tests.learn import samples
from tests.learn.sharded.comparing import in_shards, train_sharded


def two_rules(n_rows, flipped=0.1):
    random = np.random.default_rng(0)
    a, b, c = random.random(n_rows), random.integers(0, 4, n_rows), random.random(n_rows)
    return samples.from_arrays(a=a, b=b, c=c, y=((a > 0.4) & (b != 2)) ^ (random.random(n_rows) < flipped))


def test_auto_chooses_on_a_sample_and_learns_from_all_rows_in_any_order(tmp_path):
    table = two_rules(2_000)
    shuffled = table.take(np.random.default_rng(1).permutation(table.n_rows))

    tree = train_sharded(in_shards(table, 0, 2), tmp_path, 400_000)
    other = train_sharded(in_shards(shuffled, 1, 3), tmp_path, 400_000)

    assert (tree.fingerprint, tree.about.comparison[0].leaf_count) == (
        other.fingerprint,
        other.about.comparison[0].leaf_count,
    )
    assert (tree.leaf_count, tree.required_columns, tree.nodes.weight[0]) == (3, ["a", "b"], 2_000)
    assert tree.about.scores.cross_validated["accuracy"] == pytest.approx(0.9, abs=0.02)
    assert {each.parameters["sample_rows"] for each in tree.about.comparison} == {500}
    (notice,) = tree.about.warnings
    assert (notice.code, "500 of its 2,000 rows" in notice.detail) == ("chosen_on_sample", True)


def test_auto_grows_no_more_folds_than_it_takes_to_hold_out_enough_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(auto, "_ROWS_TO_JUDGE_ON", 400)
    monkeypatch.setattr(auto, "folds_to_validate_on", lambda *_: 1)

    tree = train_sharded(in_shards(two_rules(2_000, flipped=0.0)), tmp_path, 400_000)

    assert (tree.about.scores.folds, tree.leaf_count, tree.nodes.weight[0]) == (1, 3, 2_000)
    assert tree.about.scores.cross_validated["accuracy"] == pytest.approx(1.0, abs=0.01)


def test_auto_stays_within_the_limit_on_nodes_that_the_whole_tree_would_pass(tmp_path):
    shards = in_shards(two_rules(3_000, flipped=0.25), 0, 2)

    with LocalRunner(tmp_path, 1, 400_000) as runner:
        with pytest.raises(TreeTooLarge, match="max_depth"):
            fit_sharded(
                shards, TrainingOptions(target="y", algorithm="cart", pruning="none"), runner=runner, max_nodes=500
            )
        tree = fit_sharded(shards, TrainingOptions(target="y"), runner=runner, max_nodes=500)

    assert tree.required_columns == ["a", "b"]
    assert tree.about.scores.cross_validated["accuracy"] == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("options", [{"algorithm": "c4.5"}, {"algorithm": "forest"}, {"time": "c"}])
def test_what_is_not_offered_is_refused_before_any_row_is_read(options, tmp_path):
    unread = ShardedTable(two_rules(50).columns, [None])

    with pytest.raises(InvalidOption, match="train on a sample") as refusal:
        train_sharded(unread, tmp_path, 10**6, **options)

    assert refusal.value.facts == {"option": next(iter(options))}


@pytest.mark.parametrize(
    ("weights", "options"),
    [
        ([1.0] * 30 + [-2.0] + [np.nan] * 9, {}),
        ([0.0] * 40, {}),
        ([1e-20] * 40, {}),
        ([1.0] * 40, {"first_split": {"feature": "a", "threshold": 39}}),
    ],
)
def test_faults_in_the_rows_are_told_as_in_memory(weights, options, tmp_path):
    table = samples.from_arrays(a=np.arange(40.0), w=weights, y=np.arange(40) % 2)
    options = {"target": "y", "algorithm": "cart", "weight": "w"} | options
    with pytest.raises((InvalidValue, InvalidOption)) as expected:
        fit(table, TrainingOptions(**options))

    with pytest.raises(expected.type) as found:
        train_sharded(ShardedTable.of(table, [7, 11]), tmp_path, 10**6, **options)

    assert found.value.as_dict() == expected.value.as_dict()


def test_progress_rises_and_an_exception_from_it_stops_the_work_and_frees_the_scratch_files(tmp_path):
    shards, options = in_shards(two_rules(1_000)), TrainingOptions(target="y", algorithm="cart", alpha=0.01)
    reported, files = [], []

    def stop_halfway(share):
        reported.append(share)
        assert share > 0 or runner.stage == "reading"
        if share > 0.4:
            files.extend(tmp_path.iterdir())
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), LocalRunner(tmp_path, 2, 60_000) as runner:
        fit_sharded(shards, options, runner=runner, progress=stop_halfway)

    assert reported == sorted(reported)
    assert len(set(reported)) > 3
    assert files
    assert not list(tmp_path.iterdir())


def test_the_top_levels_return_far_fewer_bytes_than_the_table_has(tmp_path):
    table = samples.generated(0, 200_000, ["many"] * 3)

    with LocalRunner(tmp_path, 1, 12 * 10**6) as runner:
        options = TrainingOptions(target="y", algorithm="cart", pruning="none", max_depth=12)
        fit_sharded(ShardedTable.of(table, [100_000]), options, runner=runner)

    assert 0 < runner.traffic["level 1"].returned < table.numbers.nbytes / 8
    assert runner.traffic["subtrees"].shuffled >= table.numbers.nbytes / 2


def test_rows_taken_from_a_shard_in_a_file_do_not_keep_it_in_memory(tmp_path):
    rows = Rows(np.ones((1, 5_000)), np.empty((0, 5_000), np.int32), np.ones(5_000, np.int32), *np.empty((2, 0)))

    with LocalRunner(tmp_path, 1, 1_000) as runner:
        kept = runner.keep(lambda own: own, [rows])
        (taken,) = runner.collect(lambda own: own.take(np.arange(2)), kept)

        assert (taken.n_rows, len(list(tmp_path.iterdir()))) == (2, 1)
        assert [each.path for each in psutil.Process().memory_maps() if each.path.startswith(str(tmp_path))] == []
