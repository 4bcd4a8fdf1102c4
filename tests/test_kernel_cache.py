"""Compiled kernels do not outlive the code that they were made from."""

import os
import shutil
import subprocess
import sys
import zipfile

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


def test_importing_gainwood_leaves_other_libraries_caches_alone(tmp_path):
    with zipfile.ZipFile(tmp_path / "library.zip", "w") as archive:
        archive.writestr("zipped.py", "import numba\n\n@numba.njit(cache=True)\ndef twice(x):\n    return 2 * x\n")
    script = "import gainwood.tree.predict, zipped; print(zipped.twice(21))"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "library.zip"), "XDG_CACHE_HOME": str(tmp_path)}

    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "42\n"
