"""A client that stalls or never ends its headers loses its connection, and one that only waits for us does not."""

import asyncio
import socket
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


def test_only_so_many_requests_wait_for_trainings(monkeypatch):
    monkeypatch.setattr(training_waiters, "MOST_WAITERS", 2)

    async def run():
        room = training_waiters.TrainingWaiters(None)
        requests = [asyncio.create_task(room.until_ended("tr_0", 60)) for _ in range(3)]
        await asyncio.wait(requests, return_when=asyncio.FIRST_COMPLETED)
        return [request.done() for request in requests]

    assert asyncio.run(run()) == [False, False, True]
