"""A service that reads a bucket and trains on a cluster."""

import pytest
from pydantic import ValidationError

from gainwood.errors import ClusterUnavailable
from gainwood.jobs.cluster import connected
from gainwood.settings import Settings
from gainwood.tables.sources.files import File
from gainwood.tables.sources.root import root_at
from tests.support import remote
from tests.support.service import Service, expect, problem
from tests.support.sources import FEATURES, LITTLE_MEMORY, fingerprint_in_memory, loans, parquet_bytes, too_large

OPTIONS = {"target": "bad", "features": FEATURES, "algorithm": "cart", "pruning": "none", "max_depth": 3}


@pytest.fixture(scope="module")
def bucket():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with remote.bucket() as bucket:
            yield bucket


@pytest.fixture(scope="module")
def cluster(bucket, tmp_path_factory):
    """After the bucket, since its worker needs that environment."""
    with remote.cluster(tmp_path_factory.mktemp("dask") / "cluster") as cluster:
        yield cluster


@pytest.fixture(scope="module")
def service(bucket, cluster, tmp_path_factory):
    settings = {"sources": bucket[1], "cluster_timeout_seconds": 120, **LITTLE_MEMORY}
    service = Service(tmp_path_factory.mktemp("service"), **cluster[0], **settings).launch()
    try:
        service.wait_until_ready()
        yield service
    finally:
        service.stop()


def put(bucket, key, table):
    bucket[0].put_object(Key=key, Body=parquet_bytes(table))


def test_a_table_in_a_bucket_gives_the_same_tree_on_a_cluster_with_tls(service, bucket):
    table = too_large()
    for at in range(0, len(table), 200_000):
        put(bucket, f"offered/large/part-{at:06}.parquet", table[at : at + 200_000])

    tree = service.train(dataset=service.store(None, source="large")["id"], **OPTIONS)

    assert tree["fingerprint"] == fingerprint_in_memory(table, OPTIONS)
    assert not (service.settings["data_dir"] / "scratch").exists()  # So the worker did not do it by itself.
    assert "very-secret" not in service.log + service.output


def test_a_bucket_s_name_stays_under_its_prefix_and_a_replaced_object_is_noticed(service, bucket):
    for key in ("offered/small/a.parquet", "offered/small-not/a.parquet", "private/a.parquet"):
        put(bucket, key, loans(100))
    dataset = service.store(None, source="small")

    assert dataset["row_count"] == service.store(None, source="small/a.parquet")["row_count"] == 100
    problem(422, "invalid_option", service.send("/datasets", None, source="../private"))
    problem(404, "not_found", service.send("/datasets", None, source="private"))
    put(bucket, "offered/small/a.parquet", loans(100, seed=1))
    problem(409, "source_changed", service.send("/trees", None, dataset=dataset["id"], wait=60, **OPTIONS))
    expect(204, service.client.delete(f"/datasets/{dataset['id']}"))
    assert len(list(bucket[0].objects.filter(Prefix="offered/small/"))) == 1


def test_a_cluster_that_cannot_do_the_work_says_why(cluster, tmp_path):
    def refusal(**settings):
        absent = File("loans/a.parquet", 1, "", "")
        with (
            pytest.raises(ClusterUnavailable) as caught,
            connected(Settings(**cluster[0] | settings), root_at(tmp_path), absent),
        ):
            pass
        return caught.value.detail

    assert "1 of the cluster's 1 workers cannot read 'loans/a.parquet'" in refusal(cluster_timeout_seconds=120)
    assert "certificates" in refusal(**remote.certificate_in(tmp_path / "other"), cluster_timeout_seconds=1)


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("tcp://scheduler:8786", "must start with tls://"),
        ("tcp://0.0.0.0:8786", "must start with tls://"),
        ("tcp://localhost.example:8786", "must start with tls://"),
        ("scheduler:8786", "an address like"),
        ("tls://scheduler:8786", "needs cluster_ca_file"),
    ],
)
def test_a_cluster_beyond_loopback_needs_tls(address, words):
    with pytest.raises(ValidationError, match=words):
        Settings(cluster=address)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:8786", "tcp://localhost:8786", "tcp://[::1]:8786"])
def test_a_cluster_on_loopback_does_not(address):
    assert Settings(cluster=address).cluster == address
