"""No request that schemathesis makes from the OpenAPI document gets a 5xx, or a reply outside the document.

Its requests alone seldom get past a 404 or a 422. So each is sent again with real trees, rows and column names in
it, and with only a few of its options. For a longer run, set FUZZ_EXAMPLES and FUZZ_SEED.
"""

import os
import random
from collections import defaultdict

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from gainwood.api.routes.examples import ALIAS, LOANS
from tests.support.service import expect

N_EXAMPLES, SEED = int(os.environ.get("FUZZ_EXAMPLES", 4)), os.environ.get("FUZZ_SEED", "")
N_VARIANTS = 4
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
ROWS = [
    dict(zip(LOANS["columns"], row, strict=True))
    | {"income": None if at % 7 == 3 else at * 37 % 50 / 4, "since": f"2020-03-{at + 1:02}", "sum": at % 5 + 0.5}
    for at, row in enumerate(LOANS["rows"] * 3)
]
WORDS = [*ROWS[0], "yes", "no", "young"]


class World:
    """Real things for requests to name."""

    def __init__(self, service, chance):
        self._service, self._chance = service, chance
        self._dataset = service.store(ROWS)["id"]
        ways = [{"target": "age", "algorithm": name} for name in ("id3", "c4.5", "cart")] + [{"target": "sum"}]
        self._trees = [service.train(ROWS, pruning="none", **way)["id"] for way in ways]
        self._trees.append(service.train(**LOANS, target="approved", algorithm="id3", alias=ALIAS)["id"])

    def settle(self, case, n_options):
        """The case among real things, with at most this many of its own options."""
        operation, chance = case.operation, self._chance
        tree = chance.choice(self._trees) if n_options else self._trees[-1]
        names = {"tree": tree, "version": tree, "other": chance.choice(self._trees), "id": self._dataset, "name": "a"}
        if case.method == "DELETE":
            names |= {"tree": self._service.train_loans()["id"], "id": self._service.store(ROWS)["id"]}
        if operation.path == "/keys/{name}":
            self._service.client.post("/keys", json={"name": "a", "role": "train"})
        elif "{name}" in operation.path:
            expect(200, self._service.client.put("/aliases/a", json={"tree": tree, "force": True}))
        parts = {"query": {}, "headers": {}}
        if body := self._plain_body(operation, tree, n_options):
            parts |= {"body": body, "media_type": "application/json"}
        own = {"query": case.query, "headers": case.headers, "body": case.body if body else None}
        own = {place: values for place, values in own.items() if hasattr(values, "items")}
        options = [(place, name) for place, values in own.items() for name in values]
        for place, name in chance.sample(options, min(n_options, len(options))):
            parts[place][name] = self._with_real_words(own[place][name])
        return operation.Case(path_parameters={name: names[name] for name in case.path_parameters or ()}, **parts)

    def _plain_body(self, operation, tree, n_options):
        if operation.path == "/trees/import":
            return expect(200, self._service.client.get(f"/trees/{tree}/export?format=json"))
        content = operation.definition.raw.get("requestBody", {}).get("content", {})
        body = dict(content.get("application/json", {}).get("example", {}))
        if "rows" in body and n_options:
            body = {name: value for name, value in body.items() if name not in ("rows", "columns", "alias")}
            table = {"dataset": self._dataset} if self._chance.random() < 0.3 else {"rows": ROWS}
            body |= table
        return body | ({"tree": tree} if "tree" in body else {})  # An earlier case may have moved the example's alias.

    def _with_real_words(self, value):
        if isinstance(value, dict):
            return {self._with_real_words(key): self._with_real_words(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._with_real_words(inner) for inner in value]
        is_made_up = isinstance(value, str) and not (value.isascii() and value.islower())  # Unlike an enum's member.
        return self._chance.choice(WORDS) if is_made_up and self._chance.random() < 0.7 else value


def generate(operation, seed):
    cases = []
    for mode in schemathesis.GenerationMode:

        @hypothesis.seed(seed)
        @hypothesis.settings(max_examples=N_EXAMPLES, phases=[hypothesis.Phase.generate])
        @hypothesis.given(operation.as_strategy(generation_mode=mode))
        def collect(case):
            cases.append(case)

        try:
            collect()
        except hypothesis.errors.Unsatisfiable:  # A route without parameters cannot be called wrongly.
            assert mode.is_negative
    return cases


@pytest.mark.long
def test_no_request_gets_a_server_error_or_a_reply_outside_the_document(start_service, database_url):
    service = start_service(database_url=database_url, log_level="debug")
    seed = f"{SEED} {database_url.partition(':')[0]}"
    world = World(service, random.Random(seed))
    schema = schemathesis.openapi.from_dict(expect(200, service.client.get("/openapi.json")))
    statuses, faults = defaultdict(set), []

    for operation in (each.ok() for each in schema.get_all_operations()):
        for made in generate(operation, seed):
            for case in [made, *(world.settle(made, n_options) for n_options in range(N_VARIANTS))]:
                reply = case.call(base_url=service.url, timeout=120)
                statuses[operation.label].add(reply.status_code)
                try:
                    case.validate_response(reply, checks=CHECKS)
                except FailureGroup as group:
                    faults.append(f"{operation.label}: {group.message[:3000]}")

    assert not faults, "\n".join(faults)
    assert not service.log_lines("A task failed")  # Of a training that its request did not wait for.
    assert [label for label, seen in statuses.items() if min(seen) >= 300] == []
    assert len(statuses) == sum(map(len, schema.raw_schema["paths"].values()))
