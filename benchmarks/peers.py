"""Peers run in environments of their own, under `.peers/`, which are made on first use."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


def environment(name, packages):
    """The environment's Python. `PEER_PYTHON` names the one to build it from: current scikit-learn needs 3.12."""
    directory = ROOT / ".peers" / name
    python, stamp = directory / "bin" / "python", directory / "installed"
    if not stamp.exists() or stamp.read_text() != " ".join(packages):
        print(f"Installing {', '.join(packages)}.", file=sys.stderr)
        base = os.environ.get("PEER_PYTHON", sys.executable)
        subprocess.run([UV, "venv", "--quiet", "--clear", "--python", base, directory], check=True)
        subprocess.run([UV, "pip", "install", "--quiet", "--python", python, *packages], check=True)
        stamp.write_text(" ".join(packages))
    return python


def print_row(*cells):
    """One line of a Markdown table, as soon as it is known."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(*names):
    print()
    print_row(*names)
    print_row("---", *["---:"] * (len(names) - 1))
