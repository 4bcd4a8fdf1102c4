"""Trees that are written out by hand, so that a test knows every count and answer."""

import json

from gainwood.export.document import FORMAT, VERSION
from gainwood.export.importing import from_json


def written(nodes, classes=("bad", "good"), **about):
    """`nodes` are in preorder: (class counts, P(first class)) or, without classes, (count, mean, value).

    An inner node adds (feature, threshold, the id of its second child).
    """
    entries, n_figures = [], 2 if classes else 3
    for node, figures in enumerate(nodes):
        if classes:
            counts, first = figures[:2]
            entry = {"count": sum(counts), "class_counts": counts, "probabilities": [first, 1 - first]}
        else:
            entry = {"count": figures[0], "mean": figures[1], "variance": 1, "value": figures[2]}
        if figures[n_figures:]:
            feature, threshold, second = figures[n_figures:]
            test = {"feature": feature, "test": "threshold", "threshold": threshold, "missing": 0}
            entry["split"] = test | {"children": [node + 1, second]}
        entries.append(entry | {"id": node})
    names = sorted({entry["split"]["feature"] for entry in entries if "split" in entry})
    document = {
        "format": FORMAT,
        "version": VERSION,
        "algorithm": "cart",
        "target": {"name": "y", "type": "categorical" if classes else "numeric", "categories": classes},
        "columns": [{"name": name, "type": "numeric", "minimum": 0, "maximum": 1000} for name in names],
        "nodes": entries,
    }
    return from_json(json.dumps(document | about).encode(), max_nodes=100, max_columns=100, max_classes=100)
