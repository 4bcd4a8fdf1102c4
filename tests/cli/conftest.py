import subprocess

import pytest

from tests.support.service import GAINWOOD, environment


@pytest.fixture
def start(service, tmp_path):
    def start(*arguments, **streams):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        settings = environment(url=service.url) | {"TERM": "xterm", "COLUMNS": "200", "PYTHONUTF8": "1"}
        return subprocess.Popen([GAINWOOD, *arguments], env=settings, cwd=tmp_path, **streams)

    return start


@pytest.fixture
def run(start):
    """The command's output and its messages, if it ends with this exit code."""

    def run(*arguments, given=b"", code=0):
        process = start(*arguments)
        output, messages = (each.decode() for each in process.communicate(given, timeout=300))
        assert process.returncode == code, messages
        return output, messages

    return run
