"""A connection to the Dask cluster of the settings, once it is seen to be fit for a training."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any

from gainwood.errors import ClusterUnavailable, GainwoodError
from gainwood.settings import Settings
from gainwood.tables.sources.files import File, require_unchanged
from gainwood.tables.sources.root import Root


@contextmanager
def connected(settings: Settings, root: Root, file: File) -> Iterator[Any]:
    """A Dask client. It only connects, and listens nowhere. Every worker must be able to read this file."""
    from distributed import Client, KilledWorker, Security

    security, seconds = None, settings.cluster_timeout_seconds
    if settings.cluster_ca_file:
        security = Security(
            require_encryption=True,
            tls_ca_file=str(settings.cluster_ca_file),
            tls_client_cert=str(settings.cluster_certificate_file),
            tls_client_key=str(settings.cluster_key_file),
        )
    try:
        client = Client(settings.cluster, security=security, timeout=seconds, set_as_default=False)
    except OSError as error:
        raise ClusterUnavailable(
            f"The cluster's scheduler did not answer within {seconds:g} seconds, or the two do not accept each "
            "other's certificates. Start it, or correct the setting `cluster` and its certificates."
        ) from error
    with client:
        try:
            _require_fit_workers(client, seconds, root, file)
            yield client
        except KilledWorker as error:
            detail = "One task ended several of the cluster's workers in turn. Give each of them more memory."
            raise ClusterUnavailable(detail) from error
        except (OSError, CancelledError) as error:
            if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
                raise
            raise ClusterUnavailable("The connection to the cluster was lost. Train again once it is back.") from error


def _require_fit_workers(client: Any, seconds: float, root: Root, file: File) -> None:
    with suppress(TimeoutError):
        client.wait_for_workers(1, timeout=seconds)
    own, versions = version("gainwood"), client.run(version, "gainwood", on_error="return")
    if not versions:
        raise ClusterUnavailable(f"The cluster had no workers for {seconds:g} seconds. Start some, and train again.")
    if others := sorted({each if isinstance(each, str) else "none" for each in versions.values()} - {own}):
        raise ClusterUnavailable(
            f"The service has Gainwood {own}, and some of the cluster's workers have {' or '.join(others)}. "
            "Install the same version on all of them."
        )
    outcomes = client.run(require_unchanged, root, file, on_error="return").values()
    if n_without := sum(isinstance(outcome, GainwoodError) for outcome in outcomes):
        raise ClusterUnavailable(
            f"{n_without} of the cluster's {len(outcomes)} workers cannot read '{file.name}' as the service does. "
            "Mount the same folder at the same path on each, or give each the bucket's credentials."
        )
