"""The public datasets and the peers' results, which lie beside the checkout."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"


def shared_path(name):
    if not (SHARED / name).exists():
        pytest.skip(f"needs ../shared/{name}")
    return SHARED / name


def dataset_entry(name):
    """The dataset's `target`, `task`, `categorical` columns and so on, with its `path`."""
    folder = Path("datasets", name).parent  # Those with a rare class are `rare/NAME`.
    entry = json.loads(shared_path(folder / "index.json").read_text())[Path(name).name]
    return {"task": "classification", "categorical": None} | entry | {"path": shared_path(folder / entry["file"])}


def reference(name):
    return json.loads(shared_path(f"reference/{name}.json").read_text())
