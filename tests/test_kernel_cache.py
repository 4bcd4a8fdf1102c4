"""Compiled kernels do not outlive the code that they were made from."""

import shutil
import subprocess
import sys

from tests.support.shared import ROOT

CALLER = """
from gainwood.kernels import kernel
from gainwood.tree.callee import answer

@kernel
def ask():
    return answer()
"""
CALLEE = "from gainwood.kernels import inline_kernel\n\n@inline_kernel\ndef answer():\n    return %d\n"
ASKING = "from gainwood.tree.caller import ask; print(ask(), len(ask.stats.cache_hits))"


def test_a_change_to_a_kernel_reaches_its_callers_in_other_files(tmp_path):
    package = tmp_path / "gainwood"
    shutil.copytree(ROOT / "service/gainwood", package, ignore=shutil.ignore_patterns("__pycache__", "web"))
    (package / "tree/caller.py").write_text(CALLER)

    def ask(answer):
        (package / "tree/callee.py").write_text(CALLEE % answer)
        return subprocess.check_output([sys.executable, "-B", "-c", ASKING], cwd=tmp_path, text=True).split()

    assert [ask(1), ask(1), ask(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
