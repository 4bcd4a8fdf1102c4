"""A request that is answered at once is framed, admitted and counted as any other."""

import http.client
import re
import socket
import time

import pytest

from gainwood.api.http.direct_heads import direct_head

HEAD = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 7\r\n\r\n"


@pytest.fixture
def tree(service):
    tree = service.train([{"x": 1, "y": "a"}, {"x": 2, "y": "b"}], target="y", algorithm="cart", pruning="none")["id"]
    service.predict(tree, [{"x": 1}])  # It is in memory now.
    return tree


@pytest.fixture
def client(service):
    with socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=60) as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield client


def request_for(tree, name, x, more=b""):
    body = b'{"tree": "%s", "rows": [{"x": %s}]}' % (tree.encode(), x)
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nX-Request-Id: %s\r\n%sContent-Length: %d\r\n\r\n"
    return head % (name, more, len(body)) + body


def replies_to(client, pieces, pause_seconds):
    for piece in pieces:
        client.sendall(piece)
        time.sleep(pause_seconds)
    return b"".join(iter(lambda: client.recv(2**16), b"")).decode()


def test_a_head_says_where_its_body_is():
    head = direct_head(HEAD.replace(b"/predict", b"/v2/models/m/infer?a=b") + b"a start")

    assert (head.route.parameters, head.query, head.headers[b"host"]) == (("m", None), b"a=b", b"localhost")
    assert (head.body_start, head.body_stop) == (len(HEAD) + 14, len(HEAD) + 21)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"POST", b"PUT"),
        (b"/predict", b"/datasets"),
        (b"/predict", b"/trees/a%2Fb/predict"),
        (b"1.1", b"1.0"),
        (b"7", b"0"),
        (b"7", b"-7"),
        (b"\r\n\r\n", b"\r\n"),
        (b"Content-Length: 7", b"Transfer-Encoding: chunked"),
        (b"7\r\n", b"7\n\nX: y\r\n"),
        *[
            (b"Host", line + b"\r\nHost")
            for line in (
                b"Transfer-Encoding: chunked",
                b"Content-Length: 8",
                b"Connection: close",
                b"Expect: 100-continue",
                b"Connection: Upgrade\r\nUpgrade: h2c",
                b"X: " + b"x" * 5000,
            )
        ],
    ],
    ids=lambda text: text[:30].decode(),
)
def test_any_other_head_is_left_to_uvicorn(old, new):
    assert direct_head(HEAD.replace(old, new)) is None


@pytest.mark.parametrize(("piece_bytes", "pause_seconds"), [(10**6, 0), (40, 0.002), (100, 0.002), (100, 0.12)])
def test_predictions_are_answered_in_order_however_their_bytes_come(tree, client, piece_bytes, pause_seconds):
    requests = [request_for(tree, b"r%d" % at, x) for at, x in enumerate([b"1", b'"oops"', b"2", b"1"])]
    runs = [requests[0], b"".join(requests[1:3]), requests[3], request_for(tree, b"r4", b"2", b"Connection: close\r\n")]
    pieces = [run[start : start + piece_bytes] for run in runs for start in range(0, len(run), piece_bytes)]

    replies = replies_to(client, pieces, pause_seconds)

    assert re.findall(r"HTTP/1.1 (\d+)", replies) == ["200", "422", "200", "200", "200"]
    assert re.findall(r"x-request-id: (\w+)", replies) == ["r0", "r1", "r2", "r3", "r4"]
    assert re.findall(r'"predictions":\["(.)"', replies) == ["a", "b", "a", "b"]


def test_a_body_that_reads_like_a_request_stays_a_body(tree, client):
    body = request_for(tree, b"inner", b"1")
    head = b"POST /nowhere HTTP/1.1\r\nHost: localhost\r\nX-Request-Id: outer\r\nContent-Length: %d\r\n\r\n" % len(body)

    replies = replies_to(client, [head, body, request_for(tree, b"last", b"1", b"Connection: close\r\n")], 0.05)

    assert re.findall(r"x-request-id: (\w+)", replies) == ["outer", "last"]


def test_a_reply_has_the_same_headers_and_body_by_either_way(tree, client):
    replies = []
    for more in (b"", b"Expect: nothing\r\n"):
        client.sendall(request_for(tree, b"same", b"2", more))
        with http.client.HTTPResponse(client) as reply:
            reply.begin()
            replies.append(({name: name == "date" or value for name, value in reply.getheaders()}, reply.read()))

    assert replies[0] == replies[1]
    assert replies[0][0]["x-content-type-options"] == "nosniff"
