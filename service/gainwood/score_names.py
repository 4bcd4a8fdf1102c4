"""The scores as people call them, in the order in which they are shown."""

SCORE_NAMES = {
    "accuracy": "Accuracy",
    "roc_auc": "AUC",
    "ks": "KS",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "cost": "Cost",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "psi": "PSI of the leaves",
}
