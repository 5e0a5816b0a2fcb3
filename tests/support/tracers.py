"""The real LangSmith and Langfuse SDKs, sending to a collector on loopback."""

import gzip
import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import langsmith
from langchain_core.tracers import LangChainTracer


@contextmanager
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

        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

        do_PATCH = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", bodies
        server.shutdown()


def from_langsmith(run):
    """`run` takes a callback. As in a default export, the runs lack the model's own settings."""
    limits = ("size_limit", "scale_up_qsize_trigger", "scale_up_nthreads_limit", "scale_down_nempty_trigger")
    batches = {"use_multipart_endpoint": False, "size_limit_bytes": None, **dict.fromkeys(limits, 1)}
    with collector() as (url, bodies):
        client = langsmith.Client(api_url=url, api_key="x", info={"batch_ingest_config": batches})
        run(LangChainTracer(client=client))
        client.flush()
    runs = [each for body in bodies for listed in json.loads(body).values() for each in listed]
    return "\n".join(json.dumps({**each, "serialized": None}) for each in runs)


def from_langfuse(run):
    """Its SDK sends spans. Its server turns each into an observation, as `observation` does."""
    import langfuse
    from langfuse.langchain import CallbackHandler
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
    from opentelemetry.sdk.trace import TracerProvider

    with collector() as (url, bodies):
        client = langfuse.Langfuse(
            public_key=(key := uuid4().hex), secret_key="x", base_url=url, tracer_provider=TracerProvider()
        )
        run(CallbackHandler(public_key=key))
        client.shutdown()
    batches = [each for body in bodies for each in ExportTraceServiceRequest.FromString(body).resource_spans]
    spans = [span for batch in batches for scope in batch.scope_spans for span in scope.spans]
    return json.dumps({"data": [observation(span) for span in spans], "meta": {}})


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
        "usageDetails": fields.get("usage_details"),
        "modelParameters": fields.get("model.parameters"),
        "metadata": {key.removeprefix("metadata."): value for key, value in fields.items() if "metadata." in key},
    }
