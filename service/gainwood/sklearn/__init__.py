"""Gainwood's trees and forests as scikit-learn estimators. They run in the caller's process, with no service."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        'gainwood.sklearn needs scikit-learn. Run `pip install scikit-learn`, or install "gainwood[sklearn]".',
        name="sklearn",
    )

from gainwood.sklearn.estimators import ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor
from gainwood.sklearn.problems import GainwoodWarning

__all__ = ["ForestClassifier", "ForestRegressor", "GainwoodWarning", "TreeClassifier", "TreeRegressor"]
