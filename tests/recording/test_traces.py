"""The real LangSmith and Langfuse SDKs send to a mock. Their calls must equal the Recorder's of the same run."""

import gzip
import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import langsmith
import pytest
from langchain.agents import create_agent
from langchain_core.tracers import LangChainTracer

import inspector
from inspector.testing import assert_not_sent
from tests.support.builders import cli, cli_json
from tests.support.graphs import Outside, calls_tool
from tests.support.support_agent import track


@pytest.fixture
def collector():
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            bodies.append(gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body)
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", bodies
        server.shutdown()


def run_agent(outside, tracer):
    outside.config["callbacks"] += [tracer] if tracer else []
    model = calls_tool("track", order_id="ORD-48187", ticket="1")
    outside.chat(create_agent(model, [track], system_prompt="Be brief.", name="helper"), ["It is ORD-48187.", "Again."])


def from_langsmith(outside, url, bodies):
    limits = ("size_limit", "scale_up_qsize_trigger", "scale_up_nthreads_limit", "scale_down_nempty_trigger")
    batches = {"use_multipart_endpoint": False, "size_limit_bytes": None, **dict.fromkeys(limits, 1)}
    client = langsmith.Client(api_url=url, api_key="x", info={"batch_ingest_config": batches})
    run_agent(outside, LangChainTracer(client=client))
    client.flush()
    return "\n".join(body.decode() for body in bodies)


def from_langfuse(outside, url, bodies):
    """Its SDK sends spans. Its server turns each into an observation, as `observation` does."""
    langfuse = pytest.importorskip("langfuse")
    from langfuse.langchain import CallbackHandler
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    client = langfuse.Langfuse(public_key=(key := uuid4().hex), secret_key="x", base_url=url)
    run_agent(outside, CallbackHandler(public_key=key))
    client.shutdown()
    batches = [each for body in bodies for each in ExportTraceServiceRequest.FromString(body).resource_spans]
    spans = [span for batch in batches for scope in batch.scope_spans for span in scope.spans]
    return json.dumps({"observations": [observation(span) for span in spans]})


def observation(span):
    fields = {
        each.key.removeprefix("langfuse.observation."): each.value.string_value or each.value.int_value
        for each in span.attributes
    }
    return {
        "id": span.span_id.hex(),
        "traceId": span.trace_id.hex(),
        "type": str(fields.get("type")).upper(),
        "startTime": datetime.fromtimestamp(span.start_time_unix_nano / 1e9, UTC).isoformat(),
        "input": fields.get("input"),
        "output": fields.get("output"),
        "metadata": {key.removeprefix("metadata."): value for key, value in fields.items() if "metadata." in key},
    }


@pytest.fixture(params=[from_langsmith, from_langfuse])
def export(request, outside, collector, tmp_path):
    (path := tmp_path / "export.json").write_text(request.param(outside, *collector))
    return path


def described(thread):
    return [
        (call.agent, call.node, call.step, call.parts, [(m.role, m.text) for m in call.input], len(call.withheld))
        for call in thread.calls
    ]


def test_traced_calls_are_placed_and_counted_like_recorded_ones(outside, export):
    traced = inspector.load_thread(outside.store, "1", calls=export)
    assert len(traced.calls) == 4
    assert described(traced) == described(inspector.load_thread(outside.store, "1", calls=outside.calls))
    assert [need.status for need in traced.needs] == ["sent", "sent"]


def test_an_export_alone_is_a_store(export):
    [row] = cli_json("threads", export)
    assert row["first_message"] == "It is ORD-48187."
    assert inspector.load_thread(export, "1").trace("ORD-48187").status == "sent"
    assert cli_json("doctor", export)["findings"] == []


def test_the_calls_of_another_run_with_the_same_steps_are_not_placed(export, tmp_path):
    (folder := tmp_path / "other").mkdir()
    run_agent(other := Outside(folder), None)
    assert cli_json("doctor", other.store, "--calls", export)["coverage"]["unplaced_calls"] == 4


def test_a_file_with_no_model_call_says_what_to_export(tmp_path):
    (path := tmp_path / "spans.json").write_text('{"resourceSpans": []}')
    assert "OpenTelemetry spans are not read" in cli("threads", path, code=2).stderr


@pytest.mark.parametrize(
    "last",
    [{"inputs": {}}, {"extra": {"invocation_params": {"previous_response_id": "resp_1"}}}],
    ids=["hidden", "chain"],
)
def test_an_input_that_the_trace_does_not_show_whole_passes_no_leak_check(tmp_path, last):
    run = {"run_type": "llm", "trace_id": "t", "inputs": {"messages": [{"role": "user", "content": "Hi"}]}}
    (path := tmp_path / "runs.json").write_text(json.dumps([{**run, "id": "1"}, {**run, "id": "2", **last}]))
    thread = inspector.load_thread(path, "t")
    assert_not_sent(thread, "ORD-48187", call=0)
    with pytest.raises(AssertionError, match="unknown"):
        assert_not_sent(thread, "ORD-48187", call=1)
