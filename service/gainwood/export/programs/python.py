"""A module with no dependencies: `python_program.py`, with the tree or forest in place of its empty one."""

import json
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import msgspec

from gainwood.export.json import lines_of
from gainwood.export.programs.inputs import REPLACED, Input, inputs_of
from gainwood.tables.values.cells import BLANKS, text_of
from gainwood.tree.forest.model import start_nodes
from gainwood.tree.model import DECISION_TOLERANCE, Model, scaled_costs
from gainwood.tree.nodes import BLEND, CATEGORIES, LEAF, STOP, THRESHOLD, children_of, groups_of


def to_python(tree: Model) -> bytes:
    inputs = inputs_of(tree)
    costs = None if tree.cost_matrix is None else scaled_costs(tree.cost_matrix).T.tolist()
    head = {
        "fingerprint": tree.fingerprint,
        "classes": tree.classes,
        "costs": costs,
        "cutoff": tree.cutoff and {"positive": tree.cutoff.positive, "probability": tree.cutoff.probability},
        "fixed": {node: tree.votes[node].tolist() for node in tree.about.fixed_predictions},
        "roots": start_nodes(tree).tolist(),
        "tolerance": DECISION_TOLERANCE,
        "tie_tolerance": tree.tie_tolerance,
        "accepted": {tree.columns[feature].name: accepted for feature, accepted in tree.accepted.items()},
        "refusing": tree.about.refusing_nodes,
        "blanks": msgspec.Raw(json.dumps(BLANKS)),
        "replaced": msgspec.Raw(json.dumps(REPLACED)),
    }
    columns = (_column(source, tree.listed_categories.get(feature, [])) for feature, source in inputs.items())
    data = lines_of(head, columns=columns, nodes=_nodes(tree, list(inputs)))
    before, _, after = files(__package__).joinpath("python_program.py").read_bytes().split(b"'''")
    # Users' text is only ever inside this literal, and with no apostrophe it cannot end it.
    return b"'''".join([before, data.replace(b"'", _escaped("'").encode()), after])


def _escaped(character: str) -> str:
    return f"\\u{ord(character):04x}"


def _column(source: Input, listed: list[int]) -> dict[str, Any]:
    column = source.column
    common: dict[str, Any] = {"name": column.name, "type": column.type}
    if column.is_categorical:
        # A column that has both 1 and "1" tells them apart by type.
        counts = Counter(map(text_of, column.categories))
        typed = {repr(column.categories[code]): code for code in listed if counts[text_of(column.categories[code])] > 1}
        return common | {"exact": source.exact, "loose": source.loose, "typed": typed}
    common |= {"missing": source.missing_texts, "missing_numbers": source.missing_numbers}
    if column.type == "numeric":
        return common | {"decimal": column.decimal, "largest": source.largest}
    return common | {"date_format": column.date_format, "time_only": column.time_only}


def _nodes(tree: Model, features: list[int]) -> Iterator[list[Any]]:
    nodes, position = tree.nodes, {feature: index for index, feature in enumerate(features)}
    for node, kind in enumerate(nodes.test.tolist()):
        answer = nodes.answer[node].tolist()
        if kind == LEAF:
            yield [answer]
            continue
        children = children_of(nodes, node).tolist()
        test = (
            groups_of(nodes, node)
            if kind == CATEGORIES
            else float(nodes.threshold[node])
            if kind == THRESHOLD
            else None
        )
        missing, unseen = (
            node
            if branch == STOP
            else (nodes.weight[children] / nodes.weight[node]).tolist()
            if branch == BLEND
            else children[branch]
            for branch in (int(nodes.missing_branch[node]), int(nodes.unseen_branch[node]))
        )
        yield [answer, position[int(nodes.feature[node])], test, children, missing, unseen]
