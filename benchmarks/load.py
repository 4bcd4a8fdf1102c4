"""Tables to send, and wrk to send one request over and over."""

import io
import os
import subprocess
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv

N_FEATURES = 20
CONNECTIONS = 16
RANDOM_KEY = "RANDOM-KEY-HERE!"  # In a body, it is replaced in each request by as many random hex digits.

_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open(os.getenv("BODY"), "rb"):read("*a")
for name, value in os.getenv("HEADERS"):gmatch("([^:\\n]+):([^\\n]+)") do
  wrk.headers[name] = value
end
local before, after = wrk.body:match("^(.-)RANDOM%-KEY%-HERE!(.*)$")
if before then
  math.randomseed(os.time())
  function request()
    local key = string.format("%08x%08x", math.random(0, 2^31 - 1), math.random(0, 2^31 - 1))
    return wrk.format(nil, nil, nil, before .. key .. after)
  end
end
function done(run, latency)
  local errors = run.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(failed, run.requests, run.duration, latency:percentile(50), latency:percentile(99))
end
"""


class Run(NamedTuple):
    per_second: float
    p50_ms: float
    p99_ms: float
    cpu_microseconds: float  # For each request, of all the server's processes.


def labelled(n_rows, seed=0):
    """Numbers x0, x1, … of six decimals, and a class y that depends on several of them and on chance."""
    generator = np.random.default_rng(seed)
    features = generator.normal(size=(N_FEATURES, n_rows)).round(6)
    score = features[:5].sum(axis=0) + features[5] * features[6] + generator.normal(size=n_rows)
    return pa.table({f"x{at}": cells for at, cells in enumerate(features)} | {"y": (score > 0).astype(np.int64)})


def as_arrow(table):
    with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def as_csv(table):
    pa.csv.write_csv(table, sink := io.BytesIO())
    return sink.getvalue()


def cpu_seconds(process):
    total = 0.0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += sum(member.cpu_times()[:4])
    return total


def hammer(directory, process, url, body, media_type, seconds, connections=CONNECTIONS, headers=None):
    """Fails unless every request succeeds."""
    (directory / "post.lua").write_text(_SCRIPT)
    (directory / "body").write_bytes(body)
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "-s", directory / "post.lua", url]
    headers = {"Content-Type": media_type, "Accept": media_type} | (headers or {})
    lines = "\n".join(f"{name}:{value}" for name, value in headers.items())
    variables = os.environ | {"BODY": str(directory / "body"), "HEADERS": lines}
    before = cpu_seconds(process)
    output = subprocess.run(command, env=variables, check=True, capture_output=True, text=True).stdout
    spent = cpu_seconds(process) - before
    failed, n_requests, microseconds, p50, p99 = map(float, output.splitlines()[-1].split())
    if failed or not n_requests:
        raise SystemExit(f"Requests to {url} failed:\n{output}")
    return Run(n_requests / microseconds * 1e6, p50 / 1e3, p99 / 1e3, spent / n_requests * 1e6)
