"""Servers on loopback that tests and benchmarks start: a scripted model, Postgres and the app."""

import json
import os
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile
from pathlib import Path
from urllib.parse import urlsplit

import psutil

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class ModelServer(ThreadingHTTPServer):
    """Speaks the APIs of OpenAI, Anthropic and Gemini. `script` lists what to do for the next requests."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _ModelHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.bodies, self.keys, self.headers, self.script = [], [], [], []
        self.prompt_tokens = 100
        self.writer = None  # gives the reply to a request's body: a text, or a tool's name and arguments
        self.release = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.release.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""


class _ModelHandler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server, key = self.server, self.headers.get("Authorization", "")
        server.bodies.append(body)
        server.keys.append(key)
        server.headers.append(dict(self.headers))
        act = server.script.pop(0) if server.script else "answer"
        if refusal := _refusal(body, self.path):
            self._send(400, json.dumps({"error": {"message": refusal}}))
        elif self.path.endswith("/responses"):
            self._response(body, act)
        elif "generateContent" in self.path:
            reply = {"content": {"role": "model", "parts": [{"text": "A candidate."}]}, "finishReason": "STOP"}
            self._send(200, json.dumps({"candidates": [reply]}))
        elif self.path.endswith("/interactions"):
            step = {"type": "model_output", "content": [{"type": "text", "text": "An interaction."}]}
            self._send(200, json.dumps({"id": f"int_{len(server.bodies)}", "status": "completed", "steps": [step]}))
        elif self.path.endswith("/messages"):
            self._message(body, act)
        elif isinstance(act, tuple) and act[0] == 200 and body.get("stream"):
            self._send(200, "", "text/event-stream")
            self._event(act[1])
        elif isinstance(act, tuple):  # a status and a body
            self._send(act[0], json.dumps(act[1]))
        elif act == "hang":
            server.release.wait(60)
        elif act == "keep alive":
            self._send(200, "", "text/event-stream" if body.get("stream") else "application/json")
            while not server.release.wait(0.05):
                self.wfile.write(b": processing\n\n" if body.get("stream") else b" ")
        elif act == "nonsense":
            self._send(200, "<html>Welcome</html>", "text/html")
        elif act == "no choices":
            self._send(200, '{"choices": []}')
        elif isinstance(act, int):
            said = "maximum context length is 8 tokens" if act == 400 else f"refused {key}"
            self._send(act, json.dumps({"error": {"message": said}}))
        elif server.writer:
            server.prompt_tokens = 0
            written = server.writer(body)
            if isinstance(written, str):
                self._reply(body, act, [written])
            else:
                self._tool_call(body, *written)
        else:
            self._reply(body, act, [" "] if act == "blank" else ["Reply ", f"number {len(server.bodies)}."])

    def _send(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def _reply(self, body, act, words):
        finish = {"cut": "length", "cut twice": "length", "error": "error", "filtered": "content_filter"}.get(
            act, "stop"
        )
        usage = {"prompt_tokens": self.server.prompt_tokens, "completion_tokens": 5, "total_tokens": 105}
        if not body.get("stream"):
            choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": "".join(words)}}
            self._send(200, json.dumps({"id": "x", "choices": [choice], "usage": usage}))
            return
        self._send(200, "", "text/event-stream")
        for word in words:
            self._event({"choices": [{"index": 0, "delta": {"role": "assistant", "content": word}}]})
            if act == "drop":
                return
            if act == "slow":
                self.server.release.wait(60)
        for _ in range(2 if act == "cut twice" else 1):  # OpenRouter repeats the last chunk
            self._event({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
        self._event({"choices": [], "usage": usage})
        self.wfile.write(b"data: [DONE]\n\n")

    def _tool_call(self, body, name, arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": f"call_{len(self.server.bodies)}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        choice = {"index": 0, "finish_reason": "tool_calls"}
        if body.get("stream"):
            self._send(200, "", "text/event-stream")
            self._event({"choices": [choice | {"delta": message}]})
        else:
            self._send(200, json.dumps({"id": "x", "choices": [choice | {"message": message}]}))

    def _response(self, body, act):
        """OpenAI's Responses API."""
        status = "incomplete" if act == "cut" else "completed"
        text = {"type": "output_text", "text": "A response.", "annotations": []}
        item = {"type": "message", "id": "m", "role": "assistant", "status": status, "content": [text]}
        response = {
            "id": f"resp_{len(self.server.bodies)}",
            "object": "response",
            "created_at": 1,
            "model": body["model"],
        }
        response |= {
            "status": status,
            "output": [item],
            "tools": [],
            "tool_choice": "auto",
            "parallel_tool_calls": True,
        }
        if not body.get("stream"):
            self._send(200, json.dumps(response))
            return
        self._send(200, "", "text/event-stream")
        place = {"item_id": "m", "output_index": 0, "content_index": 0}
        self._event({"type": "response.output_text.delta", "delta": text["text"], **place})
        self._event({"type": f"response.{status}", "response": response})

    def _message(self, body, act):
        """Anthropic's Messages API. A dict in the script replaces fields of the reply."""
        reply = {"id": f"msg_{len(self.server.bodies)}", "type": "message", "role": "assistant", "model": body["model"]}
        reply |= {"content": [{"type": "text", "text": "A message."}], "stop_reason": "end_turn"}
        reply["usage"] = {"input_tokens": self.server.prompt_tokens, "output_tokens": 5}
        self._send(200, json.dumps(reply | (act if isinstance(act, dict) else {})))

    def _event(self, data):
        self.wfile.write(f"data: {json.dumps({'id': 'x', **data})}\n\n".encode())
        self.wfile.flush()


def _refusal(body, path):
    """What OpenAI documents for its gpt-6 models."""
    if "gpt-6" not in body.get("model", ""):
        return ""
    effort = body.get("reasoning_effort", "medium")
    if effort == "none" and "astra" in body["model"]:
        return "Unsupported value: reasoning_effort does not support 'none' with this model."
    if "temperature" in body and effort != "none":
        return "Unsupported parameter: temperature."
    if body.get("tools") and effort != "none" and not path.endswith("/responses"):
        return "Function tools with reasoning_effort are not supported in /v1/chat/completions."
    return ""


def postgres_programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).parent if found else None


@contextmanager
def postgres_server():
    """A new cluster with password login. Gives a URL without a database name."""
    programs, port = postgres_programs(), free_port()
    user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text("pg-test-password")
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run(
                [programs / program, "-D", "data", *arguments], user=user, cwd=folder, check=True, capture_output=True
            )

        run("initdb", "-U", "tester", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync")
        options = f"-p {port} -h 127.0.0.1 -k {folder} -c fsync=off -c max_connections=300"
        run("pg_ctl", "-o", options, "-l", "log", "-w", "start")
        try:
            yield f"postgresql://tester:pg-test-password@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def pgbouncer_program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


@contextmanager
def pgbouncer(url):
    """PgBouncer in transaction mode before a database, with one server connection that every client shares."""
    given, port = urlsplit(url), free_port()
    user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text(f'"{given.username}" "{given.password}"')
        Path(folder, "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={given.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 1\nquery_wait_timeout = 30\n"
        )
        with subprocess.Popen([pgbouncer_program(), "ini"], cwd=folder, user=user, stderr=subprocess.PIPE) as process:
            next(line for line in process.stderr if b"process up" in line)
            threading.Thread(target=process.stderr.read, daemon=True).start()
            try:
                yield url.replace(f":{given.port}/", f":{port}/")
            finally:
                process.kill()


@contextmanager
def forwarding_proxy(port, add=b"", drop=()):
    """A proxy before the app that adds a request header and drops others. It passes WebSockets on."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            first, *lines = takewhile(bytes.strip, self.rfile)
            lines = [line for line in lines if line.split(b":")[0].lower() not in drop]
            if not any(line.lower().startswith(b"upgrade") for line in lines):  # one request for each connection
                lines = [line for line in lines if not line.lower().startswith(b"connection")]
                lines.append(b"Connection: close\r\n")
            with socket.create_connection(("127.0.0.1", port)) as app:
                app.sendall(b"".join([first, *lines, add + b"\r\n" if add else b"", b"\r\n"]))
                threading.Thread(target=_pump, args=(self.rfile.read1, app), daemon=True).start()
                _pump(app.recv, self.connection)
                self.connection.shutdown(socket.SHUT_RDWR)

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = True
        request_queue_size = 64

        def handle_error(self, request, client_address):
            """Browsers hang up at any time."""

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def _pump(read, target):
    with suppress(OSError, ValueError):
        while data := read(65536):
            target.sendall(data)


@contextmanager
def langgraph_dev(folder):
    """A real Agent Server on the project in `served/`. It takes the key `right-key`."""
    shutil.copytree(Path(__file__).with_name("served"), folder, dirs_exist_ok=True)
    with _dev_server(folder, Path(sys.executable).with_name("langgraph"), "dev", "--no-reload") as url:
        yield url


@contextmanager
def javascript_dev(folder, packages):
    """The JavaScript Agent Server, from a folder that has `@langchain/langgraph-cli`."""
    shutil.copytree(Path(__file__).with_name("served_js"), folder, dirs_exist_ok=True)
    (folder / "node_modules").symlink_to(packages)
    with _dev_server(folder, Path(packages, ".bin", "langgraphjs"), "dev", "--host", "127.0.0.1") as url:
        yield url


@contextmanager
def _dev_server(folder, *program):
    port = free_port()
    quiet = {"LANGSMITH_TRACING": "false", "LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}
    environment = {**os.environ, **quiet, "CALLS_FILE": str(folder / "calls.jsonl")}
    command = [*program, "--no-browser", "--port", str(port)]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            while process.poll() is None:
                with suppress(OSError):
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/ok", timeout=1).close()
                    break
                time.sleep(0.2)
            assert process.poll() is None, (folder / "log").read_text()
            yield f"http://127.0.0.1:{port}"
        finally:
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
            process.kill()


class App:
    """The app in a process of its own. Without arguments it is started as the README starts it."""

    def __init__(self, database, *arguments, script="streamlit_app.py", checkout=ROOT, **environment):
        self._checkout = checkout
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = self._module_and_flags(arguments, script)
        self._environment = {**os.environ, "INSPECTOR_DB": str(database), "STREAMLIT_SERVER_HEADLESS": "true"}
        self._environment |= environment
        self._log_start = 0
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it outlives restarts
        self.start()

    def _module_and_flags(self, arguments, script):
        if arguments:
            return ["inspector", "serve", *map(str, arguments), "--port", str(self.port)]
        return ["streamlit", "run", str(script), "--server.port", str(self.port)]

    def start(self):
        command = [sys.executable, "-m", *self._command]
        self.process = subprocess.Popen(
            command,
            cwd=self._checkout,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
        )
        for _ in range(3000):
            try:
                urllib.request.urlopen(f"{self.url}/_stcore/health", timeout=1).close()
                return
            except OSError:
                assert self.process.poll() is None, self.log
                time.sleep(0.02)
        raise TimeoutError(self.log)

    def stop(self):
        self.process.kill()
        self.process.communicate()

    @property
    def log(self):
        self._log.seek(self._log_start)
        return self._log.read().decode()

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.stop()


class ReusableApp(App):
    """One process that serves a new database for each test."""

    def _module_and_flags(self, arguments, script):
        return ["tests.support.reusable_app", str(self.port)]

    def reset(self, database, store="", calls="", **environment):
        self._log_start = self._log.seek(0, os.SEEK_END)
        with tempfile.TemporaryDirectory() as folder:
            done = Path(folder, "done")
            order = {"store": str(store), "calls": str(calls), "done": str(done)}
            order["environment"] = {"INSPECTOR_DB": str(database), **environment}
            self.process.stdin.write(f"{json.dumps(order)}\n".encode())
            self.process.stdin.flush()
            while not done.exists():
                assert self.process.poll() is None, self.log
                time.sleep(0.01)
        return self


def chromium_path():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def launch_chromium(playwright):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    # One more name for this machine, to stand for a foreign site's.
    return playwright.chromium.launch(
        executable_path=chromium_path(), args=[*quiet, "--host-resolver-rules=MAP foreign.test 127.0.0.1"]
    )
