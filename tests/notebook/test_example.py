import json
import subprocess
import sys
from pathlib import Path

from tests.support.service import environment
from tests.support.shared import EXAMPLES


def test_the_example_goes_from_a_frame_to_a_served_tree_in_a_jupyter_kernel(service, tmp_path):
    homes = dict.fromkeys(("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR"), str(tmp_path))
    command = [
        Path(sys.executable).with_name("jupyter-execute"),
        EXAMPLES / "loans.ipynb",
        "--output",
        tmp_path / "run",
    ]

    done = subprocess.run(
        command, env=environment(url=service.url) | homes, capture_output=True, text=True, timeout=600
    )

    assert done.returncode == 0, done.stderr
    cells = json.loads((tmp_path / "run.ipynb").read_text("utf-8"))["cells"]
    outputs = {cell["id"]: cell["outputs"] for cell in cells if cell["cell_type"] == "code"}

    def shown(cell, kind="text/html"):
        return "".join(outputs[cell][-1]["data"][kind])

    assert all("<svg" in shown(cell) for cell in ("fit", "publish"))
    assert all("<table" in shown(cell) for cell in ("nodes", "evaluate", "explain", "check", "forest"))
    assert ">proved<" in shown("check")
    assert service.tree("example-loans")["id"] in shown("publish")
    assert shown("predict", "text/plain") == "['default']"
    assert "GainwoodWarning" not in json.dumps(outputs)
