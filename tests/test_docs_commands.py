"""The commands and programs in the manual run as they stand, and print what it shows."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.peers import run_peer
from tests.support.service import GAINWOOD, Service, environment
from tests.support.shared import EXAMPLES, ROOT

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SETS_UP = re.compile(r"^(make|pip|docker|git|gainwood serve)\b", re.MULTILINE)
ADDRESS = re.compile(r"(localhost|127\.0\.0\.1):8000")
PEER_IMPORT = re.compile(r"^(import|from) (tritonclient|mlserver)", re.MULTILINE)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """One of its own, since the manual chooses the aliases."""
    service = Service(tmp_path_factory.mktemp("manual")).launch()
    try:
        service.wait_until_ready()
        yield service
    finally:
        service.stop()


@pytest.fixture
def run(service, tmp_path):
    """Runs a block in a directory that has the examples, and gives what it printed."""
    curl = shutil.which("curl")
    if not curl or b"--json" not in subprocess.run([curl, "--help", "all"], capture_output=True).stdout:
        pytest.skip("needs curl 7.82 or later, for --json")
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    for alias in service.client.get("/aliases").json()["items"]:
        service.client.delete(f"/aliases/{alias['name']}")
    settings = environment(url=service.url) | {"PATH": f"{GAINWOOD.parent}{os.pathsep}{os.environ['PATH']}"}
    failing_curl = f'curl() {{ {shlex.quote(curl)} --fail-with-body --no-progress-meter --noproxy "*" "$@"; }}\n'

    def run(language, code):
        code = ADDRESS.sub(service.url.removeprefix("http://"), code)
        assert set(re.findall(r"https?://[\w.:-]+", code)) <= {service.url}, "The block would call another address."
        if PEER_IMPORT.search(code):
            return run_peer("python", "-c", code, cwd=tmp_path)
        command = ["bash", "-euo", "pipefail", "-c", failing_curl + code]
        done = subprocess.run(
            command if language == "sh" else [sys.executable, "-c", code],
            cwd=tmp_path,
            env=settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    return run


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/tutorial.md",
        "docs/credit-tutorial.md",
        "docs/client.md",
        "docs/python.md",
        "docs/inference-protocol.md",
        "docs/auditing.md",
        "docs/editing.md",
    ],
)
def test_the_page_runs(run, page):
    """A `text` block right under a command is its output, where … stands for anything."""
    text, n_run, printed, end = (ROOT / page).read_text(encoding="utf-8"), 0, None, 0
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "text" and printed is not None and text[end : block.start()].isspace():
            assert re.search(".*".join(map(re.escape, re.split(r"\n?…\n?", code.strip()))), printed, re.DOTALL), printed
        runs = language in ("sh", "python") and not SETS_UP.search(code)
        printed, end, n_run = run(language, code) if runs else None, block.end(), n_run + runs

    assert n_run
