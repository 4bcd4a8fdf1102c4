"""An S3-compatible server, and a Dask cluster that is started as Compose starts it. Both listen on loopback."""

import json
import logging
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import yaml

from tests.support.service import eventually
from tests.support.shared import ROOT

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


@contextmanager
def bucket():
    """A boto3 bucket, and the setting `sources` for its prefix `offered`. AWS_EC2_METADATA_DISABLED must be set."""
    import boto3
    from moto.server import ThreadedMotoServer

    assert os.environ["AWS_EC2_METADATA_DISABLED"] == "true"
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        address, region = f"127.0.0.1:{server.get_host_and_port()[1]}", "us-east-1"
        session = boto3.Session("reader", "very-secret", region_name=region)
        made = session.resource("s3", endpoint_url=f"http://{address}").create_bucket(Bucket="tables")
        yield made, f"s3://reader:very-secret@tables/offered?scheme=http&endpoint_override={address}&region={region}"
    finally:
        server.stop()


def certificate_in(folder):
    """The settings that name a new one."""
    folder.mkdir()
    making = SERVICES["certificate"]
    subprocess.run([*making["entrypoint"], *making["command"]], cwd=folder, check=True, capture_output=True)
    return {
        name.removeprefix("GAINWOOD_").lower(): value.replace("/certificate", str(folder))
        for name, value in SERVICES["cluster-worker"]["environment"].items()
        if name.endswith("_FILE")
    }


@contextmanager
def cluster(folder):
    """The settings for a scheduler with one worker, and the scheduler's process."""
    settings, announced = certificate_in(folder), folder / "scheduler.json"
    with ExitStack() as stack:

        def start(name, *more, address=""):
            command = SERVICES[name]["command"].replace("/certificate", str(folder))
            words = command.replace("tls://scheduler:8786", address).split()
            process = psutil.Popen(
                [Path(sys.executable).with_name("dask"), *words, "--host", "127.0.0.1", *more],
                env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)},
                stderr=stack.enter_context((folder / f"{name}.log").open("w")),
            )
            stack.callback(_kill, process)
            return process

        scheduler = start("scheduler", "--port", "0", "--scheduler-file", announced)
        eventually(lambda: announced.exists() and announced.read_text().endswith("}"), 120)
        address = json.loads(announced.read_text())["address"]
        start("dask-worker", "--no-nanny", "--nthreads", "2", address=address)
        yield settings | {"cluster": address}, scheduler


def _kill(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()
    process.wait()
