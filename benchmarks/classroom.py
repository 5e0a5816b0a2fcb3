"""A class at once: visitors take turns against real servers in shared mode, on loopback.

Each visitor speaks Streamlit's own WebSocket protocol, with its own cookie. Forty browsers would measure Chromium.
"""

import asyncio
import secrets
import tempfile
import time
from contextlib import ExitStack
from hashlib import sha256
from itertools import cycle
from pathlib import Path
from random import Random
from statistics import quantiles

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

from benchmarks.common import options, report, sized
from inspector.core.thread.turns import user_turns
from inspector.threads.backend import Backend
from inspector.threads.workspace import Workspace
from inspector.ui.shared.visitor import COOKIE
from tests.support.servers import ROOT, App, postgres_programs, postgres_server

PAUSE_SECONDS = (15, 45)  # to read a reply and type the next message
_SECONDS_IN_ALL = 900


class Visitor:
    def __init__(self, number, turns, pauses):
        self._pauses = [Random(number * turns + turn).uniform(*PAUSE_SECONDS) * pauses for turn in range(turns)]
        self.token = secrets.token_urlsafe(32)
        self.texts = [f"Visitor {number} says thing {turn}." for turn in range(turns)]
        self.seconds, self.errors = [], []
        self._query = self._chat = self._fragment = self._polling = ""

    async def attend(self, port, everyone_is_in):
        headers = {"Cookie": f"{COOKIE}={self.token}"}
        address = f"ws://127.0.0.1:{port}/_stcore/stream"
        async with connect(
            address, additional_headers=headers, max_size=None, ping_interval=None, open_timeout=120, proxy=None
        ) as self._socket:
            await self._rerun()
            await self._until_shown("What is my guest")
            await everyone_is_in.wait()
            for text, pause in zip(self.texts, self._pauses, strict=True):
                await asyncio.sleep(pause)
                started = time.perf_counter()
                await self._rerun(self._fragment, text)
                await self._until_shown(text)
                self.seconds.append(time.perf_counter() - started)

    async def _rerun(self, fragment="", text=None):
        message = BackMsg()
        state = message.rerun_script
        state.query_string, state.fragment_id, state.is_auto_rerun = self._query, fragment, bool(fragment and not text)
        if text:
            state.widget_states.widgets.add(id=self._chat).chat_input_value.data = text
        await self._socket.send(message.SerializeToString())

    async def _until_shown(self, text):
        """Until a run ends that drew the text in the panels and offered the chat box again."""
        shown = ready = False
        while True:
            message = ForwardMsg.FromString(await self._socket.recv())
            element = message.delta.new_element
            match message.WhichOneof("type"):
                case "navigation":  # the whole page is being drawn again
                    shown, ready, self._polling = False, False, ""
                case "page_info_changed":
                    self._query = message.page_info_changed.query_string
                case "auto_rerun":
                    self._polling, interval = message.auto_rerun.fragment_id, message.auto_rerun.interval
                case "delta" if element.HasField("chat_input") and not element.chat_input.disabled:
                    ready, self._chat, self._fragment = True, element.chat_input.id, message.delta.fragment_id
                case "delta":
                    shown = shown or text.encode() in element.bidi_component.SerializeToString()
                    if element.HasField("exception") or 'role="alert"' in element.html.body:
                        self.errors.append(str(element))
                case "script_finished" if message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                    if shown and ready and not self._polling:
                        return
                    if self._polling:  # as the browser does while a job runs
                        await asyncio.sleep(interval)
                        await self._rerun(self._polling)

    def stored_right(self, backend):
        threads = Workspace(backend, sha256(self.token.encode()).hexdigest()).threads()
        history = backend.history(threads[0].id)
        asked = [turn[-1].text for turn in user_turns(history, history.latest)][2:]
        return (
            len(threads) == 1 and asked == self.texts and not history.latest.next and not any(history.branch.values())
        )


async def _hold_class(ports, visitors):
    everyone_is_in = asyncio.Barrier(len(visitors))
    attending = (visitor.attend(port, everyone_is_in) for visitor, port in zip(visitors, cycle(ports)))
    await asyncio.wait_for(asyncio.gather(*attending), _SECONDS_IN_ALL)


def measure_class(name, location, size, turns, *, pauses=False, processes=1, checkout=ROOT):
    visitors = [Visitor(number, sized(turns, 2), pauses and not options.is_tiny) for number in range(sized(size, 2))]
    with ExitStack() as stack:
        apps = [stack.enter_context(App(location, checkout=checkout, INSPECTOR_SHARED="1")) for _ in range(processes)]
        asyncio.run(_hold_class([app.port for app in apps], visitors))
        faults = sum(app.log.count("Traceback") for app in apps) + sum(len(visitor.errors) for visitor in visitors)
    backend = Backend(location)
    faults += sum(not visitor.stored_right(backend) for visitor in visitors)
    seconds = [taken for visitor in visitors for taken in visitor.seconds]
    cuts = quantiles(seconds, n=20)
    times = f"{len(seconds)} turns, p50 {cuts[9]:.1f} s, p95 {cuts[18]:.1f} s"
    report(f"class of {size} {name}, errors and wrong threads", times, faults)
    return cuts[18]


def _on_sqlite(name, size, turns, **more):
    with tempfile.TemporaryDirectory() as scratch:
        return measure_class(name, str(Path(scratch, "class.sqlite")), size, turns, **more)


def _on_postgres(name, size, turns, **more):
    if not postgres_programs():
        print(f"skip class of {size} {name}: Postgres is not installed")
        return
    with postgres_server() as server:
        measure_class(name, f"{server}/postgres", size, turns, **more)


def classroom(folder):
    ours = _on_sqlite("on SQLite", 40, 10)
    if options.baseline:
        theirs = _on_sqlite("on the baseline", 40, 10, checkout=options.baseline)
        report("class of 40, p95 against the baseline", f"{ours:.1f} s against {theirs:.1f} s", ours / theirs)
    _on_postgres("on Postgres", 40, 10)


def paced_classroom(folder):
    for size in (40, 200):
        _on_sqlite("with pauses, one process on SQLite", size, 5, pauses=True)
    _on_postgres("with pauses, two processes on Postgres", 200, 5, pauses=True, processes=2)
