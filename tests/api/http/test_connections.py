"""A client that stalls or never ends its headers loses its connection, and one that only waits for us does not."""

import asyncio
import re
import socket
import time
from contextlib import asynccontextmanager, suppress

import pytest
import uvicorn
from uvicorn.server import ServerState

from gainwood.api.http.connections import MOST_HEAD_BYTES, Connection, drop_stalled
from gainwood.api.runtime import training_waiters

POST = b"POST /%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4\r\n\r\n"


@asynccontextmanager
async def serving():
    """Gives `connect(data)`, the server's open connections, and the event that lets `/slow` answer."""
    released, state, writers = asyncio.Event(), ServerState(), []

    async def app(scope, receive, send):
        while scope["path"] != "/refused" and (await receive()).get("more_body"):
            pass
        if scope["path"] == "/slow":
            await released.wait()
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": bytes(2**24 if scope["path"] == "/large" else 1)})

    async def connect(data):
        ours, theirs = socket.socketpair()
        ours.sendall(data)
        _, connection = await asyncio.get_running_loop().connect_accepted_socket(
            lambda: Connection(config, state, {}), theirs
        )
        reader, writer = await asyncio.open_connection(sock=ours)
        writers.append(writer)
        return connection, reader, writer

    config = uvicorn.Config(app, log_config=None, interface="asgi3")
    watch = asyncio.create_task(drop_stalled(state.connections, 0.05))
    async with asyncio.timeout(60):
        yield connect, state.connections, released
    watch.cancel()
    for transport in [writer.transport for writer in writers] + [each.transport for each in state.connections]:
        transport.abort()
    await asyncio.sleep(0)


@pytest.mark.parametrize(
    ("sent", "trickled"),
    [
        (b"", b""),
        (b"GET / HTTP/1.1\r\nX: ", b"x"),
        (POST % b"" + b"four", b""),
        (POST % b"" + b"fourGET / HT", b""),
        (POST % b"", b""),
        (POST.replace(b"4", b"99999") % b"refused", b"x"),
        (POST % b"large" + b"four", b""),
    ],
    ids=["silent", "endless head", "idle", "second head", "no body", "body after the reply", "reply unread"],
)
def test_a_client_that_stalls_is_dropped_and_one_that_waits_for_its_reply_is_not(sent, trickled):
    async def run():
        async with serving() as (connect, connections, released):
            _, patient, _ = await connect(POST % b"slow" + b"four")
            stalled, _, writer = await connect(sent)
            while stalled in connections:
                writer.write(trickled)
                await asyncio.sleep(0.01)
            released.set()
            assert await patient.readline() == b"HTTP/1.1 200 OK\r\n"

    asyncio.run(run())


def test_the_service_ends_a_head_that_is_too_large(service):
    with socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=60) as client:
        with suppress(ConnectionError):
            client.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\nX: " + b"x" * 2 * MOST_HEAD_BYTES + b"\r\n\r\n")

        assert client.recv(1000).startswith(b"HTTP/1.1 400")


def request_for(tree, name, x, more=b""):
    body = b'{"tree": "%s", "rows": [{"x": %s}]}' % (tree.encode(), x)
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nX-Request-Id: %s\r\n%sContent-Length: %d\r\n\r\n"
    return head % (name, more, len(body)) + body


@pytest.mark.parametrize(("piece_bytes", "pause_seconds"), [(10**6, 0), (40, 0.002), (100, 0.12)])
def test_predictions_are_answered_in_order_however_their_bytes_come(service, piece_bytes, pause_seconds):
    tree = service.train([{"x": 1, "y": "a"}, {"x": 2, "y": "b"}], target="y", algorithm="cart", pruning="none")["id"]
    service.predict(tree, [{"x": 1}])
    sent = b"".join(request_for(tree, b"r%d" % at, x) for at, x in enumerate([b"1", b'"oops"', b"2", b"1"]))
    sent += request_for(tree, b"r4", b"2", b"Connection: close\r\n")

    with socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=60) as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(sent), piece_bytes):
            client.sendall(sent[start : start + piece_bytes])
            time.sleep(pause_seconds)
        replies = b"".join(iter(lambda: client.recv(2**16), b"")).decode()

    assert re.findall(r"HTTP/1.1 (\d+)", replies) == ["200", "422", "200", "200", "200"]
    assert re.findall(r"x-request-id: (\w+)", replies) == ["r0", "r1", "r2", "r3", "r4"]
    assert re.findall(r'"predictions":\["(.)"', replies) == ["a", "b", "a", "b"]


def test_only_so_many_requests_wait_for_trainings(monkeypatch):
    monkeypatch.setattr(training_waiters, "MOST_WAITERS", 2)

    async def run():
        room = training_waiters.TrainingWaiters(None)
        requests = [asyncio.create_task(room.until_ended("tr_0", 60)) for _ in range(3)]
        await asyncio.wait(requests, return_when=asyncio.FIRST_COMPLETED)
        return [request.done() for request in requests]

    assert asyncio.run(run()) == [False, False, True]
