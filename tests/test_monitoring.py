"""Metrics in a real Prometheus, logs and traces."""

import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

import irisdex
from eyes import blink, jpeg, repeated
from irisdex.core.jobs import JobKind, JobOrder
from servers import ADMIN_KEY, down, eventually, on_the_stack, one_process
from stack.compose import ROOT
from stack.process import Process
from stack.programs import programs
from stack.stack import free_port

MONITORING = ROOT / "deploy/monitoring"
NAME = "Ada Lovelace"


@pytest.fixture
def prometheus(stack, tmp_path):
    """With the shipped configuration, but the stack's addresses, and a quicker clock."""
    config = (MONITORING / "prometheus.yml").read_text().replace("15s", "1s")
    services = re.findall(r"(\w+):9100", config)
    assert set(services) == {name for name, each in stack.services.items() if "9100" in each.ports} - {"matching-1"}
    for name in services:
        moved = {"regex": f"{name}:9100", "replacement": stack.address(name, "9100"), "target_label": "__address__"}
        config += f"      - {json.dumps(moved | {'source_labels': ['__address__']})}\n"
    (tmp_path / "prometheus.yml").write_text(config)
    shutil.copy(MONITORING / "alerts.yml", tmp_path)
    address, log = f"127.0.0.1:{free_port()}", tmp_path / "log"
    flags = [
        f"--config.file={tmp_path}/prometheus.yml",
        f"--storage.tsdb.path={tmp_path}/data",
        f"--web.listen-address={address}",
    ]
    process = Process([programs("prometheus") / "prometheus", *flags], log, lambda: "is ready" in log.read_text())
    with process.serving(kill=True):
        yield (
            lambda path, **query: (
                httpx.get(f"http://{address}/api/v1/{path}", params=query).raise_for_status().json()["data"]
            )
        )


@on_the_stack
def test_every_panel_has_data_and_an_outage_raises_its_alerts(prometheus, stack, gallery, backend, http):
    def alerts():
        return {each["labels"]["alertname"] for each in prometheus("alerts")["alerts"]}

    def empty_panels():
        list(gallery.identify_many([jpeg(0, 1), blink()]))
        queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
        return [query for query in queries if not prometheus("query", query=query)["result"]]

    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    gallery.enroll("ada", jpeg(0))
    eventually(lambda: len(prometheus("query", query="irisdex_ready == 1")["result"]) == 9 and not empty_panels())
    stages = {"decoding", "segmentation", "localization", "encoding", "triton", "matching", "database", "s3"}
    assert set(prometheus("label/stage/values")) == stages
    ((rules,),) = [[group["rules"] for group in prometheus("rules")["groups"]]]
    used = {name for rule in rules for name in re.findall(r"irisdex_\w+", rule["query"])}
    assert (used - set(prometheus("label/__name__/values")), {rule["health"] for rule in rules}) == (set(), {"ok"})
    assert [
        rule["name"] for rule in rules if f"`{rule['name']}`" not in (ROOT / "docs/operations.md").read_text()
    ] == []
    eventually(lambda: not alerts() & {"IrisdexProcessDown", "IrisdexNotReady", "IrisdexJobsStuck"})
    with down(stack, "ingest", "worker"):
        backend.jobs.submit(gallery.name, JobOrder(JobKind.IDENTIFY), repeated(1))
        expected = {"IrisdexProcessDown", "IrisdexNotReady", "IrisdexRequestsFail", "IrisdexJobsStuck"}
        eventually(lambda: http.post("/v1/quality", files={"image": jpeg(0)}) and alerts() >= expected)


@on_the_stack
def test_a_request_is_one_trace_through_the_services_and_one_line_of_the_log(stack, gallery, http, collector):
    gallery.enroll(NAME, jpeg(0))
    traced = ["gateway", "ingest", "encoding"]
    for name in traced:
        stack.parts[name].environment |= {
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
            "OTEL_BSP_SCHEDULE_DELAY": "100",
        }
    try:
        with down(stack, *traced):
            pass
        headers = {"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01", "x-request-id": "traced"}
        http.post(f"/v1/galleries/{gallery.name}/subjects/{NAME}/verify", files={"image": jpeg(0, 1)}, headers=headers)
        http.post(f"/v1/galleries/{gallery.name}/subjects/{NAME}x/verify", files={"image": (NAME, b"x")})
        expected = {
            ("gateway", "verify"),
            ("gateway", "database"),
            ("ingest", "IngestService/Extract"),
            ("ingest", "encoding"),
            ("encoding", "triton"),
        }
        eventually(lambda: collector.spans(b"\xab" * 16) >= expected)
    finally:
        for name in traced:
            stack.parts[name].environment |= {"OTEL_EXPORTER_OTLP_ENDPOINT": ""}
        with down(stack, *traced):
            pass
    lines = [json.loads(line) for line in stack.parts["gateway"].log.read_text().splitlines() if '"traced"' in line]
    assert [(line["service"], line["action"], line["status"]) for line in lines] == [("gateway", "verify", 200)]
    assert b"Lovelace" not in b"".join(collector.bodies)


@pytest.fixture
def collector():
    """Takes OTLP over HTTP."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()

    def spans(trace):
        return {
            (each.value.string_value.removeprefix("irisdex-"), span.name)
            for body in list(server.bodies)
            for group in ExportTraceServiceRequest.FromString(body).resource_spans
            for each in group.resource.attributes
            for scope in group.scope_spans
            for span in scope.spans
            if each.key == "service.name" and span.trace_id == trace
        }

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.spans, server.url = [], spans, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_one_process_server_counts_what_it_decides_and_names_nobody(tmp_path, server):
    assert httpx.get(f"{server.url}/metrics").status_code == 401
    port = free_port()
    with one_process(tmp_path, f"--monitor-port={port}", IRISDEX_ADMIN_KEY=ADMIN_KEY) as process:
        with irisdex.open(process.url, api_key=ADMIN_KEY) as gallery:
            gallery.enroll(NAME, jpeg(0))
            list(gallery.identify_many([jpeg(0, 1), jpeg(0, 2), jpeg(1), blink()]))
        httpx.request("LOVELACE", process.url + f"/{NAME}")
        text = httpx.get(f"http://127.0.0.1:{port}/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(each.name.removeprefix("irisdex_"), *each.labels.values()): each.value for each in samples}
    assert [values["decisions_total", "identify", each] for each in ("match", "no_match", "retake")] == [2, 1, 1]
    assert (
        values["retakes_total", "identify", "no_iris"],
        values["index_samples",],
        values["index_lag_revisions",],
    ) == (1, 1, 0)
    assert "lovelace" not in text.lower()
