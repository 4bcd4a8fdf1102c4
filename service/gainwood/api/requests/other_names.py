"""What scikit-learn, Weka, R and pandas call our options, so that an error can point to the right one."""

from collections.abc import Collection

_OTHER_NAMES = {
    "algorithm": "estimator model classifier method",
    "alpha": "ccp_alpha cp",
    "categorical": "categorical_features cat_features nominal factors",
    "confidence_factor": "C CF confidence",
    "costs": "class_weight class_weights cost_matrix loss_matrix scale_pos_weight",
    "cross_validate": "cv xval folds num_folds n_splits",
    "cutoff": "threshold decision_threshold",
    "decimal": "dec",
    "delimiter": "sep separator",
    "features": "X feature_names usecols predictors attributes",
    "features_per_split": "max_features mtry num_features",
    "first_split": "forced_split forced_splits forcedsplits_filename root_split",
    "group": "groups",
    "header_row": "header skiprows",
    "ignore": "drop exclude remove",
    "max_depth": "depth",
    "max_leaves": "max_leaf_nodes num_leaves",
    "metric": "scoring eval_metric",
    "min_gain": "min_impurity_decrease min_split_gain",
    "min_leaf_count": "min_samples_leaf min_samples_split min_weight_fraction_leaf min_num_obj M minbucket minsplit",
    "missing": "na_values na_strings missing_values",
    "monotonic": "monotonic_cst monotone_constraints",
    "ordered": "ordinal levels",
    "positive_class": "pos_label positive",
    "pruning": "unpruned U prune reduced_error_pruning",
    "seed": "random_state random_seed",
    "sheet": "sheet_name",
    "target": "y label class class_index class_attribute outcome response",
    "time": "time_column timestamp",
    "tree_count": "n_estimators num_iterations num_trees ntree",
    "weight": "sample_weight weights",
}


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold()


_OPTION_OF = {_key(name): option for option, names in _OTHER_NAMES.items() for name in names.split()}


def known_as(name: str, known: Collection[str]) -> str:
    """A sentence to append, if another tool has this name for one of the `known` options."""
    option = _OPTION_OF.get(_key(name))
    return f" Did you mean '{option}'?" if option in known else ""
