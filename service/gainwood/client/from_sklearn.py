"""A fitted scikit-learn tree or forest as a `json` export, so that no pickle has to be sent."""

import json
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import __version__
from sklearn.base import is_classifier
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from gainwood.errors import InvalidOption, NotExpressible
from gainwood.export.document import FORMAT, VERSION
from gainwood.tables.raw import unnamed
from gainwood.tables.values.cells import clean, plain

_TREES = (DecisionTreeClassifier, DecisionTreeRegressor)  # An ExtraTree is one of these too.
_FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)
_NEAR_TIE = 1e-6  # Well above the difference at which the service takes two classes for tied.


def sklearn_to_json(fitted: Any, feature_names: Sequence[str] | None = None, target_name: str | None = None) -> bytes:
    model = _checked(fitted)
    names, is_forest = _names(model, feature_names), isinstance(model, _FORESTS)
    classes = [_label(label) for label in model.classes_.tolist()] if is_classifier(model) else []
    if len(set(classes)) < len(classes):
        raise NotExpressible("Two classes read alike, as 'a' and ' a' do. Rename one, and fit the model again.")
    order = sorted(range(len(classes)), key=classes.__getitem__)
    target = {"name": clean(target_name or "") or "target", "type": "categorical" if classes else "numeric"}
    if target["name"] in names:
        raise InvalidOption(f"A feature is named '{target['name']}', as the target is. Give another `target_name`.")
    document: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "algorithm": "forest" if is_forest else "cart",
        "target": target | {"categories": [classes[at] for at in order]},
        "columns": [{"name": name, "type": "numeric", "booleans": True} for name in names],
        "parameters": {"imported_from": f"scikit-learn {__version__}"},
    }
    if is_forest:
        if order != sorted(order):
            raise NotExpressible("Without their outer spaces the classes sort otherwise, which would change ties.")
        members = [list(_nodes(member, names, order)) for member in model.estimators_]
        document["members"] = [{"nodes": nodes} for nodes in members]
        # Sums of whole votes are exact. Others are not, and scikit-learn lets their last digit settle a tie.
        leaves = (node for nodes in members for node in nodes if "split" not in node)
        document["exact_ties"] = bool(classes) and any(max(leaf["probabilities"]) != 1 for leaf in leaves)
    else:
        document["nodes"] = list(_nodes(model, names, order))
        if (model.tree_.weighted_n_node_samples != model.tree_.n_node_samples).any():
            document["parameters"]["counts_are_rows"] = False
        document["fixed_predictions"] = dict(_close_calls(document["nodes"], classes, order))
    return json.dumps(document, separators=(",", ":")).encode()


def _checked(fitted: Any) -> Any:
    while isinstance(fitted, Pipeline):
        for name, step in fitted.steps[:-1]:
            if step not in (None, "passthrough"):
                raise NotExpressible(
                    f"The pipeline's step '{name}' changes the rows before the tree sees them. Import its last step "
                    "and send transformed rows, or write the pipeline with sklearn2pmml and import that file."
                )
        fitted = fitted[-1]
    kind = type(fitted).__name__
    base = next((base for base in (*_TREES, *_FORESTS) if isinstance(fitted, base)), None)
    if base is None:
        raise NotExpressible(
            f"A {kind} is no decision tree, random forest or extra trees of scikit-learn. Give one of those, or "
            "one of Gainwood's estimators outside a pipeline. Of a search, give its `best_estimator_`."
        )
    if any(getattr(type(fitted), name, None) is not getattr(base, name, None) for name in ("predict", "predict_proba")):
        raise NotExpressible(f"A {kind} has its own way to predict. Import a plain {base.__name__}.")
    check_is_fitted(fitted)
    if fitted.n_outputs_ != 1:
        raise NotExpressible(f"This {kind} predicts {fitted.n_outputs_} targets, and a tree has one. Fit one for each.")
    if any(np.any(getattr(tree, "is_categorical_", None)) for tree in getattr(fitted, "estimators_", [fitted])):
        raise NotExpressible(f"This {kind} splits on categories. Encode them as numbers, and fit it again.")
    return fitted


def _names(model: Any, given: Sequence[str] | None) -> list[str]:
    n_features = model.n_features_in_
    known = getattr(model, "feature_names_in_", [""] * n_features)
    names = [clean(str(name)) or unnamed(at) for at, name in enumerate(known if given is None else given)]
    if isinstance(given, str) or len(names) != n_features or len(set(names)) != n_features:
        raise InvalidOption(f"`feature_names` must list {n_features:,} different names, in the order of fitting.")
    return names


def _label(label: Any) -> Any:
    """As a table's cell would read."""
    if not isinstance(label, str | int | float):
        raise NotExpressible(f"The class {label!r} is no text, number or boolean. Fit the model on such classes.")
    if (read := plain(label)) is None:
        raise NotExpressible(f"The class {label!r} reads as a missing value. Rename it, and fit the model again.")
    return read


def widened_thresholds(thresholds: NDArray[np.float64]) -> NDArray[np.float64]:
    """scikit-learn tests `float32(x) <= threshold`. These are the greatest 64-bit floats for which that holds."""
    with np.errstate(over="ignore", invalid="ignore"):
        below = thresholds.astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
        halfway = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        last = np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))
    return np.nan_to_num(last, nan=-sys.float_info.max)  # Nothing is at most NaN.


def _nodes(estimator: Any, names: list[str], order: list[int]) -> Iterator[dict[str, Any]]:
    """In preorder, which a tree that was grown best first does not have."""
    tree = estimator.tree_
    left, right, features = tree.children_left.tolist(), tree.children_right.tolist(), tree.feature.tolist()
    ids: dict[int, int] = {}
    pending = [0]
    while pending:
        ids[node := pending.pop()] = len(ids)
        pending += [right[node], left[node]] if left[node] >= 0 else []
    counts, values = tree.weighted_n_node_samples, tree.value[:, 0]
    if (counts <= 0).any() or (order and (values < 0).any()):
        raise NotExpressible("A node has no weight, or a negative one. Fit the model with weights of at least 0.")
    if order:
        values = values[:, order]
        totals = values.sum(axis=1, keepdims=True)
        values = np.where(np.abs(totals - 1) < 1e-9, values, values / totals)  # Before version 1.4 they are counts.
        figures = {"class_counts": (values * counts[:, None]).tolist(), "probabilities": values.tolist()}
    else:
        is_variance = estimator.criterion in ("squared_error", "friedman_mse")
        figures = dict.fromkeys(("mean", "value"), values[:, 0].tolist())
        figures["variance"] = (np.maximum(tree.impurity, 0.0) * is_variance).tolist()
    figures["count"] = counts.tolist()
    thresholds, tests_presence = widened_thresholds(tree.threshold).tolist(), np.isposinf(tree.threshold).tolist()
    missing_left = getattr(tree, "missing_go_to_left", np.zeros(len(left))).tolist()
    for node, new_id in ids.items():
        entry = {"id": new_id} | {name: column[node] for name, column in figures.items()}
        if left[node] >= 0:
            is_presence = tests_presence[node] and not missing_left[node]
            entry["split"] = {
                "feature": names[features[node]],
                **({"test": "presence"} if is_presence else {"test": "threshold", "threshold": thresholds[node]}),
                "missing": 0 if missing_left[node] else 1,
                "children": [ids[left[node]], ids[right[node]]],
            }
        yield entry


def _close_calls(nodes: list[dict[str, Any]], classes: list[Any], order: list[int]) -> Iterator[tuple[int, Any]]:
    """The leaves at which the service's rule for ties might not give scikit-learn's class, with that class."""
    for node in (node for node in nodes if classes and "split" not in node):
        shares = node["probabilities"]
        best = max(shares)
        own = min(at for at, share in zip(order, shares, strict=True) if share == best)
        if own != next(at for at, share in zip(order, shares, strict=True) if share >= best - _NEAR_TIE):
            yield node["id"], classes[own]
