"""/v2 on the wire."""

import gzip
import json
import re
import struct

import httpx
import numpy as np
import pytest

from tests.support.service import expect

LENGTH = "Inference-Header-Content-Length"
PEOPLE = [
    {"âge": age, "country": country, "y": "young" if age < 2 else "abroad" if country == "NA" else "home"}
    for age in (1, 3, 3)
    for country in ("NA", "DE", "DE")
]


def tensor(name, data, datatype="FP64", **more):
    return {"name": name, "shape": [len(data), 1], "datatype": datatype, "data": data} | more


def binary(name, size, datatype="FP64", shape=(2, 1)):
    return {"name": name, "shape": list(shape), "datatype": datatype, "parameters": {"binary_data_size": size}}


AGES, COUNTRIES = tensor("âge", [1, 3]), tensor("country", ["DE", "NA"], "BYTES")


@pytest.fixture(scope="module")
def people(service):
    return service.train(PEOPLE, target="y", algorithm="cart", pruning="none", alias="v2-people")["id"]


def infer(service, model, inputs, blocks=None, headers=None, outputs=(), **fields):
    """With no Content-Type, as tritonclient sends it."""
    text = json.dumps({"inputs": inputs, "outputs": [{"name": name} for name in outputs], **fields}).encode()
    headers = ({} if blocks is None else {LENGTH: str(len(text))}) | (headers or {})
    return service.client.post(f"/v2/models/{model}/infer", content=text + (blocks or b""), headers=headers)


def answers(reply):
    return {output["name"]: output["data"] for output in expect(200, reply)["outputs"]}


def error(status, reply):
    fields = expect(status, reply)
    assert (reply.headers["content-type"], list(fields)) == ("application/json", ["error"])
    return fields["error"]


def step_tree(service, labels, xs=(1, 2)):
    rows = [{"x": x, "y": label} for x, label in zip(xs, labels, strict=True)]
    task = "classification"
    return service.train(rows, target="y", task=task, algorithm="cart", pruning="none")["id"]


def test_a_reply_names_the_tree_echoes_the_id_and_has_only_predict(service, people):
    extra = tensor("unused", [True, False], "BOOL")

    reply = expect(200, infer(service, "v2-people", [COUNTRIES, extra, AGES], id="r1", model_name="as KServe adds"))

    assert reply == {
        "model_name": "v2-people",
        "model_version": people,
        "id": "r1",
        "parameters": {"tree": people, "classes": '["abroad","home","young"]'},
        "outputs": [tensor("predict", ["young", "abroad"], "BYTES", parameters={"content_type": "str"})],
    }


def test_metadata_lists_the_columns_in_the_order_of_a_matrix(service, people):
    metadata = expect(200, service.client.get("/v2/models/v2-people"))
    matrix = {"name": "input-1", "shape": [2, 2], "datatype": "BYTES"}

    assert [tuple(each.values()) for each in metadata["inputs"] + metadata["outputs"]] == [
        ("âge", "FP64", [-1, 1]),
        ("country", "BYTES", [-1, 1]),
        ("predict", "BYTES", [-1, 1]),
        ("predict_proba", "FP64", [-1, 3]),
        ("leaf_id", "INT64", [-1, 1]),
        ("explanation", "BYTES", [-1, 1]),
    ]
    for data in (["3", "DE", "3", "NA"], [["3", "DE"], ["3", "NA"]]):
        assert answers(infer(service, people, [matrix | {"data": data}])) == {"predict": ["home", "abroad"]}


def test_a_captured_binary_request_gets_a_binary_reply(service, people):
    blocks = bytes.fromhex("000000000000f83f 000000000000f87f 02000000 4e41 04000000 4e6f6e65")  # 1.5, NaN; NA, None
    inputs = [binary("âge", 16), binary("country", 14, "BYTES")]

    reply = infer(service, people, inputs, blocks, parameters={"binary_data_output": True})

    length = int(reply.headers[LENGTH])
    header = json.loads(reply.content[:length])
    assert reply.headers["content-type"] == "application/octet-stream"
    assert reply.content[length:] == b"\5\0\0\0young\4\0\0\0home"
    assert header["outputs"][0]["parameters"]["binary_data_size"] == 17
    warnings = {(each["code"], each["column"]) for each in json.loads(header["parameters"]["warnings"])}
    assert warnings == {("missing_value", "âge"), ("missing_value", "country")}


def test_an_outputs_own_choice_of_binary_wins(service, people):
    outputs = [{"name": "predict", "parameters": {"binary_data": False}}, {"name": "predict_proba"}]
    request = {"inputs": [AGES, COUNTRIES], "outputs": outputs, "parameters": {"binary_data_output": True}}

    reply = service.client.post(f"/v2/models/{people}/infer", json=request)

    length = int(reply.headers[LENGTH])
    assert json.loads(reply.content[:length])["outputs"][0]["data"] == ["young", "abroad"]
    assert struct.unpack("<6d", reply.content[length:]) == (0, 0, 1, 1, 0, 0)


@pytest.mark.parametrize("n_pairs", [1, 100])
@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"])
def test_every_numeric_datatype_serves_a_numeric_column(service, people, dtype, n_pairs):
    datatype = {"u": "UINT", "i": "INT", "f": "FP"}[dtype[0]] + str(8 * int(dtype[1]))
    block = np.array([1, 3] * n_pairs, f"<{dtype}").tobytes()
    inputs = [tensor("country", ["DE", "NA"] * n_pairs, "BYTES"), binary("âge", len(block), datatype, [2 * n_pairs])]

    assert answers(infer(service, people, inputs, block)) == {"predict": ["young", "abroad"] * n_pairs}


def test_numbers_are_not_rounded_on_their_way(service):
    tree = step_tree(service, "ab", xs=(0.0, 0.2))
    codes = step_tree(service, "ab", xs=(2**53, 2**53 + 1))

    assert answers(infer(service, tree, [tensor("x", [0.1, 0.1 + 1e-12])])) == {"predict": ["a", "b"]}
    assert answers(infer(service, tree, [binary("x", 4, "FP32", [1])], struct.pack("<f", 0.1))) == {"predict": ["a"]}
    for n_pairs in (1, 100):
        block = struct.pack("<2q", 2**53 + 1, 2**53) * n_pairs
        reply = infer(service, codes, [binary("x", len(block), "INT64", [2 * n_pairs])], block)
        assert answers(reply) == {"predict": ["b", "a"] * n_pairs}


@pytest.mark.parametrize(
    ("labels", "datatype", "data"),
    [
        ([False, True], "BOOL", "[false, true]"),
        ([10, 20], "INT64", "[10, 20]"),
        ([0.5, 1.5], "FP64", "[0.5, 1.5]"),
        (["01", "1"], "BYTES", '["01", "1"]'),
        ([1, "1"], "BYTES", r'["1", "\"1\""]'),
    ],
)
def test_predict_is_typed_like_the_labels(service, labels, datatype, data):
    (output,) = expect(200, infer(service, step_tree(service, labels), [tensor("x", [1, 2])]))["outputs"]

    assert (output["datatype"], json.dumps(output["data"])) == (datatype, data)


@pytest.mark.parametrize("datatype", ["FP32", "FP64"])
@pytest.mark.parametrize("form", ["columns", "flat", "nested"])
def test_the_shortcut_for_json_gives_the_reply_of_the_full_rules(service, datatype, form):
    rows = [{"x": x, "c": c, "y": f"{x} {c}"} for x in (0.0, 0.2, 2.0**31) for c in (0.1, 0.7)]
    tree = service.train(rows, target="y", algorithm="cart", pruning="none", categorical=["c"])["id"]
    tenth = float(np.float32(0.1))

    for xs in ([tenth, 0.1 + 1e-12, None, "0.2"], [2**30 + 128, 2.0**30 + 128], [[0.1], [0.2]]):
        matrix = [[x, tenth] for x in xs]
        inputs = {
            "columns": [tensor("c", [tenth] * len(xs), datatype), tensor("x", xs, datatype)],
            "flat": [tensor("m", [cell for row in matrix for cell in row], datatype, shape=[len(xs), 2])],
            "nested": [tensor("m", matrix, datatype, shape=[len(xs), 2])],
        }[form]
        quick, full = (infer(service, tree, inputs, parameters=given) for given in ({}, {"missing": "never sent"}))

        assert (quick.status_code, quick.json()) == (full.status_code, full.json())


def test_explanations_are_those_of_the_explain_route(service, people):
    rows = [{"âge": 1, "country": "DE"}, {"âge": 3, "country": "NA"}]
    expected = expect(200, service.send(f"/trees/{people}/explain", rows, desired="home"))["explanations"]

    reply = infer(service, people, [AGES, COUNTRIES], outputs=["explanation"], parameters={"desired": "home"})

    assert [json.loads(text) for text in answers(reply)["explanation"]] == expected


def test_parameters_are_the_options_of_predict(service, people):
    unknown_age = tensor("âge", [float("nan"), None])

    assert "'âge' is missing" in error(
        400, infer(service, people, [unknown_age, COUNTRIES], parameters={"strict": True})
    )
    assert "lacks the column 'country'" in error(400, infer(service, people, [AGES]))
    assert answers(infer(service, people, [AGES], parameters={"allow_absent": True})) == {"predict": ["young", "home"]}


def test_no_rows_get_no_answers(service, people):
    reply = infer(service, people, [tensor("âge", []), tensor("country", [], "BYTES")], outputs=["predict_proba"])

    assert [(each["shape"], each["data"]) for each in expect(200, reply)["outputs"]] == [([0, 3], [])]


def test_a_large_request_is_answered_and_counted(service):
    def counted():
        return float(re.search(r"^gainwood_predicted_rows_total (\S+)", service.client.get("/metrics").text, re.M)[1])

    people = service.train(PEOPLE, target="y", algorithm="cart", pruning="none")["id"]
    n_pairs, before = 80_000, counted()
    inputs = [binary("âge", 16 * n_pairs, shape=[2 * n_pairs]), binary("country", 12 * n_pairs, "BYTES", [2 * n_pairs])]

    reply = infer(service, people, inputs, struct.pack("<2d", 1, 3) * n_pairs + b"\2\0\0\0DE\2\0\0\0NA" * n_pairs)

    assert answers(reply) == {"predict": ["young", "abroad"] * n_pairs}
    assert counted() - before == 2 * n_pairs
    assert answers(infer(service, people, [AGES, COUNTRIES])) == {"predict": ["young", "abroad"]}
    assert expect(200, service.client.get(f"/trees/{people}/drift"))["row_count"] == 2 * n_pairs + 2


def test_a_version_pins_one_of_the_aliass_trees(service, people):
    first, second = step_tree(service, "ab"), step_tree(service, "ba")
    for tree in (first, second):
        expect(200, service.client.put("/aliases/v2-moved", json={"tree": tree}))

    for version, tree, label in [("1", first, "a"), (first, first, "a"), ("2", second, "b"), (second, second, "b")]:
        reply = infer(service, f"v2-moved/versions/{version}", [tensor("x", [1])])
        assert (reply.json()["model_version"], answers(reply)) == (tree, {"predict": [label]})
        assert expect(200, service.client.get(f"/v2/models/v2-moved/versions/{version}"))["versions"] == [tree]
    for version in ("3", people):
        assert "has no version" in error(404, service.client.get(f"/v2/models/v2-moved/versions/{version}/ready"))


@pytest.mark.parametrize(
    ("inputs", "blocks", "headers", "message"),
    [
        ([], None, {}, "At inputs"),
        ([AGES | {"datatype": "BF16"}], None, {}, "At inputs.0.datatype"),
        ([AGES | {"shape": [-1, 1]}], None, {}, "At inputs.0.shape.0"),
        ([AGES | {"shape": [3, 1]}], None, {}, "but 2 elements"),
        ([AGES | {"shape": [1, 2]}, COUNTRIES], None, {}, "is one column"),
        ([tensor("m", [[1, "DE", 3], ["NA"]], shape=[2, 2])], None, {}, "not every row"),
        ([tensor("m", [[1, 2, 3]], shape=[1, 3])], None, {}, "[rows, 2]"),
        ([tensor("âge", [1]), COUNTRIES], None, {}, "'country' has 2 rows, but 'âge' has 1"),
        ([AGES, AGES, COUNTRIES], None, {}, "both named 'âge'"),
        ([tensor("âge", [1, "old"]), COUNTRIES], None, {}, "row 1 has 'old'"),
        ([tensor("âge", [1, float("inf")]), COUNTRIES], None, {}, "row 1 has inf"),
        ([AGES, COUNTRIES | {"parameters": {"content_type": "pd_json"}}], None, {}, "not JSON text"),
        ([binary("âge", 16) | {"data": [1, 3]}], bytes(16), {}, "either `data` or"),
        ([binary("âge", -1)], b"", {}, "binary_data_size -1"),
        ([binary("âge", 16)], bytes(17), {}, "add up to 16 bytes, but 17"),
        ([binary("âge", 8)], bytes(8), {}, "take 16"),
        ([binary("country", 10, "BYTES")], b"\1\0\0\0a\xff\0\0\0b", {}, "exactly 2 elements"),
        ([binary("country", 5, "BYTES")], b"\1\0\0\0a", {}, "exactly 2 elements"),
        ([binary("country", 12, "BYTES")], bytes(12), {}, "exactly 2 elements"),
        ([binary("country", 9, "BYTES")], b"\0\0\0\0\1\0\0\0\xff", {}, "not UTF-8 in element 1"),
        ([AGES], None, {LENGTH: "ten"}, "'ten'"),
        ([AGES], None, {LENGTH: "9999"}, "the body has only"),
        ([AGES], None, {"Content-Encoding": "gzip"}, "does not unpack"),
        ([AGES], None, {"Content-Encoding": "br"}, "gzip, deflate or none"),
    ],
)
def test_a_wrong_request_gets_400_and_its_cause(service, people, inputs, blocks, headers, message):
    assert message in error(400, infer(service, people, inputs, blocks, headers))


def test_every_refusal_has_the_protocols_form(service, people):
    assert "no tree or alias" in error(404, infer(service, "no-such-model", [AGES]))
    assert "no such route" in error(404, service.client.get("/v2/repository"))
    assert "method" in error(405, service.client.get(f"/v2/models/{people}/infer"))
    assert "Invalid JSON" in error(400, service.client.post(f"/v2/models/{people}/infer", content=b"{"))
    assert "no option 'strict'" in error(400, service.client.post(f"/v2/models/{people}/infer?strict=true"))
    assert "other sites" in error(403, infer(service, people, [AGES], headers={"Origin": "http://example.com"}))
    assert "max_cells" in error(413, infer(service, people, [binary("âge", 0, shape=[10**12])], b""))


def test_keys_and_limits_hold(start_service):
    service = start_service(admin_key="admin-key-for-tests", predict_key="predict-key-for-tests", max_json_bytes=5000)
    tree, predictor = step_tree(service, "ab"), {"Authorization": "Bearer predict-key-for-tests"}
    path = f"/v2/models/{tree}"

    with httpx.Client(base_url=service.url, trust_env=False) as stranger:
        assert expect(200, stranger.get("/v2/health/live")) == {"live": True}
        assert expect(200, stranger.get("/v2/health/ready")) == {"live": True, "ready": True}
        for reply in (stranger.get("/v2"), stranger.get(path), stranger.post(f"{path}/infer")):
            assert "needs a key" in error(401, reply)
            assert reply.headers["WWW-Authenticate"] == "Bearer"
        assert [stranger.get(each, headers=predictor).status_code for each in ("/v2", path, f"{path}/ready")] == [
            200
        ] * 3
    assert answers(infer(service, tree, [tensor("x", [2])], headers=predictor)) == {"predict": ["b"]}
    long = tensor("x", [2] * 2000)
    packed = gzip.compress(json.dumps({"inputs": [long]}).encode())
    for reply in (
        infer(service, tree, [long]),
        infer(service, tree, [long], b""),
        service.client.post(f"{path}/infer", content=packed, headers={"Content-Encoding": "gzip"}),
    ):
        assert "max_json_bytes" in error(413, reply)


def test_nested_parameters_are_ignored_unless_they_are_options(each_service):
    tree = each_service.train([{"x": 1, "y": "a"}, {"x": 2, "y": "b"}], target="y", algorithm="cart", pruning="none")
    nested = {"headers": {"trace": ["a", {"b": 1}]}, "tags": [1], "content_type": {"of": ["pd"]}}
    request = {
        "inputs": [{"name": "x", "shape": [2], "datatype": "FP64", "data": [1, 2], "parameters": nested}],
        "outputs": [{"name": "predict", "parameters": nested}],
    }

    def send(parameters):
        return each_service.client.post(f"/v2/models/{tree['id']}/infer", json=request | {"parameters": parameters})

    assert expect(200, send(nested))["outputs"][0]["data"] == ["a", "b"]
    assert "strict" in expect(400, send({"strict": {"really": True}}))["error"]
