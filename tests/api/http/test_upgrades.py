"""Clients that offer HTTP/2 in an `Upgrade` header are served over HTTP/1.1, with their bodies."""

import http.client
import json
import socket
import subprocess

import pytest

OFFER = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA\r\n"

# Each program sends each file twice, with its length and then in chunks, and prints the replies a line each.
JAVA = """
import java.net.URI;
import java.net.http.*;
import java.nio.file.*;
import java.util.List;

public class Caller {
    public static void main(String[] args) throws Exception {
        var client = HttpClient.newHttpClient();
        for (String name : List.of(args).subList(1, args.length)) {
            var sized = HttpRequest.BodyPublishers.ofFile(Path.of(name));
            for (var body : List.of(sized, HttpRequest.BodyPublishers.fromPublisher(sized))) {
                var request = HttpRequest.newBuilder(URI.create(args[0])).POST(body).build();
                System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
            }
        }
    }
}
"""
NODE = """
import { readFileSync } from "node:fs";

const [url, ...names] = process.argv.slice(2);
for (const name of names) {
  const blob = new Blob([readFileSync(name)]);
  for (const body of [blob, blob.stream()]) {
    console.log(await (await fetch(url, { method: "POST", body, duplex: "half" })).text());
  }
}
"""
CURL = """
url=$1; shift
for name; do
  for header in "Accept: */*" "Transfer-Encoding: chunked"; do
    curl --silent --show-error --noproxy '*' --http2 --header "$header" --data-binary "@$name" "$url"; echo
  done
done
"""


@pytest.fixture(scope="module")
def tree(service):
    rows = [{"x": 0, "y": "low"}, {"x": 1, "y": "high"}]
    return service.train(rows, target="y", algorithm="cart", pruning="none")["id"]


def body_of(*values, padding=0):
    return json.dumps([{"x": value, "note": "n" * padding} for value in values]).encode()


@pytest.mark.parametrize(
    ("command", "name", "program"),
    [("java", "Caller.java", JAVA), ("node", "caller.mjs", NODE), ("bash", "caller.sh", CURL)],
    ids=["java", "node", "curl"],
)
def test_real_clients_send_small_and_large_bodies(service, tree, tmp_path, command, name, program):
    (tmp_path / name).write_text(program)
    (tmp_path / "small").write_bytes(body_of(1))
    (tmp_path / "large").write_bytes(body_of(0, 1, 0, padding=2**20))

    arguments = [command, name, f"{service.url}/trees/{tree}/predict", "small", "large"]
    lines = subprocess.check_output(arguments, cwd=tmp_path, timeout=300).splitlines()

    assert [json.loads(line).get("predictions") for line in lines] == [["high"]] * 2 + [["low", "high", "low"]] * 2


def replies_to(service, data, piece_bytes):
    """All that come before the service closes the connection."""
    with socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=60) as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(data), piece_bytes):
            client.sendall(data[start : start + piece_bytes])
        with client.makefile("rb") as stream:
            while status := stream.readline():
                yield int(status.split()[1]), stream.read(int(http.client.parse_headers(stream)["Content-Length"]))


@pytest.mark.parametrize("piece_bytes", [1, 7, 10_000])
def test_pipelined_offers_are_answered_in_order_however_they_are_cut_into_packets(service, tree, piece_bytes):
    post = b"POST /trees/%s/predict HTTP/1.1\r\nHost: localhost\r\n" % tree.encode()

    def sized(body):
        return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)

    chunked = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body_of(0)), body_of(0))
    requests = [
        post + OFFER + sized(body_of(1)),
        post + OFFER + chunked,
        b"GET /health HTTP/1.1\r\nHost: localhost\r\n" + OFFER + b"\r\n",
        post + sized(body_of(1, 1)),
        post + b"Connection: upgrade, close\r\nUpgrade: websocket\r\n" + sized(body_of(0, 1)),
    ]

    statuses, bodies = zip(*replies_to(service, b"".join(requests), piece_bytes), strict=True)

    assert statuses == (200,) * 5
    expected = [["high"], ["low"], None, ["high", "high"], ["low", "high"]]
    assert [json.loads(body).get("predictions") for body in bodies] == expected


def test_a_tunnel_is_refused(service):
    replies = replies_to(service, b"CONNECT /health HTTP/1.1\r\nHost: localhost\r\n\r\n", 10_000)

    assert [status for status, _ in replies] == [400]
