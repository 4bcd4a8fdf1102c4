"""Calls a model in every way that tritonclient has, and prints what came back."""

import json
import sys

import numpy as np
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, triton_to_np_dtype

given = json.load(sys.stdin)
client, model = triton.InferenceServerClient(given["address"]), given["model"]
metadata = client.get_model_metadata(model)


def infer(*, binary, outputs=("predict", "predict_proba", "leaf_id"), **options):
    inputs = []
    for tensor in metadata["inputs"]:
        cells = np.array(given["columns"][tensor["name"]], triton_to_np_dtype(tensor["datatype"])).reshape(-1, 1)
        inputs.append(triton.InferInput(tensor["name"], list(cells.shape), tensor["datatype"]))
        inputs[-1].set_data_from_numpy(cells, binary_data=binary)
    wanted = outputs and [triton.InferRequestedOutput(name, binary_data=binary) for name in outputs]
    reply = client.infer(model, inputs, outputs=wanted, **options)
    return {tensor["name"]: reply.as_numpy(tensor["name"]).tolist() for tensor in reply.get_response()["outputs"]}


def refusal():
    try:
        infer(binary=True, outputs=["predict_probs"])
    except InferenceServerException as error:
        return error.message()


results = {
    "health": [client.is_server_live(), client.is_server_ready(), client.is_model_ready(model)],
    "unknown_is_ready": client.is_model_ready("no-such-model"),
    "extensions": client.get_server_metadata()["extensions"],
    "answers": {
        "binary": infer(binary=True),
        "json": infer(binary=False),
        "gzip": infer(binary=True, request_compression_algorithm="gzip", response_compression_algorithm="gzip"),
        "deflate": infer(binary=False, request_compression_algorithm="deflate"),
        "version": infer(binary=True, model_version="1", request_id="r1", priority=1, timeout=10**7),
    },
    "default": infer(binary=True, outputs=None),
    "refusal": refusal(),
}
json.dump(results, sys.stdout, default=bytes.decode)
