"""What all four estimators do."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gainwood.errors import InvalidOption
from gainwood.evaluate.labelled import evaluate_table
from gainwood.explain.pages import whole_report
from gainwood.explain.report import node_report
from gainwood.explain.rows.forest import explain_model
from gainwood.explain.rows.types import ExplainOptions
from gainwood.explain.rules.checks import check
from gainwood.explain.rules.types import CheckOptions
from gainwood.export.formats import ALL_FORMATS, FormatName, export
from gainwood.frames import as_plain
from gainwood.notebook import views
from gainwood.notebook.replies import shown
from gainwood.sklearn.fitted import Fitted
from gainwood.sklearn.inputs import as_series, as_weights, with_column, with_weights
from gainwood.sklearn.matrices import Pick
from gainwood.sklearn.options import EvaluationOptions, part_of, plain_options, refuse_unknown
from gainwood.sklearn.problems import raises_value_errors, warn
from gainwood.sklearn.report import write_report
from gainwood.sklearn.training import train
from gainwood.tables.options import ReadOptions
from gainwood.tree.forest.members import narrowed
from gainwood.tree.forest.model import Forest
from gainwood.tree.forest.stored import pack_model, unpack_model
from gainwood.tree.model import Task
from gainwood.validation import validated

Reply = dict[str, Any]


class Estimator(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[Task]
    _implied: ClassVar[Mapping[str, str]] = {}  # Options that the class settles.

    @raises_value_errors
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`X` is a data frame, an array or a list of rows. `y` has the answers, or names X's column of them.

        Whole numbers in `sample_weight` count a row that many times. Fractions are rescaled to a mean of 1.
        """
        parameters = self.get_params(deep=False)
        if isinstance(algorithm := parameters.get("algorithm"), str) and algorithm == "forest":
            raise InvalidOption("For a forest, use ForestClassifier or ForestRegressor.", option="algorithm")
        parameters |= {"task": self._task, "n_jobs": None, **self._implied}
        model, features, labels = train(X, y, sample_weight, parameters, self._threads())
        self._model = Fitted(model, features.names, features.given_names is not None)
        self.n_features_in_ = len(features.names)
        self.__dict__.pop("feature_names_in_", None)
        if features.given_names is not None:
            self.feature_names_in_ = np.array(features.given_names, object)
        if labels:
            self.classes_, self._class_places = labels.given, labels.places(model.classes)
        warn(model.about.warnings)
        return self

    @property
    def fingerprint_(self) -> str:
        """A hash of the tests and the answers. The service gives the same one to the same model."""
        return self._fitted.model.fingerprint

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each of X's columns' share of the entropy, or the variance, that the splits remove."""
        return np.array([self._fitted.model.importance.get(name, 0.0) for name in self._fitted.names])

    @property
    def scores_(self) -> Reply:
        """`training`, `cross_validated`, `out_of_bag`, and the `baseline` of a single leaf."""
        return _as_reply(self._fitted.model.about.scores)

    @property
    def parameters_(self) -> Reply:
        """The options as training resolved them, with the `algorithm` that `auto` chose."""
        about = self._fitted.model.about
        return _as_reply({"algorithm": about.algorithm, **about.parameters})

    @property
    def warnings_(self) -> list[Reply]:
        """Those of `fit`, each with its `code`, `detail` and `column`."""
        return list(map(_as_reply, self._fitted.model.about.warnings))

    @raises_value_errors
    def explain(
        self, X: Any, *, member: int | None = None, strict: bool = False, allow_absent: bool = False, **options: Any
    ) -> Reply:
        """Why these rows get their predictions: rules, reasons, Shapley values and counterfactuals."""
        fitted = self._fitted
        refuse_unknown(options, ExplainOptions.model_fields)
        asked = validated(ExplainOptions, plain_options(options, fitted.names))
        rows = fitted.encoder.encode(fitted.read(X), self._reading(), allow_absent=allow_absent)
        reply = explain_model(
            narrowed(fitted.model, member), self.fingerprint_, rows, asked, strict=strict, hide_rare=False
        )
        return shown(_as_reply(reply), views.explanations)

    @raises_value_errors
    def nodes(self, *, node: int = 0, depth: int | None = None, member: int | None = None) -> Reply:
        """Every node's entropy statistics and candidate splits, from `node` down to `depth` levels below it."""
        tree = self._fitted.one_tree("A node report is of one tree, so add `member=0` for its first.", member)
        _check_depth(depth)

        def page_at(cursor: str) -> Reply:
            return _as_reply(node_report(tree, self.fingerprint_, node=node, depth=depth, start=int(cursor)))

        return shown(whole_report(page_at("0"), page_at), views.nodes)

    @raises_value_errors
    def evaluate(self, X: Any, y: Any = None, sample_weight: Any = None, **options: Any) -> Reply:
        """Scores on labelled rows, beside a single leaf's. Without `y`, X has a column named as the target is."""
        fitted = self._fitted
        refuse_unknown(options, EvaluationOptions.model_fields)
        raw, asked = fitted.read(X), dict(validated(EvaluationOptions, plain_options(options, fitted.names)))
        if not isinstance(y, str | None):
            raw, y = with_column(raw, as_series(y), "y", fitted.model.about.target.name)
        if sample_weight is not None:
            raw, asked["weight"] = with_weights(raw, as_weights(sample_weight), asked["weight"])
        rows = fitted.encoder.encode(raw, self._reading())
        scores = evaluate_table(fitted.model, raw, self._reading(), target=y, rows=rows, **asked)
        return shown({"tree": self.fingerprint_} | _as_reply(scores), views.evaluation)

    @raises_value_errors
    def check(self, rules: Sequence[Mapping[str, Any]]) -> Reply:
        """Prove each rule over all possible rows, or refute it with a counterexample."""
        tree = self._fitted.one_tree("Its members make too many regions to prove a rule over. Use a single tree.")
        asked = validated(CheckOptions, {"rules": as_plain(rules)})
        return shown(_as_reply(check(tree, self.fingerprint_, asked.rules)), views.findings)

    @raises_value_errors
    def export(self, format: FormatName = "json", *, member: int | None = None, **options: Any) -> Any:
        """The model as text in this format, or for `onnx` as bytes. A `report` takes a labelled frame as `dataset`."""
        refuse_unknown([format], ALL_FORMATS.keys(), "format")
        refuse_unknown(options, sorted({option for entry in ALL_FORMATS.values() for option in entry.options}))
        _check_depth(options.get("depth"))
        if format == "report":
            return write_report(self._fitted, member, options, self._reading()).decode()
        content = export(narrowed(self._fitted.model, member), format, **options)
        return content if format == "onnx" else content.decode()

    def _predict(self, X: Any, pick: Pick, *, strict: bool, allow_absent: bool) -> NDArray[Any]:
        return self._fitted.predict(X, pick, self._reading, self._threads, strict=strict, allow_absent=allow_absent)

    def _reading(self) -> ReadOptions:
        return part_of({"decimal": self.decimal, "date_format": self.date_format}, ReadOptions)

    def _threads(self) -> int:
        return int(effective_n_jobs(self.n_jobs))

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The model goes in its stored form, which later versions open, and not as the objects of this one."""
        state = dict(vars(self))
        if fitted := state.pop("_model", None):
            state["_stored"] = b"".join(pack_model(fitted.model)), fitted.names
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if stored := self.__dict__.pop("_stored", None):
            self._model = Fitted(unpack_model(stored[0]), stored[1], "feature_names_in_" in state)

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """scikit-learn's own raises `AttributeError` under `display="text"`."""
        diagram: Callable[[], str] = super()._repr_html_
        return self._drawing if self.__sklearn_is_fitted__() else diagram

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self)} | ({"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {})

    def _drawing(self) -> str:
        model = self._fitted.model
        summary = {name: getattr(model, name) for name in ("leaf_count", "depth", "importance")}
        summary |= {"status": "ready", "algorithm": model.about.algorithm, "target": model.about.target.name}
        summary |= {"tree_count": model.tree_count if isinstance(model, Forest) else None, "scores": self.scores_}
        return views.model(summary, lambda depth: export(model, "svg", depth=depth))


def _check_depth(depth: int | None) -> None:
    if depth is not None and depth < 0:
        raise InvalidOption(f"`depth` cannot take {depth}. Give 0 or more.", option="depth")


def _as_reply(value: object) -> Reply:
    """As the client gets it from the service."""
    return msgspec.json.decode(msgspec.json.encode(value))  # type: ignore[no-any-return]
