"""One query for SQLite and Postgres: a CASE for a small tree that does not blend, and otherwise a recursive walk."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from gainwood.export.limits import check_program, check_size, inexact
from gainwood.export.programs.branch_conditions import Condition, conditions_of, nested_choices
from gainwood.export.programs.inputs import check_reads_iso_dates, inputs_of, label_type
from gainwood.export.programs.sql_cells import cell_tables, exact, listed, name, string
from gainwood.export.programs.sql_refusals import is_answered
from gainwood.tables.spec import Label
from gainwood.tables.values.cells import text_of
from gainwood.tree.model import DECISION_TOLERANCE, Tree, scaled_costs
from gainwood.tree.nodes import BLEND, LEAF, STOP, THRESHOLD, children_of

MOST_NODES = 250_000
MOST_COLUMNS = 1_600  # Postgres allows 1,664 in a SELECT.
# Such a tree nests at most 9 CASEs, which SQLite's parser has room for. Postgres compiles a longer CASE very slowly.
MOST_NODES_IN_A_CASE = 2**10 - 1
_LONGEST_NAME_BYTES = 63  # Postgres cuts longer ones short.
_COMMA = ",\n"

_HEADER = """\
-- A decision tree, exported by Gainwood. Fingerprint: {fingerprint}
-- One query for SQLite 3.35+ and PostgreSQL 12+. For each input row it gives {prefix}prediction,
-- {prefix}probability_<class> if the tree has classes, {prefix}node_id, and then the row's own columns.
--
-- A column may have its natural type or be text. Outer spaces do not count.
--   missing     NULL, '', '?', 'null' and the markers given in training; among numbers and dates also 'NA' and NaN
--   numbers     as text, with training's decimal mark and no thousands separator or unit; 25% is 0.25
--   dates       ISO 8601, in UTC or with no zone: for timestamptz, SET TIME ZONE 'UTC'
--   categories  any value; one that training never saw goes where the service sends it
-- A row with a number or date that it cannot read gets a NULL prediction, as does one that an imported tree refuses.
"""
_ONCE_FOR_EACH_ROW = "WHERE TRUE OR RANDOM() = 0 -- Always true. Without RANDOM, Postgres works each row out twice."
# SQL can neither drop nor rename a column of `*`. Of two with one name, some drivers give the first and some the last.
_NO_NAME_TWICE = """\
-- If the table has a column with one of these names, SQLite renames it, and Postgres stops here.
-- Then export the tree with a `prefix` for the answers.
WHERE TRUE OR {prediction} IS NULL OR 0 IN ({others})
"""


def to_sql(tree: Tree, table: str = "input_rows", prefix: str = "") -> bytes:
    check_program("sql", tree, MOST_NODES, re.compile("\0"))
    check_reads_iso_dates("sql", tree)
    inputs = list(inputs_of(tree).values())
    width = 2 * len(inputs) + len(tree.classes)
    check_size("sql", width, MOST_COLUMNS, "columns, two for each tested and one for each class", "Use 'python'.")
    if any(column.lower().startswith("gainwood_") for column in tree.required_columns):
        raise inexact("sql", "the query keeps column names that start with 'gainwood_' for itself")
    by_case = len(tree.nodes.test) <= MOST_NODES_IN_A_CASE and not tree.blends
    source = ".".join(map(name, table.split(".")))
    own_names = {column.name.lower() for column in tree.columns}
    if not prefix and own_names.intersection(map(str.lower, _output_names(tree, ""))):
        prefix = "gainwood_"
    prediction, node_id, *probabilities = map(name, _output_names(tree, prefix))
    is_float = label_type(tree.classes) == "double"
    values = [f"{'CAST(o.prediction AS DOUBLE PRECISION)' if is_float else 'o.prediction'} AS {prediction}"]
    values += [f"CAST(o.p{index} AS DOUBLE PRECISION) AS {output}" for index, output in enumerate(probabilities)]
    cells = cell_tables(inputs, of_one_row=by_case)
    if by_case:  # Row by row, so that a filter on the result reaches the table and its indexes.
        answers, case = _by_case(tree)
        ended = f"SELECT {case}\nFROM gainwood_cells AS c\n"
        if tree.refuses_rows:
            ended = f"(SELECT {case} AS gainwood_node, c.*\nFROM gainwood_cells AS c LIMIT 1 OFFSET 0) AS c"
            ended = f"SELECT CASE WHEN {is_answered(tree, 'c.gainwood_node')} THEN c.gainwood_node END\nFROM {ended}\n"
        node = f"WITH {_COMMA.join(cells)}\n{ended}{_ONCE_FOR_EACH_ROW}"
        tables, values = [answers], [*values, "i.*"]
        rows = (
            f"(SELECT (\n{node}\n) AS {node_id}, i.* FROM {source} AS i) AS i\n"
            f"LEFT JOIN gainwood_answers AS o ON o.node_id = i.{node_id}"
        )
    else:
        numbered = f"SELECT t.*, ROW_NUMBER() OVER () AS gainwood_row FROM {source} AS t"
        tables = [f"gainwood_input AS MATERIALIZED (\n  {numbered}\n)", *cells, *_by_walk(tree)]
        values += [f"o.node_id AS {node_id}", "i.*"]
        outcomes = "gainwood_outcomes"
        if tree.refuses_rows:
            joined = f"{outcomes} AS o JOIN gainwood_cells AS c ON c.gainwood_row = o.gainwood_row"
            answered = f"SELECT o.* FROM {joined}\n  WHERE {is_answered(tree, 'o.node_id')}"
            tables.append(f"gainwood_answered AS MATERIALIZED (\n  {answered}\n)")
            outcomes = "gainwood_answered"
        rows = f"gainwood_input AS i LEFT JOIN {outcomes} AS o ON o.gainwood_row = i.gainwood_row"
    outputs = ",\n  ".join(values)
    return (
        f"{_HEADER.format(fingerprint=tree.fingerprint, prefix=prefix)}"
        f"WITH {'' if by_case else 'RECURSIVE '}{_COMMA.join(tables)}\n"
        f"SELECT * FROM (SELECT\n  {outputs}\nFROM {rows}\n) AS scored\n"
        f"{_NO_NAME_TWICE.format(prediction=prediction, others=', '.join([*probabilities, node_id]))}"
        + ("" if by_case else "ORDER BY gainwood_row\n")
    ).encode()


def _output_names(tree: Tree, prefix: str) -> list[str]:
    """Names that a database would confuse, by their length or their case, end in the position of their class."""

    def cut(text: str, n_bytes: int) -> str:
        return text.encode()[:n_bytes].decode(errors="ignore")

    names = [f"{prefix}probability_{text_of(label)}" for label in tree.classes]
    while True:
        keys = [cut(each, _LONGEST_NAME_BYTES).encode().lower() for each in names]
        counts = Counter(keys)
        if len(counts) == len(names):
            return [f"{prefix}prediction", f"{prefix}node_id", *names]
        for index in (index for index, key in enumerate(keys) if counts[key] > 1):
            names[index] = f"{cut(names[index], _LONGEST_NAME_BYTES - len(f'_{index}'))}_{index}"


def _values(table: str, columns: str, rows: Iterable[Iterable[object]]) -> str:
    lines = ",\n".join(f"  ({', '.join(map(str, row))})" for row in rows)
    return f"gainwood_{table} ({columns}) AS MATERIALIZED (VALUES\n{lines}\n)"


def _literals(labels: Sequence[Label]) -> list[str]:
    kind = label_type(labels)
    if kind == "double":
        return [exact(float(label)) for label in labels]
    return [string(text_of(label)) if kind == "string" else text_of(label).upper() for label in labels]


def _by_case(tree: Tree) -> tuple[str, str]:
    """The table of answers, and the CASE that gives a row's node."""
    nodes, classes, choices = tree.nodes, _literals(tree.classes), list(nested_choices(tree.nodes, flatten=True))
    answering = sorted({choice.target for choice in choices if not choice.opens})
    answers = _values(
        "answers",
        ", ".join(["node_id", "prediction", *(f"p{index}" for index in range(len(classes)))]),
        (
            [node, classes[tree.decisions[node]], *nodes.answer[node].tolist()]
            if classes
            else [node, exact(float(nodes.answer[node, 0]))]
            for node in answering
        ),
    )
    lines = []
    for level, condition, target, opens in choices:
        indent = "  " * (level + 2)
        if condition is None:
            lines += [f"{indent}ELSE {target}", f"{indent[2:]}END"]
        else:
            lines.append(f"{indent}WHEN {_condition(tree, condition)} THEN {'CASE' if opens else target}")
    return answers, "\n".join(["CASE", *lines]) if len(choices) > 1 else "0"


def _condition(tree: Tree, condition: Condition) -> str:
    column = tree.columns[tree.nodes.feature[condition.node]]
    cell, parts = f"c.{name(column.name)}", []
    if condition.known in ("<=", ">"):
        parts.append(f"{cell} {condition.known} {exact(float(tree.nodes.threshold[condition.node]))}")
    elif condition.codes:
        labels = (text_of(column.categories[code]) for code in condition.codes)
        parts.append(f"{cell} {condition.known.upper()} {listed(labels)}")
    elif condition.known == "all":
        parts.append(f"{cell} IS NOT NULL")
    return " OR ".join(parts + [f"{cell} IS NULL"] * int(condition.missing)) or "FALSE"


def _by_walk(tree: Tree) -> Iterator[str]:
    """A row steps from node to node by the routes of its `choice`. A blend has several, each with a share."""
    nodes = tree.nodes
    inner = np.flatnonzero(nodes.test != LEAF).tolist()
    yield _values("splits", "node_id, feature, threshold, if_unlisted, blends", (_split(tree, n) for n in inner))
    yield _values("routes", "node_id, choice, child, share", (row for n in inner for row in _routes(tree, n)))
    choices = "".join(f"\n      WHEN {feature} THEN {_choice(tree, feature)}" for feature in tree.used_features)
    yield f"""gainwood_walk (gainwood_row, node_id, previous, share, fork) AS (
  SELECT gainwood_row, 0, -1, CAST(1 AS DOUBLE PRECISION), CAST(NULL AS INTEGER) FROM gainwood_cells
  UNION ALL
  SELECT w.gainwood_row, COALESCE(r.child, s.if_unlisted), w.node_id, w.share * COALESCE(r.share, 1),
    COALESCE(w.fork, CASE WHEN s.blends AND r.choice = '' THEN w.node_id END)
  FROM gainwood_walk AS w
  LEFT JOIN gainwood_splits AS s ON s.node_id = w.node_id
  LEFT JOIN gainwood_cells AS c ON c.gainwood_row = w.gainwood_row
  LEFT JOIN gainwood_routes AS r ON r.node_id = w.node_id AND r.choice = COALESCE(CASE s.feature{choices}
    END, '')
  WHERE w.node_id <> w.previous AND COALESCE(s.node_id, -1) >= 0
)"""
    figures = {"answer": nodes.answer} | ({"vote": tree.votes} if _has_votes(tree) else {})
    listed_answers = np.nonzero((nodes.answer > 0) | (tree.votes > 0) | (not tree.classes))
    written = repr if tree.classes else exact
    yield _values(
        "answers",
        f"node_id, is_leaf, class, {', '.join(figures)}",
        (
            [n, int(nodes.test[n] == LEAF), k, *(written(float(each[n, k])) for each in figures.values())]
            for n, k in zip(*(indices.tolist() for indices in listed_answers), strict=True)
        ),
    )
    sums = ", ".join(f"SUM(w.share * a.{figure}) AS {figure}" for figure in figures)
    yield f"""gainwood_sums AS MATERIALIZED (
  SELECT w.gainwood_row, a.class, {sums}, MIN(COALESCE(w.fork, w.node_id)) AS node_id
  FROM gainwood_walk AS w JOIN gainwood_answers AS a ON a.node_id = w.node_id
  WHERE a.is_leaf = 1 OR w.node_id = w.previous
  GROUP BY w.gainwood_row, a.class
)"""
    if tree.classes:
        yield from _decisions(tree)
        yield _outcomes(tree)
    else:
        yield "gainwood_outcomes AS (SELECT gainwood_row, node_id, answer AS prediction FROM gainwood_sums)"


def _split(tree: Tree, node: int) -> list[object]:
    nodes, unseen = tree.nodes, tree.nodes.unseen_branch[node]
    threshold = (
        exact(float(nodes.threshold[node])) if nodes.test[node] == THRESHOLD else "CAST(NULL AS DOUBLE PRECISION)"
    )
    if_unlisted = node if unseen == STOP else children_of(nodes, node)[unseen]
    return [node, nodes.feature[node], threshold, if_unlisted, str(nodes.missing_branch[node] == BLEND).upper()]


def _routes(tree: Tree, node: int) -> Iterator[list[object]]:
    """The choice '' is a missing value, which no category can be."""
    categories = tree.columns[tree.nodes.feature[node]].categories
    for condition in conditions_of(tree.nodes, node):
        labels = [text_of(categories[code]) for code in condition.codes if condition.known == "in"]
        choices = labels if categories else {"<=": ["<="], "none": []}.get(condition.known, [">"])
        yield from ([node, string(choice), condition.target, 1] for choice in choices)
        if condition.missing:
            yield [node, "''", condition.target, condition.missing]


def _choice(tree: Tree, feature: int) -> str:
    cell = f"c.{name(tree.columns[feature].name)}"
    if tree.columns[feature].is_categorical:
        return cell
    return f"CASE WHEN {cell} <= s.threshold THEN '<=' WHEN {cell} IS NOT NULL THEN '>' END"


def _has_votes(tree: Tree) -> bool:
    """A leaf with a fixed class counts, for the decision only, as certain of it."""
    return bool(tree.classes and tree.about.fixed_predictions)


def _decisions(tree: Tree) -> Iterator[str]:
    """By the cut-off, or else the first class whose merit, a probability or minus a cost, is as good as the best."""
    deciding = "vote" if _has_votes(tree) else "answer"
    if cutoff := tree.cutoff:
        yield f"""gainwood_decisions AS MATERIALIZED (
  SELECT gainwood_row,
    CASE WHEN SUM(CASE WHEN class = {cutoff.positive} THEN {deciding} ELSE 0 END)
      >= {cutoff.probability!r} - {DECISION_TOLERANCE} THEN {cutoff.positive} ELSE {1 - cutoff.positive} END AS class
  FROM gainwood_sums GROUP BY gainwood_row
)"""
        return
    merits = f"SELECT gainwood_row, class, {deciding} AS merit FROM gainwood_sums"
    if tree.cost_matrix is not None:
        costs = np.ndenumerate(scaled_costs(tree.cost_matrix))
        yield _values("costs", "actual, class, cost", ([*classes, float(cost)] for classes, cost in costs))
        merits = (
            f"SELECT s.gainwood_row, k.class, -SUM(s.{deciding} * k.cost) AS merit\n"
            "    FROM gainwood_sums AS s JOIN gainwood_costs AS k ON k.actual = s.class\n"
            "    GROUP BY s.gainwood_row, k.class"
        )
    yield f"""gainwood_merits AS (
  SELECT m.*, MAX(merit) OVER (PARTITION BY gainwood_row) AS best FROM (
    {merits}
  ) AS m
)"""
    yield f"""gainwood_decisions AS MATERIALIZED (
  SELECT gainwood_row, MIN(class) AS class FROM gainwood_merits
  WHERE merit >= best - {DECISION_TOLERANCE} GROUP BY gainwood_row
)"""


def _outcomes(tree: Tree) -> str:
    labels = " ".join(f"WHEN {index} THEN {label}" for index, label in enumerate(_literals(tree.classes)))
    sums = "".join(
        f",\n    SUM(CASE WHEN s.class = {index} THEN s.answer ELSE 0 END) AS p{index}"
        for index in range(len(tree.classes))
    )
    return f"""gainwood_outcomes AS MATERIALIZED (
  SELECT s.gainwood_row, MIN(s.node_id) AS node_id, CASE MIN(d.class) {labels} END AS prediction{sums}
  FROM gainwood_sums AS s LEFT JOIN gainwood_decisions AS d ON d.gainwood_row = s.gainwood_row
  GROUP BY s.gainwood_row
)"""
