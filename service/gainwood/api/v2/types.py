"""The objects of the Open Inference Protocol. Clients add keys of their own, so unknown ones are ignored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]
Parameters = dict[str, str | bool | int | float | None]
SentParameters = dict[str, Any]  # The protocol has only flat ones, but clients nest theirs, and those are ignored.


class RequestInput(BaseModel):
    name: str = Field(description="A column of the tree. A lone input of another name holds all of them, in order.")
    shape: list[Annotated[int, Field(ge=0)]] = Field(min_length=1, max_length=2, description="[rows] or [rows, k].")
    datatype: Datatype
    parameters: SentParameters | None = Field(None, description="`binary_data_size`, in place of `data`.")
    data: list[Any] | None = Field(None, description="Row by row, flat or nested. null and NaN are missing.")


class RequestOutput(BaseModel):
    name: str = Field(description="`predict`, `predict_proba`, `leaf_id` or `explanation`.")
    parameters: SentParameters | None = Field(None, description="`binary_data`.")


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: SentParameters | None = Field(
        None, description="`binary_data_output`, and options such as `strict`, `allow_absent` and `missing`."
    )
    inputs: list[RequestInput] = Field(min_length=1)
    outputs: list[RequestOutput] | None = Field(None, description="Default: only `predict`.")


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class ResponseOutput(TensorMetadata):
    parameters: Parameters
    data: list[Any] | None = Field(None, description="Flat. Absent if the output is binary.")


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str = Field(description="The id of the tree that answered.")
    id: str | None = None
    parameters: Parameters = Field(description="`tree`, and as JSON text `classes` and any `warnings`.")
    outputs: list[ResponseOutput]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str] = Field(description="The id of the tree that answers.")
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    parameters: Parameters = Field(description="`tree`, and as JSON text `classes` and `required_columns`.")


class ModelReadiness(BaseModel):
    name: str
    ready: bool


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ServerLiveness(BaseModel):
    live: bool


class ServerReadiness(ServerLiveness):
    ready: bool


class InferenceError(BaseModel):
    error: str = Field(description="The cause and the way out.")
