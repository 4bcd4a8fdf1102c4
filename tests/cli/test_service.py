"""The commands that run the service, under the managers that start and stop them."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from gainwood.settings import Settings
from tests.support.service import GAINWOOD, children_of, environment, eventually, expect, noise

SERVICE_LINKS = {  # What Kubernetes sets for a Service named `gainwood`.
    "service_host": "127.0.0.9",
    "service_port": 80,
    "service_port_http": 80,
    "port": "tcp://127.0.0.9:80",
    "port_80_tcp": "tcp://127.0.0.9:80",
    "port_80_tcp_proto": "tcp",
    "port_80_tcp_port": 80,
    "port_80_tcp_addr": "127.0.0.9",
}


def test_the_variables_of_a_kubernetes_service_stop_no_command(tmp_path, monkeypatch):
    subprocess.run([GAINWOOD, "migrate"], env=environment(data_dir=tmp_path, **SERVICE_LINKS), check=True)

    usual = Settings()
    for name, value in SERVICE_LINKS.items():
        monkeypatch.setenv(f"GAINWOOD_{name.upper()}", str(value))
    assert Settings() == usual
    assert Settings(port=9000).port == 9000


@pytest.mark.long
def test_sigterm_to_every_process_lets_an_open_request_finish(start_service):
    service = start_service()
    tree = service.train(noise(100), target="y", algorithm="cart", max_depth=1)["id"]
    service.predict(tree, noise(40_000))
    children = children_of(service.member("api-0"))
    scratch = service.settings["data_dir"] / "run/0/api-0"
    eventually(lambda: not any(scratch.iterdir()))
    for child in children:
        child.suspend()

    with ThreadPoolExecutor(1) as threads:
        table = noise(50_000)
        reply = threads.submit(service.send, "/predict", table, tree=tree)
        eventually(lambda: [file for file in scratch.iterdir() if file.stat().st_size == len(table)])
        service.client.get("/health")  # By now the child has been given the work.
        for process in [service.process, *service.process.children(recursive=True)]:  # As systemd does.
            process.send_signal(signal.SIGTERM)
        for child in children:
            child.resume()
        assert len(expect(200, reply.result())["predictions"]) == 50_000

    assert service.stop() == 0
    assert service.log_lines("A child process died") == []
