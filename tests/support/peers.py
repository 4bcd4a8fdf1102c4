"""Other people's clients. Their pins conflict with ours, so they run from an environment of their own."""

import json
import os
import subprocess

import pytest

from tests.support.shared import ROOT

PEERS = ROOT / ".venv-peers" / "bin"


def run_peer(program, *arguments, given=None, cwd=None):
    """What it printed. `given` goes to its standard input as JSON."""
    if not (PEERS / program).exists():
        pytest.skip("needs .venv-peers, with the packages of tests/peers/requirements.txt")
    path = f"{PEERS}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [PEERS / program, *arguments],
        input=json.dumps(given),
        env=os.environ | {"PATH": path, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"},
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def ask_peer(script, given, cwd=None):
    """Runs a script of tests/peers, which reads JSON and prints JSON."""
    return json.loads(run_peer("python", ROOT / "tests" / "peers" / script, given=given, cwd=cwd))
