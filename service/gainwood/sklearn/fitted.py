"""A trained model, and the way of the caller's rows into it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from gainwood.errors import InvalidTable, NeedsOneTree, Notice
from gainwood.frames import arrow_table
from gainwood.sklearn.inputs import NO_LIMITS, as_array, is_frame, is_records, read_features
from gainwood.sklearn.matrices import MatrixPredictor, Pick
from gainwood.sklearn.problems import warn
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable
from gainwood.tables.read import read_frame
from gainwood.tree.forest.members import narrowed
from gainwood.tree.forest.model import Forest
from gainwood.tree.forest.predict import predict_model
from gainwood.tree.model import Tree

_BY_POSITION = Notice(
    "no_column_names", "The model was fitted on named columns, and X has no names. Its columns were taken in order."
)


class Fitted:
    def __init__(self, model: Tree | Forest, names: list[str], has_names: bool) -> None:
        """`names` are the engine's for each column that `fit` was given. Without `has_names`, they were made up."""
        self.model, self.names, self.has_names = model, names, has_names

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.model.columns, self.model.required_columns, NO_LIMITS)

    @cached_property
    def _matrices(self) -> MatrixPredictor:
        return MatrixPredictor(self.model, self.names)

    def read(self, X: Any) -> RawTable:
        """By name if both X and training have names, and otherwise by position."""
        if is_records(X) or is_frame(X):
            features = read_features(X)
            if is_records(X) or (self.has_names and features.given_names) or set(self.names) <= set(features.names):
                return features.raw
            self._check_width(len(features.names))
            return read_frame(arrow_table(X, self.names))
        return read_frame(arrow_table(self._array(X), self.names))

    def predict(
        self,
        X: Any,
        pick: Pick,
        reading: Callable[[], ReadOptions],
        threads: Callable[[], int],
        *,
        strict: bool,
        allow_absent: bool,
    ) -> NDArray[Any]:
        """`reading` and `threads` are asked for only if needed, since each takes longer than a row's answer."""
        if is_records(X) or is_frame(X):
            raw = self.read(X)
        else:
            array = self._array(X)
            if answer := self._matrices.predict(array, pick, threads, strict=strict):
                return self._warned(*answer)
            raw = read_frame(arrow_table(array, self.names))
        rows = self.encoder.encode(raw, reading(), allow_absent=allow_absent)
        predictions = predict_model(self.model, rows, strict=strict)
        return self._warned(pick(predictions), predictions.warnings)

    def one_tree(self, advice: str, member: int | None = None) -> Tree:
        if isinstance(model := narrowed(self.model, member), Forest):
            raise NeedsOneTree(f"This is a forest. {advice}")
        return model

    def _array(self, X: Any) -> NDArray[Any]:
        array = as_array(X)
        self._check_width(array.shape[1])
        return array

    def _check_width(self, n_columns: int) -> None:
        if n_columns != len(self.names):  # In scikit-learn's words, which its checks look for.
            raise InvalidTable(
                f"X has {n_columns} features, but Gainwood is expecting {len(self.names)} features as input."
            )
        if self.has_names:
            warn([_BY_POSITION])

    def _warned(self, answers: NDArray[Any], notices: list[Notice]) -> NDArray[Any]:
        """A gap is no news in a column that had gaps in training."""
        if notices:
            with_gaps = {column.name for column in self.model.columns if column.missing_count}
            warn([each for each in notices if each.code != "missing_value" or each.column not in with_gaps])
        return answers
