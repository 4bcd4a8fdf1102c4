"""The same tasks on a Dask cluster of separate processes."""

import logging
import operator
import os
import signal

import dask
import pytest
from distributed import Client, LocalCluster

from gainwood.errors import InvalidOption
from gainwood.learn.checks import check_cutoff
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.learn.sharded.fit import fit_sharded
from gainwood.learn.sharded.runners import DaskRunner
from tests.learn import samples
from tests.learn.sharded.comparing import assert_same, in_shards
from tests.support.service import eventually


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        # By default, whoever calls a dead worker tries for 30 seconds.
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("dask"),
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_worker_may_die_in_mid_training(client):
    table = samples.generated(0, 4_000, n_classes=0, missing=0.1)
    options, killed = TrainingOptions(target="y", algorithm="cart", alpha=0.002, max_depth=5), []

    def kill_a_worker(_share):
        if runner.stage == "level 2" and not killed:
            held = client.has_what()
            worker = max(held, key=lambda address: len(held[address]))
            killed.append((client.run(os.getpid, workers=[worker])[worker], held[worker]))
            os.kill(killed[0][0], signal.SIGKILL)

    with DaskRunner(client, 400_000) as runner:
        tree = fit_sharded(in_shards(table, 0, 3), options, runner=runner, progress=kill_a_worker)

    assert killed[0][1], "The worker held nothing."
    assert_same(tree, fit(table, options))
    eventually(lambda: not any(client.has_what().values()))


def test_a_training_that_is_stopped_leaves_nothing_on_the_cluster(client):
    shards, options = in_shards(samples.generated(0, 4_000)), TrainingOptions(target="y", algorithm="id3")
    held = []

    def stop(_share):
        if runner.stage == "level 1":
            held.extend(client.has_what().values())
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), DaskRunner(client, 400_000) as runner:
        fit_sharded(shards, options, runner=runner, progress=stop)

    assert any(held)
    eventually(lambda: not any(client.has_what().values()))


def test_the_driver_plans_within_its_own_memory_however_much_the_workers_have(client):
    with DaskRunner(client, 2**36, own_bytes=2**26) as runner:
        assert runner.driver_bytes < 2**26 < runner.task_bytes


def test_many_results_are_added_up_on_the_workers(client):
    with DaskRunner(client) as runner:
        assert runner.reduce(operator.add, abs, range(-20, 0)) == 210


@pytest.mark.parametrize(("are_copied", "most"), [(True, 2), (False, 4)])
def test_a_task_gets_only_as_many_shards_as_fit_beside_its_result(client, are_copied, most):
    """Dask spills from 6 MB on. Copies take as much again as their shards, and sums at most 0.3 MB."""
    with DaskRunner(client, 10_000_000, own_bytes=1_000_000) as runner:
        kept = runner.keep(bytes, [1_200_000] * 24)
        (groups,) = runner.grouped(kept, are_copied=are_copied)

        assert (max(map(len, groups)), sum(map(len, groups))) == (most, 24)


def test_a_task_s_error_arrives_as_it_was_raised(client):
    with DaskRunner(client) as runner, pytest.raises(InvalidOption, match="needs two classes") as refusal:
        runner.reduce(max, check_cutoff, ["y", "y"], [2, 3], has_costs=False)

    assert refusal.value.facts == {"option": "cutoff"}
