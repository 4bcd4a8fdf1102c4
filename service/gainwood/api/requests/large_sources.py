"""Evaluating a source that is too large to load: when that is done, and what it cannot do."""

from dataclasses import replace
from typing import Any

from gainwood.errors import InvalidOption, NotEnoughMemory, Notice
from gainwood.evaluate.sharded import evaluate_parts
from gainwood.evaluate.types import Evaluation
from gainwood.jobs.children import TaskContext
from gainwood.store import datasets
from gainwood.store.database import Row
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.raw import find_name
from gainwood.tables.shards import is_unlisted
from gainwood.tables.sources.source import Source, bytes_to_list, in_order, working_bytes
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree

_BYTES_TO_SCORE_A_ROW = 200
_MOST_CASES = 10_000


def evaluate_in_parts(
    context: TaskContext, model: Tree | Forest, dataset: Row, options: dict[str, Any]
) -> Evaluation | None:
    """None if the dataset is better loaded. `options` are those of `evaluate_parts`."""
    if not datasets.is_source(dataset):
        return None
    source, (root, memory_bytes) = datasets.load_source(context.database, dataset), datasets.offered()
    n_rows, room = source.listing.n_rows, working_bytes(memory_bytes)
    is_within_cells = n_rows * (len(source.columns) + len(model.classes) + 1) <= context.limits.max_cells
    needed = 3 * source.table_bytes + bytes_to_list(source.columns, n_rows) + _BYTES_TO_SCORE_A_ROW * n_rows
    if is_within_cells and needed <= room:
        return None
    if obstacle := _obstacle(model, source, options):
        if is_within_cells and datasets.bytes_to_load(source) <= memory_bytes:
            return None
        raise obstacle
    assert isinstance(model, Tree)
    model, warnings = _without_usual_group(model, source, options)
    table = source.sharded(root, room, threads=4)  # Scoring takes more room than reading does.
    about = model.about
    named = [about.target.name, about.parameters.get("weight"), *_usual_groups(model), *options.values()]
    names = [column.name for column in table.columns if not is_unlisted(column)]
    wanted = {find_name(name, names) for name in named if isinstance(name, str)}
    wanted |= {names[at] for found in Encoder(model.columns, ()).positions(names).values() for at in found}
    columns = [column for column in table.columns if column.name in wanted]
    parts = in_order(lambda shard: replace(shard.read(columns), spellings=source.spellings), table.shards, threads=1)
    evaluation = evaluate_parts(model, parts, room // 2, **options)
    source.require_unchanged(root)
    evaluation.warnings.extend(warnings)
    return evaluation


def _obstacle(model: Tree | Forest, source: Source, options: dict[str, Any]) -> Exception | None:
    start, columns = "The dataset does not fit in memory, and ", {column.name: column for column in source.columns}
    end = "Score a smaller source, or raise the setting large_request_memory_bytes."
    if isinstance(model, Forest):
        return NotEnoughMemory(f"{start}only a single tree is scored a part at a time. {end}")
    for name in (*model.required_columns, options["target"] or model.about.target.name, options["weight"]):
        if name and (found := find_name(name, columns)) and is_unlisted(columns[found]):
            return NotEnoughMemory(f"{start}'{found}' has too many different values to be read in parts. {end}")
    for option in ("by", "group"):
        if options[option] and (found := find_name(options[option], columns)):
            column = columns[found]
            if _is_varied(column.distinct_count) and (option, column.type) != ("by", "datetime"):
                detail = f"{start}`{option}` then takes a column with up to {_MOST_CASES:,} values, which '{found}' "
                return InvalidOption(f"{detail}is not. Name another, or a smaller source.", option=option, column=found)
    return None


def _usual_groups(model: Tree) -> list[str]:
    found = [warning.column for warning in model.about.warnings if warning.code == "group_column"]
    return [name for name in (model.about.parameters.get("group"), *found) if name]


def _without_usual_group(tree: Tree, source: Source, options: dict[str, Any]) -> tuple[Tree, list[Notice]]:
    """Training's group is the default of `group`. One with too many values must not stand in the way."""
    columns = {column.name: column for column in source.columns}
    found = next(filter(None, (find_name(name, columns) for name in _usual_groups(tree))), None)
    if options["group"] or not found or not _is_varied(columns[found].distinct_count):
        return tree, []
    warnings = [warning for warning in tree.about.warnings if warning.code != "group_column"]
    about = replace(tree.about, parameters=tree.about.parameters | {"group": None}, warnings=warnings)
    detail = (
        f"Rows that share '{found}' were taken as independent, since the dataset is too large to keep its groups "
        "apart. The intervals may be too narrow. The other figures do not depend on it."
    )
    return replace(tree, about=about), [Notice("group_ignored", detail, found)]


def _is_varied(distinct_count: int | None) -> bool:
    return distinct_count is None or distinct_count > _MOST_CASES
