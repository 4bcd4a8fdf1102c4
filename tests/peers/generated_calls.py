"""Uses the package `generated`, which openapi-python-client has written into the working directory."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path.cwd()))

from generated import Client, models
from generated.api.aliases import delete_alias, get_alias, list_aliases, move_alias
from generated.api.datasets import create_dataset, delete_dataset, get_dataset, list_datasets
from generated.api.explanations import check_tree, diff_trees, explain_rows, explain_tree
from generated.api.exports import export_tree, import_tree
from generated.api.inference_protocol import get_model_metadata, infer
from generated.api.predictions import predict
from generated.api.trees import delete_tree, evaluate_tree, get_tree, list_trees, prune_tree, train_tree
from generated.types import File

given = json.load(sys.stdin)
client, results = Client(given["url"], raise_on_unexpected_status=True), {}
row = {"有自己的房子": "否", "有工作": "是"}


def call(name, operation, *arguments, **options):
    """Keeps the status, the class that the reply was parsed into, and its fields."""
    reply = operation.sync_detailed(*arguments, client=client, **options)
    parsed = reply.parsed
    fields = parsed.to_dict() if hasattr(parsed, "to_dict") else None
    results[name] = {"status": reply.status_code, "type": type(parsed).__name__, "fields": fields}
    return parsed


def loans():
    return File(Path(given["file"]).read_bytes(), "loan.csv")


id3 = models.TrainTreeAlgorithm.ID3
tree = call("form", train_tree, body=models.TrainTreeFilesBody(loans(), "类别"), algorithm=id3, wait=240).id
dataset = call("store", create_dataset, body=loans()).id
request = models.TrainRequest(target="类别", dataset=dataset, algorithm=models.TrainRequestAlgorithm.CART, wait=240)
call("json", train_tree, body=request)
call("move", move_alias, "generated", body=models.MoveRequest(tree))
call("predict", predict, body=models.PredictRequest.from_dict({"tree": "generated", "rows": [row]}))
call("refusal", predict, body=models.PredictRequest.from_dict({"tree": "generated", "rows": [{"有工作": "是"}]}))
call("explain", explain_rows, tree, body=models.ExplainRequest.from_dict({"rows": [row]}))
call("nodes", explain_tree, tree)
call("evaluate", evaluate_tree, tree, body=loans())
call("check", check_tree, tree, body=models.CheckOptions([models.Rule(never="否")]))
stump = call("prune", prune_tree, tree, body=models.PruneRequest(max_depth=1)).id
call("diff", diff_trees, tree, stump, dataset=dataset)
export = call("export", export_tree, tree)
document = export.to_dict() if hasattr(export, "to_dict") else json.load(export.payload)
call("import", import_tree, body=models.ImportTreeJsonBody.from_dict(document))
tensors = [models.RequestInput(name, [1], models.RequestInputDatatype.BYTES, data=[row[name]]) for name in row]
call("infer", infer, "generated", body=models.InferenceRequest(tensors))
call("metadata", get_model_metadata, "generated")
for operation in (list_trees, list_datasets, list_aliases):
    call(operation.__name__, operation)
for operation, name in [
    *((get_tree, tree), (get_dataset, dataset), (get_alias, "generated")),
    *((delete_alias, "generated"), (delete_dataset, dataset), (delete_tree, stump)),
]:
    call(operation.__name__, operation, name)
json.dump(results, sys.stdout)
