"""Runs in the peers' environment. Each line on stdin calls one method, and its result is a line on stdout."""

import json
import logging
import os
import pickle
import sys
from importlib.metadata import version

import lightgbm
import numpy as np
import onnxruntime
import xgboost
import ydf
from onnx import TensorProto, helper
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from usage import measured

THREADS = len(os.sched_getaffinity(0))
MOST_LIGHTGBM_LEAVES = 131_072


def as_onnx(tree):
    """A two-class scikit-learn tree as ONNX's own tree operator, in its lightest form: one value for each row."""
    ids, leaves = list(range(tree.node_count)), np.flatnonzero(tree.feature < 0).tolist()
    ensemble = helper.make_node(
        "TreeEnsembleRegressor",
        ["X"],
        ["Y"],
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=[0] * len(ids),
        nodes_nodeids=ids,
        nodes_featureids=tree.feature.clip(0).tolist(),
        nodes_values=tree.threshold.tolist(),
        nodes_modes=["LEAF" if feature < 0 else "BRANCH_LEQ" for feature in tree.feature],
        nodes_truenodeids=tree.children_left.clip(0).tolist(),
        nodes_falsenodeids=tree.children_right.clip(0).tolist(),
        target_treeids=[0] * len(leaves),
        target_nodeids=leaves,
        target_ids=[0] * len(leaves),
        target_weights=tree.value[leaves, 0, 1].tolist(),
    )
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])] for name in "XY"]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(helper.make_graph([ensemble], "tree", *ends), opset_imports=opsets, ir_version=8)


class Peers:
    """Each starts from arrays in memory, in the form that suits it, and does its own sorting or binning."""

    def versions(self):
        return {name: version(name) for name in ("scikit-learn", "ydf", "lightgbm", "xgboost-cpu", "onnxruntime")}

    def load(self, path):
        arrays = np.load(path)
        self.x, self.y, self.categorical = arrays["x"].astype(np.float32), arrays["y"], arrays["categorical"]
        self.weight = arrays["weight"] if len(arrays["weight"]) else None
        self.n_classes = int(self.y.max()) + 1 if self.y.dtype.kind == "i" else 0

    def fit(self, peer, depth, n_leaves):
        """Seconds and peak bytes; None if the peer cannot grow one tree for this task."""
        work = getattr(self, f"_{peer}")(depth, n_leaves)
        return work and measured(work)[1:]

    def prepare_to_predict(self, depth, n_rows):
        self.model = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(self.x[:n_rows], self.y[:n_rows])
        self.session = onnxruntime.InferenceSession(as_onnx(self.model.tree_).SerializeToString())

    def predict(self, peer):
        by_onnx = peer == "onnxruntime"
        return measured(lambda: self.session.run(None, {"X": self.x}) if by_onnx else self.model.predict(self.x))[1]

    def forest(self, peer, fold, classes):
        """Seconds to train and to predict, stored bytes, and the accuracy or the squared error on the fold."""
        tested = np.arange(len(self.y)) % 5 == fold
        y = np.unique(self.y, return_inverse=True)[1] if classes else self.y
        if peer == "sklearn":
            model = (RandomForestClassifier if classes else RandomForestRegressor)(n_jobs=THREADS, random_state=0)
            x, known = self.x[~tested], y[~tested]
            seconds = measured(lambda: model.fit(x, known), 0.02)[1]
            answers, predicting, _ = measured(lambda: model.predict(self.x), 0)
            size = len(pickle.dumps(model))
        else:
            columns = self._ydf_columns() | {"y": y if classes else y.astype(np.float32)}
            limits = {"max_depth": -1, "min_examples": 1} if peer == "ydf_whole" else {}
            task = ydf.Task.CLASSIFICATION if classes else ydf.Task.REGRESSION
            learner = ydf.RandomForestLearner(label="y", task=task, num_trees=100, num_threads=THREADS, **limits)
            training = {name: cells[~tested] for name, cells in columns.items()}
            model, seconds, _ = measured(lambda: learner.train(training, verbose=0), 0.02)
            rows = {name: cells for name, cells in columns.items() if name != "y"}
            answers, predicting, _ = measured(lambda: (model.predict_class if classes else model.predict)(rows), 0)
            answers, size = answers.astype(float), 0
        return seconds, predicting, size, float(np.mean((answers == y if classes else (answers - y) ** 2)[tested]))

    def _sklearn(self, depth, _):
        """It has no categories, and gets their codes as numbers, which is its fastest way."""
        learner = DecisionTreeClassifier if self.n_classes else DecisionTreeRegressor
        return lambda: learner(max_depth=depth, random_state=0).fit(self.x, self.y, self.weight)

    def _ydf_columns(self):
        columns = {f"x{at}": np.ascontiguousarray(values) for at, values in enumerate(self.x.T)}
        for at in np.flatnonzero(self.categorical):
            columns[f"x{at}"] = np.nan_to_num(columns[f"x{at}"], nan=-1).astype(int).astype("S")
        return columns

    def _ydf(self, depth, _):
        columns = self._ydf_columns() | {"y": self.y.astype("S") if self.n_classes else self.y.astype(np.float32)}
        weights = {} if self.weight is None else {"w": self.weight.astype(np.float32)}
        table = ydf.create_vertical_dataset(columns | weights, min_vocab_frequency=1, max_vocab_count=-1)
        learner = ydf.CartLearner(
            label="y",
            task=ydf.Task.CLASSIFICATION if self.n_classes else ydf.Task.REGRESSION,
            weights="w" if weights else None,
            max_depth=depth + 1 if depth else -1,  # Its root has depth 1.
            min_examples=1,
            validation_ratio=0.0,
            num_threads=THREADS,
        )
        return lambda: learner.train(table, verbose=0)

    def _lightgbm(self, depth, n_leaves):
        if self.n_classes > 2:
            return None
        options = {
            "objective": "binary" if self.n_classes else "regression",
            "max_depth": depth or -1,
            "num_leaves": min(2**depth if depth else n_leaves, MOST_LIGHTGBM_LEAVES),
            "min_data_in_leaf": 1,
            "num_threads": THREADS,
            "force_col_wise": True,  # Or it would time both layouts first.
            "verbose": -1,
        }
        table = {"weight": self.weight, "categorical_feature": np.flatnonzero(self.categorical).tolist()}
        return lambda: lightgbm.train(options, lightgbm.Dataset(self.x, self.y, **table), 1, keep_training_booster=True)

    def _xgboost(self, depth, n_leaves):
        if self.n_classes > 2 and not depth:
            return None  # It takes more than 24 GB.
        options = {"max_depth": depth or 0, "min_child_weight": 0, "reg_lambda": 0, "nthread": THREADS}
        options["max_leaves"] = 0 if depth else n_leaves
        options["objective"] = {0: "reg:squarederror", 2: "binary:logistic"}.get(self.n_classes, "multi:softprob")
        if self.n_classes > 2:
            options |= {"num_class": self.n_classes, "multi_strategy": "multi_output_tree"}
        table = {"weight": self.weight, "feature_types": ["c" if each else "q" for each in self.categorical]}
        return lambda: xgboost.train(
            options, xgboost.QuantileDMatrix(self.x, self.y, enable_categorical=True, nthread=THREADS, **table), 1
        )


if __name__ == "__main__":
    ydf.verbose(0)
    logging.disable(logging.WARNING)
    peers, replies = Peers(), os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the libraries print must not mix with the replies.
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(peers, method)(*arguments)), file=replies, flush=True)
