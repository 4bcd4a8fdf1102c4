"""Retries, through a proxy that fails on purpose in front of a real service."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gainwood import errors
from gainwood.client import Client, GainwoodError, UnexpectedReply, Unreachable
from tests.support.shared import EXAMPLES

LOSE_THE_REPLY = "lose the reply"
BAD_GATEWAY = 502, {}, b"<html>"


def problem(status, code, **headers):
    return status, headers, json.dumps({"status": status, "code": code, "detail": f"It is {code}."}).encode()


@pytest.fixture
def proxy(service):
    """Each request meets the next of `faults`, and once they are used up it is passed on."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.paths.append(self.path)
            answer = fault = server.faults.pop(0) if server.faults else None
            if fault in (None, LOSE_THE_REPLY):
                reply = service.client.request(self.command, self.path, content=body, headers=dict(self.headers))
                answer = reply.status_code, {}, reply.content
            if fault != LOSE_THE_REPLY:
                self.send_response_only(answer[0])
                for name, value in answer[1].items():
                    self.send_header(name.replace("_", "-"), value)
                self.end_headers()
                self.wfile.write(answer[2])

        do_GET = do_POST = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults, server.paths, server.url = [], [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def pauses(monkeypatch):
    """The client's clock, which moves only when it sleeps."""

    class Clock(list):
        sleep = list.append

        def monotonic(self):
            return 1 + sum(self)

    clock = Clock()
    monkeypatch.setattr("gainwood.client.connection.time", clock)
    return clock


def test_a_training_whose_reply_is_lost_makes_one_tree(proxy, client, pauses):
    before = {tree["id"] for tree in client.trees()}
    proxy.faults += [LOSE_THE_REPLY, BAD_GATEWAY, problem(429, "queue_full", Retry_After="2"), LOSE_THE_REPLY]

    with Client(proxy.url) as flaky:
        tree = flaky.train(EXAMPLES / "loan.csv", "类别", algorithm="id3")
        again = flaky.train(EXAMPLES / "loan.csv", "类别", algorithm="id3")

    assert tree["leaf_count"] == 3
    assert {tree["id"] for tree in client.trees()} - before == {tree["id"], again["id"]}
    assert tree["id"] != again["id"]
    assert pauses[0] < pauses[1] < 2 <= pauses[2]


def test_a_deletion_whose_reply_is_lost_succeeds(proxy, client, pauses):
    dataset = client.store([{"x": 1}])["id"]
    proxy.faults.append(LOSE_THE_REPLY)

    with Client(proxy.url) as flaky:
        flaky.delete_dataset(dataset)

    assert dataset not in [each["id"] for each in client.datasets()]


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        (problem(503, "database_unavailable"), errors.DatabaseUnavailable, "It is database_unavailable"),
        (BAD_GATEWAY, UnexpectedReply, "502 Bad Gateway"),
        (LOSE_THE_REPLY, Unreachable, "stopped answering"),
    ],
)
def test_retries_end_with_the_last_failure(proxy, pauses, fault, kind, message):
    proxy.faults += [fault] * 50

    with Client(proxy.url, retry_seconds=10) as flaky, pytest.raises(kind, match=message):
        list(flaky.trees())

    assert 5 < sum(pauses) < 11


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (problem(500, "crashed"), "crashed"),
        (problem(409, "of_a_newer_service"), "of_a_newer_service"),
        ((404, {}, b'{"detail": "Not Found"}'), "unexpected_reply"),
        ((200, {}, b"<html>"), "unexpected_reply"),
        ((308, {"Location": "/elsewhere"}, b""), "unexpected_reply"),
    ],
)
def test_what_a_retry_cannot_mend_is_raised_at_once(proxy, fault, code):
    proxy.faults.append(fault)

    with Client(proxy.url) as flaky, pytest.raises(GainwoodError) as caught:
        list(flaky.trees())

    assert (caught.value.code, len(proxy.paths)) == (code, 1)


def test_an_address_with_no_service_is_given_up_quickly_and_without_its_password(pauses):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with Client(f"http://me:secret@{address}") as client, pytest.raises(Unreachable) as caught:
            list(client.trees())

    assert f"No service answers at http://{address} " in str(caught.value)
    assert sum(pauses) < 1


@pytest.mark.parametrize("url", ["ftp://localhost", "http://", "localhost:port", "localhost:99999"])
def test_a_wrong_address_is_refused(url):
    with pytest.raises(Unreachable, match="not a URL"):
        Client(url)
