"""Mutates real rows and conversation files under a time and a memory cap. Anything but InspectorError is a fault."""

import json
import random
import resource
import signal
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import ormsgpack

from inspector.core.cost.prices import TokenCounter
from inspector.core.doctor import diagnose
from inspector.core.errors import InspectorError
from inspector.models.conversion import to_langchain
from inspector.render.html import Paging
from inspector.render.panels import lifelines_html
from inspector.render.thread_json import thread_json
from inspector.render.viewer.page import viewer_html
from inspector.render.viewer.subject import Subject
from inspector.scenarios.catalog import builtin
from inspector.scenarios.scenario_file import read_scenario, scenario_file
from inspector.stores.tables import Counts
from inspector.stores.thread_reader import ThreadReader
from inspector.teaching.sample import write_sample
from tests.support.builders import open_store

SECONDS_A_CASE = 20
MEMORY = 3 << 30
COUNTER = TokenCounter("estimate", lambda message: len(message.text), 0)
DEEP = json.loads("[" * 200 + "]" * 200)
ODD = [
    None,
    True,
    -1,
    2**60,
    1.5,
    "",
    "remove",
    "messages",
    "\x00",
    [],
    {},
    [[]],
    ["user"],
    ["user", 3],
    {"type": []},
    DEEP,
]
TEXTS = [b'role,content\nuser,"Hi, there"\nai,Hello', b"System: Rules\nUser: Hi\n[10:00] **AI:** Hello"]


def mutate_bytes(chance, data):
    data = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(data) + 1)
        patch = chance.choice(
            [b"", chance.randbytes(1), b"\xdd\xff\xff\xff\xff", b"\x91" * 3000, b'"', data[:at][-20:] * 9]
        )
        data[at : at + chance.choice([0, 1, 1, 30])] = patch
    return bytes(data)


def mutate_value(chance, value):
    """Valid encodings with a part of the wrong shape reach deeper than random bytes do."""
    if isinstance(value, tuple):
        return (value[0], mutate_value(chance, value[1]))
    if isinstance(value, dict | list) and value and chance.random() < 0.85:
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = mutate_value(chance, value[key])
        return value
    return chance.choice(ODD)


def unpack(data):
    return ormsgpack.unpackb(data, ext_hook=lambda code, inner: (code, unpack(inner)))


def pack(value):
    return ormsgpack.packb(
        value, default=lambda ext: ormsgpack.Ext(ext[0], pack(ext[1])), option=ormsgpack.OPT_PASSTHROUGH_TUPLE
    )


def mutate(chance, tag, data):
    if chance.random() < 0.3 or tag not in ("msgpack", "json"):
        return mutate_bytes(chance, data)
    if tag == "msgpack":
        return pack(mutate_value(chance, unpack(data)))
    return json.dumps(mutate_value(chance, json.loads(data))).encode()


class MutatedStore:
    label = "fuzz"

    def __init__(self, chance, rows, writes):
        self._rows, self._writes = list(rows), list(writes)
        for _ in range(3):
            i, j = chance.randrange(len(rows)), chance.randrange(len(writes))
            self._rows[i] = chance.choice(
                [
                    replace(rows[i], checkpoint=("msgpack", mutate(chance, *rows[i].checkpoint))),
                    replace(rows[i], metadata=mutate(chance, "json", rows[i].metadata)),
                    replace(rows[i], parent_id=chance.choice(rows).id, namespace=chance.choice(["", "sub:1"])),
                ]
            )
            self._writes[j] = replace(writes[j], value=(writes[j].value[0], mutate(chance, *writes[j].value)))

    def counts(self, thread_id):
        return Counts(len(self._rows), len(self._writes), self._rows[-1].id)

    def rows(self, thread_id, after="", only=""):
        return [row for row in self._rows if only in ("", row.id)]

    def writes(self, thread_id, since=""):
        return self._writes


def read_rows(chance, threads):
    reader = ThreadReader(MutatedStore(chance, *chance.choice(threads)), "t")
    history = reader.read()
    step = chance.choice(history.checkpoints)
    json.dumps([thread_json(history, history.latest, COUNTER), reader.raw(step.id), reader.bytes_by_channel()])
    viewer_html(Subject(history, COUNTER), step.id)
    lifelines_html(history, step, Paging())
    diagnose(history, len)


def read_file(chance, files):
    tag, data = chance.choice(files)
    for message in read_scenario(mutate(chance, tag, data), "fuzz").messages:
        to_langchain(message)


def main(seed, rounds):
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(str(write_sample(Path(folder))[0]))
        threads = [
            (list(store.tables.rows(t.thread_id)), list(store.tables.writes(t.thread_id))) for t in store.threads()
        ]
    files = [("json", scenario_file(builtin()[name]).encode()) for name in ("refund", "picnic")] + [
        ("text", t) for t in TEXTS
    ]
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    outcomes = Counter()
    for number in range(rounds):
        for read, samples in ((read_rows, threads), (read_file, files)):
            signal.alarm(SECONDS_A_CASE)
            try:
                read(random.Random(f"{seed} {number}"), samples)
                outcomes["read"] += 1
            except InspectorError:
                outcomes["refused"] += 1
            except Exception as error:
                error.add_note(f"seed {seed}, round {number}")
                raise
    print(f"{rounds} rounds: {dict(outcomes)}")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
