"""The four estimators. Their parameters are those of the API's options that have a meaning for each.

Pickles name this module and its public classes, so they must stay where they are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from gainwood.learn.options import Criterion, PruningMethod
from gainwood.sklearn.base import Estimator
from gainwood.sklearn.inputs import answers_of
from gainwood.sklearn.problems import raises_value_errors
from gainwood.tables.spec import Label

ColumnName = str | int  # Or its position, counted from 0.
ColumnNames = ColumnName | Sequence[ColumnName]


@dataclass(kw_only=True, eq=False, repr=False)
class _Model(Estimator):
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf_count: float | None = None
    criterion: Criterion | None = None
    monotonic: Mapping[ColumnName, Literal["increasing", "decreasing"]] | None = None
    ordered: Mapping[ColumnName, Sequence[Label]] | None = None
    features: ColumnNames | None = None
    ignore: ColumnNames | None = None
    weight: ColumnName | None = None
    weight_kind: Literal["frequency", "sampling"] | None = None
    group: ColumnName | None = None
    categorical: ColumnNames | None = None
    numeric: ColumnNames | None = None
    missing: Sequence[str | float] | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    seed: int = 0
    n_jobs: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class _Tree(_Model):
    algorithm: Literal["auto", "id3", "c4.5", "cart"] = "auto"
    pruning: PruningMethod | None = None
    alpha: float | None = None
    min_gain: float | None = None
    cross_validate: bool | None = None
    time: ColumnName | None = None
    first_split: Mapping[str, Any] | None = None
    fixed: ColumnNames | None = None
    increase_only: ColumnNames | None = None
    decrease_only: ColumnNames | None = None

    @raises_value_errors
    def apply(self, X: Any, *, strict: bool = False, allow_absent: bool = False) -> NDArray[np.int32]:
        """The id of the node that decides each row."""
        return self._predict(X, lambda found: np.asarray(found.node_ids), strict=strict, allow_absent=allow_absent)


@dataclass(kw_only=True, eq=False, repr=False)
class _Forest(_Model):
    _implied: ClassVar = {"algorithm": "forest"}

    tree_count: int | None = None
    features_per_split: int | None = None

    @property
    def oob_score_(self) -> float:
        """The accuracy, or R², with each row answered by the trees that never saw it. NaN if there is no such row."""
        return float((self.scores_["out_of_bag"] or {}).get("r2" if self._task == "regression" else "accuracy", np.nan))


@dataclass(kw_only=True, eq=False, repr=False)
class _Classifier(ClassifierMixin, _Model):  # type: ignore[misc]
    _task: ClassVar = "classification"

    costs: Mapping[Label, Mapping[Label, float]] | Literal["balanced"] | None = None
    positive_class: Label | None = None
    cutoff: float | None = None

    @raises_value_errors
    def predict(self, X: Any, *, strict: bool = False, allow_absent: bool = False) -> NDArray[Any]:
        """Each row's class, from `classes_`. Under `costs` or `cutoff` it need not be the likeliest."""
        decisions = self._predict(X, lambda found: found.decisions, strict=strict, allow_absent=allow_absent)
        return self.classes_.take(self._class_places).take(decisions)

    @raises_value_errors
    def predict_proba(self, X: Any, *, strict: bool = False, allow_absent: bool = False) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        answers = self._predict(X, lambda found: found.answers, strict=strict, allow_absent=allow_absent)
        if self._class_places.tolist() == list(range(len(self.classes_))):
            return answers
        probabilities = np.zeros((len(answers), len(self.classes_)))
        probabilities[:, self._class_places] = answers
        return probabilities

    @raises_value_errors
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. As in `fit`, `y` may name one of X's columns."""
        return float(super().score(X, answers_of(X, y), sample_weight))


class _Regressor(RegressorMixin, _Model):  # type: ignore[misc]
    _task: ClassVar = "regression"

    @raises_value_errors
    def predict(self, X: Any, *, strict: bool = False, allow_absent: bool = False) -> NDArray[np.float64]:
        """Each row's value."""
        return self._predict(X, lambda found: found.answers[:, 0], strict=strict, allow_absent=allow_absent)

    @raises_value_errors
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². As in `fit`, `y` may name one of X's columns."""
        return float(super().score(X, answers_of(X, y), sample_weight))


@dataclass(kw_only=True, eq=False, repr=False)
class TreeClassifier(_Classifier, _Tree):
    """An ID3, C4.5 or CART tree. By default, cross-validation chooses the algorithm and the pruning."""

    confidence_factor: float | None = None
    metric: Literal["accuracy", "roc_auc", "log_loss"] | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class TreeRegressor(_Regressor, _Tree):
    """A CART tree for a number. By default, cross-validation chooses the pruning."""


@dataclass(kw_only=True, eq=False, repr=False)
class ForestClassifier(_Classifier, _Forest):
    """A random forest for classes, of 100 trees by default."""


@dataclass(kw_only=True, eq=False, repr=False)
class ForestRegressor(_Regressor, _Forest):
    """A random forest for a number, of 100 trees by default."""
