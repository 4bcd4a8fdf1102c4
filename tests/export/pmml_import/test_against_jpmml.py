"""Random documents, with every feature that both read, must get JPMML's answer or its lack of one."""

import random
import re
from itertools import count

import numpy as np
import pytest

from gainwood.tree.predict import predict
from gainwood.tree.refusals.rows import reached_by_testing
from tests.export.pmml_import.support import (
    answers,
    around,
    assert_same,
    category,
    compound,
    document,
    imported,
    jpmml_answers,
    node,
    number,
    simple,
    tag,
)
from tests.support.trees import encode

CLASSES = ("no", "yes", "maybe")
BOUNDS = (-2.5, 0, 0.1, 0.3, 1, 2.7, 4)
ORDERINGS = ("lessThan", "lessOrEqual", "greaterThan", "greaterOrEqual")
WORDS = ("red", "dark blue", 'say "hi"', "green")
LEVELS = ("low", "mid", "high")
DAYS = ("2020-02-28", "2020-02-29", "2020-03-01", "2020-03-02")


def ref(name):
    return tag("FieldRef", field=name)


def apply(function, *arguments, **attributes):
    written = (each if isinstance(each, str) else tag("Constant", str(each), dataType="double") for each in arguments)
    return tag("Apply", *written, function=function, **attributes)


def derived(name, expression, data_type="double"):
    optype = "continuous" if data_type in ("double", "float") else "categorical"
    return tag("DerivedField", expression, name=name, dataType=data_type, optype=optype)


def interval(low, high, closure="closedClosed"):
    return tag("Interval", closure=closure, leftMargin=low, rightMargin=high)


BINS = [
    tag("DiscretizeBin", interval(*ends), binValue=word)
    for ends, word in (((None, 0.1, "openOpen"), "red"), ((0.1, 1, "closedOpen"), "green"), ((2.7, 4), "red"))
]
TABLE = tag("InlineTable", *(tag("row", tag("k", word), tag("v", str(v))) for word, v in (("red", 1), ("green", 0.3))))
DERIVED = tag(
    "LocalTransformations",
    derived("narrow", ref("x"), "float"),
    derived("wide", ref("f")),
    derived("scaled", apply("/", apply("-", ref("x"), 0.3), -1.7), "float"),
    derived("imputed", apply("if", apply("isMissing", ref("x")), 0.3, ref("x")), "float"),
    derived("capped", apply("if", apply("greaterThan", ref("x"), 1, mapMissingTo="false"), 0, apply("*", ref("x"), 3))),
    derived("is red", tag("NormDiscrete", field="word", value="red")),
    derived("is warm", apply("if", apply("isIn", ref("word"), tag("Constant", "red", dataType="string")), 1, 0)),
    derived("flag as number", ref("flag")),
    derived("coded", tag("MapValues", tag("FieldColumnPair", field="word", column="k"), TABLE, outputColumn="v")),
    derived("binned", tag("Discretize", *BINS, field="x", defaultValue="dark blue"), "string"),
)
NUMERIC = (
    "x",
    "f",
    "n",
    "narrow",
    "wide",
    "scaled",
    "imputed",
    "capped",
    "is red",
    "is warm",
    "flag as number",
    "coded",
)


class Writer:
    def __init__(self, seed):
        self.random, self.ids = random.Random(seed), count()
        self.classes = CLASSES if seed % 3 else ()
        self.names = self.random.sample([*NUMERIC, "x", "word", "word", "binned", "level", "flag", "day", "code"], 4)

    def test(self, name):
        pick = self.random.choice
        if self.random.random() < 0.1:
            return simple(name, pick(["isMissing", "isNotMissing"]))
        if name in NUMERIC:
            bound = pick([0, 1, 4] if name == "n" else BOUNDS)
            return simple(name, pick([*ORDERINGS, *ORDERINGS, "equal", "notEqual"]), bound)
        if name in ("level", "day"):
            return simple(name, pick([*ORDERINGS, "equal"]), pick(LEVELS if name == "level" else DAYS))
        values = {"flag": ("true", "false"), "code": ("1", "2", "3")}.get(name, WORDS)
        if name == "flag" or self.random.random() < 0.5:
            return simple(name, pick(["equal", "notEqual"]), pick(values))
        items = " ".join('"{}"'.format(each.replace('"', '\\"')) for each in self.random.sample(values, 2))
        array = tag(
            "Array", items.replace('"', "") if name == "code" else items, type="int" if name == "code" else "string"
        )
        return tag("SimpleSetPredicate", array, field=name, booleanOperator=pick(["isIn", "isNotIn"]))

    def predicate(self, name):
        chance, pick = self.random.random(), self.random.choice
        if chance < 0.1:
            return pick(["<True/>", "<True/>", "<False/>"])
        if chance < 0.2:
            return compound("surrogate", self.test(name), pick(["<True/>", "<False/>", simple(name, "isMissing")]))
        if chance < 0.45:
            return compound(pick(["and", "or", "xor"]), self.test(name), self.test(pick([name, *self.names])))
        return self.test(name if chance < 0.9 else pick(self.names))

    def node(self, predicate, node_id, depth):
        name, ids = self.random.choice(self.names), [next(self.ids) for _ in range(self.random.randint(1, 3))]
        is_inner = depth == 0 or (depth < 3 and self.random.random() < 0.6)
        children = [self.node(self.predicate(name), each, depth + 1) for each in ids] if is_inner else []
        counts = {label: self.random.randint(1, 4) for label in self.classes}
        score = self.random.choice(self.classes) if self.classes else self.random.random()
        default = self.random.choice(ids) if children else None
        return node(predicate, score, *children, counts=counts, id=node_id, defaultChild=default)

    def usage(self, replacement, *, is_number=False):
        pick = self.random.choice
        usage = {"invalidValueTreatment": pick(["returnInvalid", "asIs", "asMissing", "asValue"])}
        usage |= {"invalidValueReplacement": replacement} if usage["invalidValueTreatment"] == "asValue" else {}
        usage |= pick([{}, {}, {}, {"missingValueReplacement": replacement}])
        outliers = {"outliers": pick(["asMissingValues", "asExtremeValues"]), "lowValue": 0.1, "highValue": 2.7}
        return usage | (outliers if is_number and self.random.random() < 0.3 else {})

    def document(self):
        pick = self.random.choice
        fields = {
            "x": number(
                "x", pick(["", interval(-2.5, 2.7), interval(0, 0.3, "openClosed") + interval(1, None, "closedOpen")])
            ),
            "f": number("f", pick(["", interval(0.1, 2.7)]), dataType="float"),
            "n": number("n", pick(["", interval(0, 4)]), dataType="integer"),
            "word": category("word", *pick([(), WORDS[:3], (*WORDS, tag("Value", value="n/a", property="missing"))])),
            "level": category("level", *LEVELS, optype="ordinal"),
            "code": category("code", 1, 2, 3, dataType="integer"),
            "flag": category("flag", dataType="boolean"),
            "day": number("day", dataType="date"),
        }
        usage = {"x": self.usage(1, is_number=True), "f": self.usage(0.3, is_number=True)}
        usage |= {"n": pick([{}, {"invalidValueTreatment": "asMissing"}])}
        usage |= {"word": self.usage("red"), "code": self.usage(2)}
        return document(
            fields,
            self.node("<True/>", "root", 0),
            usage=usage,
            classes=self.classes,
            inside=DERIVED,
            missingValueStrategy=pick(["none", "lastPrediction", "nullPrediction", "defaultChild"]),
            noTrueChildStrategy=pick(["returnNullPrediction", "returnLastPrediction", "returnLastPrediction"]),
        )

    def rows(self, tree, n_rows):
        """On and beside each bound of the file, and each threshold of the import."""
        narrow = [float(np.float32(bound)) for bound in BOUNDS]
        cells = {"n": [*range(-1, 6)], "word": [*WORDS, "n/a", "other"], "level": LEVELS, "code": [1, 2, 3, 7]}
        cells |= {"flag": [True, False], "day": DAYS}
        for feature, column in enumerate(tree.columns):
            if column.name in ("x", "f"):
                thresholds = tree.nodes.threshold[tree.nodes.feature == feature].tolist()
                cells[column.name] = around(*BOUNDS, *narrow, *thresholds * 3)
        return [
            {
                name: self.random.choice(values)
                if name in tree.required_columns and self.random.random() < 0.85
                else None
                for name, values in cells.items()
            }
            for _ in range(n_rows)
        ]


@pytest.mark.parametrize("seed", range(40))
def test_a_random_document_gets_the_answers_of_jpmml(jpmml_backend, seed):
    writer = Writer(seed)
    pmml = writer.document()
    tree = imported(pmml)
    rows = writer.rows(tree, 120)

    ours, (theirs, errors) = answers(tree, rows), jpmml_answers(jpmml_backend, pmml, tree, rows)

    compared = [at for at, row in enumerate(rows) if not (ours[at] and may_be_answered(tree, row, errors[at]))]
    assert_same(*([each[at] for at in compared] for each in (ours, theirs, rows)))


def may_be_answered(tree, row, error):
    """An invalid value is no obstacle if no test on the row's path needs it, nor in an `if` that takes it as it is."""
    if not (invalid := re.search(r'Field "(\w+)" cannot accept invalid', error)):
        return 'Function "if" returned invalid' in error
    feature = [column.name for column in tree.columns].index(invalid[1])
    return not reached_by_testing(tree, feature)[predict(tree, encode(tree, [row])).node_ids[0]]
