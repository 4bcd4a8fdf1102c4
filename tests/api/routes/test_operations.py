import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.postgres import free_port
from tests.support.service import eventually, expect, problem
from tests.support.shared import EXAMPLES


def samples(service):
    families = text_string_to_metric_families(service.client.get("/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_metrics_count_requests_rows_and_trainings(service):
    before = samples(service)

    service.predict(service.train_loans()["id"], EXAMPLES / "loan.csv")
    service.client.get("/trees/unknown")

    grown = {key: value - before.get(key, 0) for key, value in samples(service).items()}
    assert grown["gainwood_predicted_rows_total",] == 15
    assert grown["gainwood_requests_total", "POST", "/predict", "200"] == 1
    assert grown["gainwood_requests_total", "GET", "/trees/{tree}", "404"] == 1
    assert grown["gainwood_request_seconds_count", "POST", "/predict"] == 1
    assert grown["gainwood_training_seconds_count", "ready"] >= 1
    assert ("gainwood_queue_depth",) in grown


def test_every_reply_has_a_request_id_that_the_log_repeats(service):
    own = service.client.get("/trees", headers={"X-Request-Id": "trace-42"})
    made = [service.client.post("/predict", headers={"X-Request-Id": 'odd "id"'}) for _ in range(2)]

    ids = {reply.headers["X-Request-Id"] for reply in (own, *made)}
    assert len(ids) == 3
    assert "trace-42" in ids
    eventually(lambda: ids <= {line["request_id"] for line in service.log_lines("Answered a request")})


@pytest.mark.long
def test_the_service_is_alive_before_it_is_ready_and_ready_only_with_its_worker(start_service):
    service = start_service(wait=False, port=(port := free_port()))
    eventually(lambda: service.log_lines("Started a process"))
    worker = service.member("worker")
    worker.suspend()

    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
        expect(200, client.get("/health"))
        problem(503, "not_ready", client.get("/ready"))
        worker.resume()
        service.wait_until_ready()
        expect(200, client.get("/ready"))

    rival = start_service(wait=False, port=port)
    assert eventually(lambda: "Choose another --host or --port" in rival.log)
