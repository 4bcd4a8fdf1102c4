"""Writing PMML, importing it, and comparing the answers with JPMML's."""

import math
from xml.sax.saxutils import quoteattr

import numpy as np
import pandas as pd
import pytest
from jpmml_evaluator import make_evaluator

from gainwood.export.importing import from_json
from gainwood.export.pmml_import.document import pmml_to_json
from gainwood.tables.values.cells import text_of
from gainwood.tree.descent import reach
from gainwood.tree.predict import predict
from gainwood.tree.refusals.rows import refused_rows
from tests.support.trees import encode


def tag(kind, *content, **attributes):
    written = "".join(f" {name}={quoteattr(str(value))}" for name, value in attributes.items() if value is not None)
    return f"<{kind}{written}>{''.join(content)}</{kind}>\n"


def number(name, *content, dataType="double"):
    return tag("DataField", *content, name=name, optype="continuous", dataType=dataType)


def category(name, *values, dataType="string", optype="categorical"):
    listed = (value if str(value).startswith("<") else tag("Value", value=value) for value in values)
    return tag("DataField", *listed, name=name, optype=optype, dataType=dataType)


def simple(field, operator, value=None):
    return tag("SimplePredicate", field=field, operator=operator, value=value)


def compound(operator, *predicates):
    return tag("CompoundPredicate", *predicates, booleanOperator=operator)


def node(predicate, score, *children, counts=None, **attributes):
    shares = (tag("ScoreDistribution", value=label, recordCount=count) for label, count in (counts or {}).items())
    return tag("Node", predicate, *shares, *children, score=score, **attributes)


def document(fields, root, *, usage=None, classes=(), inside="", **attributes):
    """`fields` maps names to DataFields, and `usage` to the attributes of their MiningFields. The target is `y`."""
    usages = [tag("MiningField", name=name, **(usage or {}).get(name, {})) for name in fields]
    schema = tag("MiningSchema", tag("MiningField", name="y", usageType="target"), *usages)
    outputs = (
        tag(
            "OutputField",
            name=f"p({label})",
            feature="probability",
            value=label,
            dataType="double",
            optype="continuous",
        )
        for label in classes
    )
    task = "classification" if classes else "regression"
    model = tag(
        "TreeModel", schema, tag("Output", *outputs) if classes else "", inside, root, functionName=task, **attributes
    )
    dictionary = tag("DataDictionary", category("y", *classes) if classes else number("y"), *fields.values())
    return tag("PMML", tag("Header"), dictionary, model, xmlns="http://www.dmg.org/PMML-4_4", version="4.4").encode()


def imported(pmml):
    limits = {"max_columns": 1000, "max_classes": 1000}
    return from_json(pmml_to_json(pmml, max_nodes=10**6), max_nodes=10**6, **limits)


def answers(tree, rows):
    """For each row its prediction and its probabilities, or None if it is refused."""
    table = encode(tree, rows)
    refused = refused_rows(tree, table, reach(tree.nodes, tree.slots, table.numbers, table.codes)[0])
    predictions = predict(tree, table.take(np.flatnonzero(~refused)))
    given = zip(predictions.labels(), predictions.answers.tolist(), strict=True)
    return [None if is_refused else next(given) for is_refused in refused]


def predictions(pmml, name, cells):
    return [answer and answer[0] for answer in answers(imported(pmml), [{name: cell} for cell in cells])]


def around(*numbers):
    """Each number with its neighbours among the 64-bit floats."""
    return [near for x in numbers for near in (math.nextafter(x, -math.inf), float(x), math.nextafter(x, math.inf))]


def jpmml_answers(backend, pmml, tree, rows, probability="p({})"):
    """As `answers`, and each row's error."""
    evaluator = make_evaluator(pmml, backend=backend, lax=True)
    results, errors = evaluator.evaluateAll(pd.DataFrame(rows, dtype=object), error_col=None, parallelism=1)
    records = results.to_dict("records") if len(results.columns) else [{}] * len(rows)
    return [
        None
        if pd.isna(label := record.get(tree.about.target.name))
        else (label, [record[probability.format(text_of(each))] for each in tree.classes] or [label])
        for record in records
    ], [""] * len(rows) if errors is None else errors.fillna("").tolist()


def assert_same(ours, theirs, rows):
    for own, other, row in zip(ours, theirs, rows, strict=True):
        assert (own is None) == (other is None), (row, own, other)
        if own is not None:
            assert own[0] == other[0], row
            assert own[1] == pytest.approx(other[1], rel=0, abs=1e-12), row
