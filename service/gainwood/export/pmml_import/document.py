"""A PMML file to a `json` export, which `from_json` then checks like any other."""

from contextlib import suppress
from typing import Any

import msgspec

from gainwood.errors import InvalidTree, NotExpressible, Notice
from gainwood.export.document import FORMAT, VERSION
from gainwood.export.pmml_import.elements import Budget, Element, parse
from gainwood.export.pmml_import.fields import Fields
from gainwood.export.pmml_import.figures import Figures
from gainwood.export.pmml_import.inputs import Input
from gainwood.export.pmml_import.own_export import read_own_cells
from gainwood.export.pmml_import.source import Source
from gainwood.export.pmml_import.splits import Splitter
from gainwood.export.pmml_import.target import Target
from gainwood.tables.values.cells import listed, shown
from gainwood.tree.refusals.types import Accepted

_NO_MODELS = ("Header", "MiningBuildTask", "DataDictionary", "TransformationDictionary")
_ENSEMBLES = "Only a single TreeModel can be imported. For a scikit-learn forest, use the client's `import_tree`."


def pmml_to_json(data: bytes, *, max_nodes: int) -> bytes:
    root = parse(data)
    model, budget = _tree_model(root), Budget(root)
    fields, tool = Fields(root, model, budget), root.within("Header", "Application")
    if tool and tool[0].get("name") == "Gainwood":
        read_own_cells(fields)
    target = Target(model, fields)
    source = Source(model, fields, target)
    figures = Figures(Splitter(source, budget, max_nodes).run(), target, source.strategy).as_document()
    splits = [node.split for node in figures["nodes"] if node.split]
    inputs, tested = _inputs(fields, target), {split.feature for split in splits}
    if target.column().name in tested:
        raise model.malformed(f"it tests its own target {shown(target.name)}")
    accepted = {each.name: each.accepted() for each in inputs if each.name in tested}
    origin = " ".join(filter(None, (tool[0].get("name"), tool[0].get("version")))) if tool else ""
    document: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "algorithm": "c4.5" if any(split.missing == "blend" for split in splits) else "cart",
        "target": target.column(),
        "columns": [each.column() for each in inputs],
        "parameters": {"imported_from": origin[:100] or "PMML"},
        "accepted": {name: values for name, values in accepted.items() if values != Accepted()},
        "warnings": _dropped_outputs(model),
    }
    if any(root.count is None for root in source.top.children):
        document["parameters"]["counts_are_rows"] = False
    return msgspec.json.encode(document | figures)


def _tree_model(root: Element) -> Element:
    if root.tag != "PMML":
        raise InvalidTree(f"This XML is no PMML: its root is {shown(root.tag)}. Send PMML, or a `json` export.")
    models = [element for element in root.all() if element.tag not in _NO_MODELS]
    if not models:
        raise root.malformed("there is no model")
    if models[0].tag != "TreeModel":
        raise models[0].inexact(f"the model is a {models[0].tag[:60]}", _ENSEMBLES)
    if len(models) > 1:
        raise models[1].inexact("the file has a second model", "Keep one TreeModel in each file.")
    if models[0].get("isScorable") in ("false", "0"):
        raise models[0].inexact("`isScorable` says that it is not meant to predict")
    return models[0]


def _inputs(fields: Fields, target: Target) -> list[Input]:
    """In the file's order. A field that the tree does not name is a column too, if it can be read."""
    for name in fields.data.keys() & fields.usages.keys():
        if fields.usages[name].get("usageType") in (None, "active"):
            with suppress(InvalidTree, NotExpressible):
                fields.input(name)
    return [fields.inputs[name] for name in fields.data if name in fields.inputs and name != target.name]


def _dropped_outputs(model: Element) -> list[Notice]:
    outputs = model.within("Output", "OutputField")
    names = [each.get("name") for each in outputs if each.get("feature") in ("transformedValue", "decision")]
    detail = f"The file works out {listed(names)} from the tree's answer. This tree gives only the answer itself."
    return [Notice("outputs_dropped", detail)] if names else []
