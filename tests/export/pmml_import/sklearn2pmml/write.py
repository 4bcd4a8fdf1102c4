"""Writes the files beside it, from made-up rows. sklearn2pmml 0.133 needs scikit-learn 1.9.0 or older, and Java."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn2pmml import make_pmml_pipeline, sklearn2pmml

random, n = np.random.default_rng(0), 300
rows = pd.DataFrame({name: random.normal(size=n) for name in ("gaps", "scaled", "ranged", "binned")})
rows = rows.assign(colour=random.choice(["red", "blue", "tan"], n), size=random.choice(["S", "M", "L"], n))
rows = rows.assign(flag=random.random(n) > 0.5)
score = (rows.iloc[:, :4] > 0).sum(axis=1) + 2 * (rows.colour == "red") + 2 * (rows["size"] == "M") + rows.flag
rows.loc[::4, "gaps"] = rows.loc[::7, "colour"] = np.nan
score += 2 * rows.gaps.isna()
numbers, grades = rows[["gaps", "scaled", "flag"]], score.map(lambda points: "cba"[min(points // 3, 2)])
encoding = make_column_transformer(
    (SimpleImputer(add_indicator=True), ["gaps"]),
    (StandardScaler(), ["scaled"]),
    (MinMaxScaler(), ["ranged"]),
    (Binarizer(), ["binned"]),
    (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")), ["colour"]),
    (OrdinalEncoder(), ["size"]),
    remainder="passthrough",
)
MODELS = {
    "plain": (DecisionTreeClassifier(max_leaf_nodes=12, random_state=0), numbers.dropna(), score // 3, {}),
    "gaps": (DecisionTreeClassifier(max_leaf_nodes=12, random_state=0), numbers, grades, {"allow_missing": True}),
    "pipeline": (make_pipeline(encoding, DecisionTreeRegressor(max_leaf_nodes=60, random_state=0)), rows, score, {}),
}

for name, (model, features, target, options) in MODELS.items():
    pipeline = make_pmml_pipeline(model.fit(features, target[features.index]), list(features), ["y"])
    pipeline.configure(**options)
    sklearn2pmml(pipeline, str(Path(__file__).with_name(f"{name}.pmml")))
