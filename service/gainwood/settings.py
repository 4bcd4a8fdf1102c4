"""Every setting, with its default and its meaning. Each is also an environment variable: `GAINWOOD_` and its name."""

import ipaddress
import re
import ssl
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import Field, FilePath, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from gainwood.tables.options import Limits

_DRIVERS = {"sqlite": "sqlite", "postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg"}
_CLUSTER = re.compile(r"(?P<scheme>tcp|tls)://(?P<host>[\w.-]+|\[[\w:.]+\]):\d{1,5}")
_HOST_LIST = re.compile(r"(?P<user>[^@]*@)?(?P<hosts>[^@/?]*,[^@/?]*)(?P<rest>/[^@?]*(\?.*)?|\?.*)?")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="GAINWOOD_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = Field("127.0.0.1", description="The address to listen on. Any other than loopback needs a key.")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on. 0 takes a free one.")
    processes: PositiveInt = Field(1, description="How many processes answer requests.")
    worker: bool = Field(True, description="Whether `gainwood serve` also runs a training worker.")
    data_dir: Path = Field(Path("gainwood-data"), description="Holds the SQLite database and uploads in transit.")
    database_url: SecretStr | None = Field(
        None, description="`postgresql://user:password@host/name` or `sqlite:///path`. Default: SQLite in `data_dir`."
    )

    admin_key: SecretStr | None = Field(None, description="The bearer key that may do everything.")
    predict_key: SecretStr | None = Field(None, description="A bearer key that may only predict and explain rows.")
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = Field(
        (), description="More host names, separated by commas, that a service without keys answers to."
    )

    max_file_bytes: PositiveInt = Field(Limits.max_file_bytes, description="The largest file, also when unpacked.")
    max_json_bytes: PositiveInt = Field(Limits.max_json_bytes, description="The largest table sent as JSON.")
    max_columns: PositiveInt = Field(Limits.max_columns, description="The most columns in a table or a reply.")
    max_cells: PositiveInt = Field(Limits.max_cells, description="The most cells in a table or a reply.")
    max_classes: PositiveInt = Field(1_000, description="The most classes in a target.")
    max_nodes: PositiveInt = Field(5_000_000, description="A training that grows more nodes fails.")
    max_aliases: PositiveInt = Field(10_000, description="The most aliases.")

    max_queued_trainings: PositiveInt = Field(1_000, description="The most unfinished trainings. Further ones get 429.")
    concurrent_trainings: PositiveInt = Field(
        1, description="Trainings that a worker runs at once in each of its lanes. Give all workers the same."
    )
    training_threads: PositiveInt | None = Field(
        None, description="Threads of one training. Default: the CPU quota, divided by `concurrent_trainings`."
    )
    training_memory_bytes: PositiveInt | None = Field(
        None,
        description="Memory that one training may take. Default: 75% of the memory quota, divided by "
        "`concurrent_trainings`.",
    )
    training_timeout_seconds: PositiveFloat = Field(
        3_600, description="A training that takes longer fails. Past 100 million rows, it is for each 100 million."
    )
    lease_seconds: PositiveFloat = Field(15, description="A worker silent for this long loses its trainings to others.")

    sources: SecretStr | None = Field(
        None, description="The folder, or `s3://bucket/prefix`, whose Parquet files may be registered as datasets."
    )
    scratch_dir: Path | None = Field(
        None, description="Holds the files of trainings that do not fit in memory. Default: `scratch` in `data_dir`."
    )
    cluster: str | None = Field(
        None, description="A Dask scheduler for sources that do not fit in memory, such as `tls://scheduler:8786`."
    )
    cluster_ca_file: FilePath | None = Field(None, description="The certificate that the cluster's are signed with.")
    cluster_certificate_file: FilePath | None = Field(None, description="The worker's certificate for the cluster.")
    cluster_key_file: FilePath | None = Field(None, description="That certificate's private key.")
    cluster_timeout_seconds: PositiveFloat = Field(
        30, description="How long a training waits for the cluster's scheduler, and then for its first worker."
    )

    large_request_processes: PositiveInt = Field(
        2, description="Children of each serving process that parse and score large tables."
    )
    max_large_requests: PositiveInt = Field(
        32, description="Large requests that a serving process holds at once. More get 429."
    )
    large_request_timeout_seconds: PositiveFloat = Field(
        600, description="How long a large request may wait for a child, and how long the child may take."
    )
    large_request_memory_bytes: PositiveInt | None = Field(
        None,
        description="Memory that one large request may take. Default: half of the memory quota, divided by "
        "`processes` × `large_request_processes`.",
    )
    tree_cache_bytes: PositiveInt = Field(
        512 * 2**20, description="Memory for loaded trees in each process. A tree counts as at least 1 MiB."
    )
    niceness: int = Field(10, ge=0, le=19, description="The `nice` value that lowers the priority of child processes.")
    shutdown_timeout_seconds: PositiveFloat = Field(20, description="How long SIGTERM waits for open requests.")

    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="`debug` adds the messages of unexpected errors, which may quote cells."
    )
    log_format: Literal["json", "text"] | None = Field(None, description="Default: `text` on a terminal, else `json`.")
    log_predictions: bool = Field(False, description="Whether successful predictions and probes get a log line too.")

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: object) -> object:
        """Kubernetes sets GAINWOOD_PORT to the address of a Service named `gainwood`, in each pod of its namespace."""
        if isinstance(port, str) and port.startswith(("tcp://", "udp://", "sctp://")):
            raise PydanticUseDefault
        return port

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_names(cls, names: object) -> object:
        return names.lower().replace(",", " ").split() if isinstance(names, str) else names

    @field_validator("admin_key", "predict_key")
    @classmethod
    def _trim(cls, key: SecretStr | None) -> SecretStr | None:
        """A key read from a file ends in a line break, which no header can carry."""
        trimmed = key and SecretStr(key.get_secret_value().strip())
        if key is not None and not trimmed:
            raise ValueError("a key may not be blank")
        return trimmed

    @field_validator("database_url")
    @classmethod
    def _name_the_driver(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        scheme, _, rest = url.get_secret_value().partition("://")
        driver = _DRIVERS.get(scheme.partition("+")[0])
        if driver is None or (driver == "sqlite" and rest in ("", "/", "/:memory:")):
            raise ValueError("give postgresql://user:password@host/name or sqlite:///path/to/file")
        with suppress(ValueError, ArgumentError):  # A message may quote the password, as would one about such a host.
            named = f"{driver}://{rest}" if driver == "sqlite" else _postgres_url(driver, rest)
            if "@" not in (make_url(named).host or ""):
                return SecretStr(named)
        raise ValueError("give postgresql://user:password@host/name, with an @ in the password written as %40")

    @field_validator("sources")
    @classmethod
    def _folder_or_bucket(cls, sources: SecretStr | None) -> SecretStr | None:
        location = sources.get_secret_value() if sources else ""
        if not location or re.match(r"s3://[^/?]", location):
            return sources
        if not Path(location).is_dir():
            raise ValueError("give a folder that exists, or s3://bucket/prefix")
        return SecretStr(str(Path(location).absolute()))

    @model_validator(mode="after")
    def _cluster_is_safe(self) -> Self:
        """Dask runs whatever code reaches it, and the client whatever comes back."""
        if self.cluster is None:
            return self
        address = _CLUSTER.fullmatch(self.cluster)
        files = self.cluster_ca_file, self.cluster_certificate_file, self.cluster_key_file
        if not address:
            raise ValueError("cluster must be an address like tls://scheduler:8786")
        if address["scheme"] == "tcp" and (any(files) or not _is_loopback(address["host"])):
            raise ValueError("cluster must start with tls:// if it has certificates or is not on loopback")
        if address["scheme"] == "tls":
            if not (files[0] and files[1] and files[2]):
                raise ValueError(
                    "a tls:// cluster needs cluster_ca_file, cluster_certificate_file and cluster_key_file"
                )
            try:
                ssl.create_default_context(cafile=files[0]).load_cert_chain(files[1], files[2], password="")
            except OSError:
                raise ValueError("the cluster's files must be readable PEM, with the certificate's own key") from None
        if find_spec("distributed") is None:
            raise ValueError("cluster needs Dask: install gainwood[cluster]")
        return self

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        if self.admin_key is not None and self.admin_key == self.predict_key:
            raise ValueError("admin_key and predict_key must differ")
        return self

    @property
    def database(self) -> str:
        """The database's URL, for SQLAlchemy."""
        if self.database_url is None:
            return URL.create("sqlite", database=str(self.data_dir.absolute() / "gainwood.db")).render_as_string()
        return self.database_url.get_secret_value()

    @property
    def scratch(self) -> Path:
        return (self.scratch_dir or self.data_dir / "scratch").absolute()

    @property
    def limits(self) -> Limits:
        return Limits(self.max_file_bytes, self.max_json_bytes, self.max_columns, self.max_cells)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _postgres_url(driver: str, location: str) -> str:
    """SQLAlchemy takes libpq's list of hosts only in the query, and only with a port for each."""
    if listed := _HOST_LIST.fullmatch(location):
        addresses = [urlsplit(f"//{address}") for address in listed["hosts"].split(",")]
        hosts = ",".join(unquote(address.netloc.removesuffix(f":{address.port}").strip("[]")) for address in addresses)
        ports = ",".join(str(address.port or "") for address in addresses)
        url = make_url(f"{driver}://{listed['user'] or ''}{listed['rest'] or ''}")
        url = url.set(query={"host": hosts, "port": ports, **url.query})
    else:
        url = make_url(f"{driver}://{location}")
    names, numbers = url.query.get("host", ""), url.query.get("port", str(url.port or ""))
    if isinstance(names, str) and isinstance(numbers, str) and "," in names:
        each = numbers if "," in numbers else ",".join([numbers] * len(names.split(",")))
        # Without this, libpq would settle for a standby.
        url = url.set(query={"target_session_attrs": "read-write", **url.query, "port": each})
    return url.render_as_string(hide_password=False)
