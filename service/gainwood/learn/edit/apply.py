"""One edit, from the old tree to the new one with its lineage."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gainwood.errors import InvalidOption, Notice
from gainwood.learn import advice
from gainwood.learn.checks import split_feature
from gainwood.learn.edit.forced import code_of
from gainwood.learn.edit.monotonic import check_fixed, room_for
from gainwood.learn.edit.options import Edit, check_edit, options_of
from gainwood.learn.edit.recount import recounted
from gainwood.learn.edit.regrow import regrown
from gainwood.learn.edit.rows import Rows, rows_for
from gainwood.learn.edit.wording import describe_edit
from gainwood.learn.grow.grower import DEFAULT_MAX_NODES, Grower
from gainwood.learn.ordered import as_thresholds
from gainwood.learn.prune.shrinkage import clip
from gainwood.learn.prune.stored import cut_back, rescored
from gainwood.learn.roles import signs_of
from gainwood.learn.select.method import Method, Progress
from gainwood.tables.encode.encoder import parse_cell
from gainwood.tables.spec import MISSING, Label
from gainwood.tables.table import Table
from gainwood.tree.forest.model import Forest, single_leaf_of
from gainwood.tree.model import About, Tree, class_index
from gainwood.tree.nodes import LEAF
from gainwood.tree.rare_categories import tests_names
from gainwood.tree.refusals.rows import with_refusal_warning
from gainwood.tree.report import Origin, TreeScores

_LARGEST_VALUE = 1e140  # Squared errors must not overflow.
# The warnings that hold whichever rows are counted. An evaluation's intervals go by `group_column`.
_OF_COLUMNS = ("id_column", "group_column", "target_leak")


class Dataset(NamedTuple):
    table: Table
    origin: Origin


def apply_edit(
    model: Tree | Forest,
    model_id: str,
    edit: Edit,
    dataset: Dataset | None = None,
    *,
    threads: int = 1,
    max_nodes: int = DEFAULT_MAX_NODES,
    progress: Progress = lambda _: None,
) -> Tree | Forest:
    """An edit that grows needs a `dataset`. Of a forest, only the cut-off can be changed."""
    started = time.perf_counter()
    check_edit(model, edit)
    if edit.cutoff is not None:
        about = replace(model.about, cutoff=edit.cutoff, parameters=model.about.parameters | {"cutoff": edit.cutoff})
        model = replace(model, about=about)
    has_new_counts = False
    if isinstance(model, Forest):
        edited: Tree | Forest = replace(model, about=replace(model.about, scores=_scores_of(model)))
    else:
        edited, has_new_counts = _edited_tree(model, edit, dataset, threads, max_nodes, progress)
    counted_on = dataset.origin if dataset and (has_new_counts or not edit.changes) else None
    entry = edit.model_dump(exclude_none=True, include={"node", "dataset", *edit.changes})
    entry |= {"tree": model_id, "description": describe_edit(edit, edited, counted_on)}
    entry |= {"origin": vars(dataset.origin)} if dataset else {}
    about = replace(edited.about, edits=[*model.about.edits, entry], fit_seconds=time.perf_counter() - started)
    return replace(edited, about=about)


def _edited_tree(
    old: Tree, edit: Edit, dataset: Dataset | None, threads: int, max_nodes: int, progress: Progress
) -> tuple[Tree, bool]:
    """The new tree, and whether the dataset changed its counts."""
    tree, rows, has_new_counts = old if edit.node is None else _with_leaf_at(old, edit.node), None, False
    warnings = [each for each in old.about.warnings if each.code not in advice.OF_ONE_TREE]
    if dataset:
        method = _method_of(old)
        forced = [old.columns[split_feature(edit.split, old.columns, "split")].name] if edit.split else []
        rows = rows_for(tree, dataset.table, method.options, forced)
        grower = Grower(rows.sample, threads, max_nodes)
        are_own = bool(_is_same_file(old.about.counted_on or old.about.origin, dataset.origin))
        tree, has_new_counts = recounted(tree, rows, grower, method.growth, are_own=are_own)
        if edit.grows:
            tree = regrown(tree, edit.node or 0, edit.split, rows, grower, method, progress)
        tree = replace(tree, about=_counted_on(tree, dataset.origin, has_new_counts))
        warnings = _with_warnings_of(
            rows, [each for each in warnings if each.code in _OF_COLUMNS or not has_new_counts]
        )
    fixed = tree.about.fixed_predictions
    if edit.prediction is not None:
        fixed = fixed | {edit.node or 0: _prediction(tree, edit.prediction)}
    tree = rescored(_with_fixed(tree, fixed), tree.about.parameters.get("pruning"), rows.described if rows else None)
    check_fixed(tree)
    tree = replace(tree, about=replace(tree.about, warnings=warnings + _of_edit(old, tree, edit)))
    return with_refusal_warning(tree), has_new_counts


def _method_of(tree: Tree) -> Method:
    """With what `auto` added to the options."""
    added = (tree.about.parameters.get(name) for name in ("forest_leaf_count", "most_categories"))
    forest_leaf, most_categories = (value if isinstance(value, int) and 0 < value < 2**31 else 0 for value in added)
    is_distilled = tree.about.algorithm == "cart" and tree.about.parameters.get("distilled")
    return Method(options_of(tree), forest_leaf=forest_leaf * bool(is_distilled), most_categories=most_categories)


def _with_leaf_at(tree: Tree, node: int) -> Tree:
    """Without what was forced or fixed there and below."""
    cut = cut_back(tree, np.arange(len(tree.nodes.test)) == node)
    about, answer = cut.about, cut.nodes.answer
    if not tree.classes and node in tree.about.fixed_predictions:
        answer = answer.copy()
        answer[node] = cut.nodes.mean[node]
        if (signs := signs_of(options_of(tree), tree.columns)) is not None:
            clip(answer[node : node + 1], *room_for(cut, as_thresholds(cut.nodes, tree.columns), node, signs))
    about = replace(
        about,
        parameters={name: value for name, value in about.parameters.items() if node or name != "first_split"},
        fixed_predictions={leaf: label for leaf, label in about.fixed_predictions.items() if leaf != node},
    )
    return Tree(about, cut.nodes._replace(answer=answer), cut.candidates)


def _is_same_file(one: Origin | None, other: Origin) -> bool | None:
    """None if that is not known."""
    return one.sha256 == other.sha256 if one and one.sha256 and other.sha256 else None


def _counted_on(tree: Tree, origin: Origin, has_new_counts: bool) -> About:
    about = tree.about
    is_origin = _is_same_file(about.origin, origin)
    is_other = (has_new_counts or about.counted_on) if is_origin is None else not is_origin
    version = 2 if tests_names(tree) else about.fingerprint_version
    return replace(about, counted_on=origin if is_other else None, fingerprint_version=version)


def _prediction(tree: Tree, label: Label) -> Label:
    target = tree.about.target
    if tree.classes and (code := code_of(target, label, "prediction")) != MISSING:
        return tree.classes[code]
    if not tree.classes and abs(value := parse_cell(target, label)) <= _LARGEST_VALUE:
        return target.label(value + 0.0)
    wanted = "one of the classes" if tree.classes else f"a number of at most {_LARGEST_VALUE:g} in size"
    raise InvalidOption(f"`prediction` cannot be {label!r}. Send {wanted}.", option="prediction")


def _with_fixed(tree: Tree, fixed: dict[int, Label]) -> Tree:
    answer = tree.nodes.answer
    if fixed and not tree.classes:
        answer = answer.copy()
        answer[list(fixed), 0] = list(fixed.values())
    about = replace(tree.about, fixed_predictions=dict(sorted(fixed.items())))
    tree = Tree(about, tree.nodes._replace(answer=answer), tree.candidates)
    for node, label in fixed.items() if tree.classes else ():
        if tree.decisions[node] != class_index(tree.classes, label):
            rule = "`cutoff`" if tree.cutoff else "`costs`"
            raise InvalidOption(
                f"Under this {rule} not even certainty of {label!r} predicts it, so no leaf can be fixed to it. "
                f"Change the {rule}."
            )
    return tree


def _scores_of(forest: Forest) -> TreeScores:
    """Its out-of-bag answers are gone with its rows, so only a single leaf can be scored under the new cut-off."""
    baseline, shares = forest.about.scores.baseline, single_leaf_of(forest).answer
    accuracy = {"accuracy": shares[forest.decide(np.array([shares]))[0]]} if baseline else {}
    return TreeScores(baseline=baseline | accuracy)


def _with_warnings_of(rows: Rows, earlier: list[Notice]) -> list[Notice]:
    codes = {warning.code for warning in rows.warnings}
    return [*(warning for warning in earlier if warning.code not in codes), *rows.warnings]


def _of_edit(old: Tree, tree: Tree, edit: Edit) -> list[Notice]:
    warnings = advice.no_better_than_baseline(tree)
    if not warnings and edit.changes == ["cutoff"] and not edit.dataset:  # It ranks the rows as it did.
        warnings = [each for each in old.about.warnings if each.code == "no_better_than_baseline"]
    warnings += advice.limits_overruled(tree, options_of(tree))
    if tree.classes and tree.leaf_count > 1:
        warnings += advice.class_never_predicted(tree)
    if edit.node is None:
        return warnings
    below = range(edit.node, edit.node + int(old.subtree_sizes[edit.node]))
    if n_replaced := sum(node in below for node in (*old.about.forced_tests, *old.about.fixed_predictions)):
        detail = f"This edit replaced what was forced or fixed at its node or below: {n_replaced:,} in all."
        warnings.append(Notice("edits_replaced", f"{detail} The tree's `parent` still has that."))
    if edit.grow and tree.nodes.test[edit.node] == LEAF:
        detail = f"Node {edit.node} is a leaf: the tree's limits and pruning allow no split there. `split` forces one."
        warnings.append(Notice("nothing_grown", detail))
    return warnings
