import argparse
import importlib
import sys

PARTS = {
    "training": "fit_seconds against scikit-learn, YDF, LightGBM and XGBoost; threads; peak memory",
    "weka": "C4.5 against Weka's J48",
    "accuracy": "auto against J48, rpart and tuned scikit-learn on the public datasets",
    "auto": "auto's time against one unpruned fit on large tables, and against scikit-learn's grid search",
    "forest": "random forests against scikit-learn and YDF: accuracy, training, prediction and size",
    "large": "a tree from Parquet files larger than memory, against Spark ML, the path in memory and Dask",
    "predicting": "the prediction kernel against scikit-learn and onnxruntime",
    "estimators": "gainwood.sklearn: fit against the engine alone, predict against scikit-learn, and the import",
    "serving": "/predict against MLServer and BentoML",
    "routes": "every other route, the client and the command line, on both databases",
    "reading": "storing a CSV file against pandas.read_csv",
    "explaining": "contributions against shap; explanations and diffs",
    "drift": "how often drift is raised by chance, and how often a shift is found",
    "decisions": "a recording alias: its rate, a lookup among a million decisions, and none lost to kills",
    "validating": "how often the interval of the AUC holds, and the time to evaluate a million rows",
    "chaos": "trainings and predictions while processes are killed",
    "memory": "the service's memory over a million predictions and a thousand trees",
}

parser = argparse.ArgumentParser(
    prog="python -m benchmarks",
    formatter_class=argparse.RawDescriptionHelpFormatter,
    epilog="\n".join(f"{name:12}{what}" for name, what in PARTS.items()),
)
parser.add_argument("part", nargs="?", default="training", choices=PARTS)
parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the part's own")

if __name__ == "__main__":
    chosen = parser.parse_args()
    sys.argv = [f"{parser.prog} {chosen.part}", *chosen.arguments]
    importlib.import_module(f"benchmarks.{chosen.part}").main()
