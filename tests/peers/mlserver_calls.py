"""Calls models through MLServer's codecs, and prints what they decode."""

import json
import sys

import httpx
import numpy as np
import pandas as pd
from mlserver.codecs import NumpyRequestCodec, PandasCodec
from mlserver.types import InferenceResponse, MetadataModelResponse

pd.set_option("future.infer_string", False)  # The codec fails on the text dtype of pandas 3.
given = json.load(sys.stdin)
client = httpx.Client(base_url=f"{given['url']}/v2/models", timeout=120)


def infer(model, request):
    return InferenceResponse(**client.post(f"/{model}/infer", json=request.model_dump()).raise_for_status().json())


def through_pandas(model, columns):
    request = PandasCodec.encode_request(pd.DataFrame(columns), use_bytes=False)
    return PandasCodec.decode_response(infer(model, request)).to_dict("list")


matrix = NumpyRequestCodec.encode_request(np.array(given["matrix"]["rows"]))
metadata = MetadataModelResponse(**client.get(f"/{given['matrix']['model']}").json())
results = {
    "frames": {model: through_pandas(model, columns) for model, columns in given["frames"].items()},
    "matrix": NumpyRequestCodec.decode_response(infer(given["matrix"]["model"], matrix)).tolist(),
    "inputs": [tensor.name for tensor in metadata.inputs],
}
json.dump(results, sys.stdout)
