"""A calls file under forks, workers, and someone who moves or deletes it. Each program runs in its own process."""

import subprocess
import sys
from collections import Counter

import pytest

import inspector
from inspector.recording.sources import open_source
from tests.support.graphs import says
from tests.support.servers import ROOT

START = """
import multiprocessing, os, signal, sys, threading, time
import inspector
from tests.support.graphs import says
path = sys.argv[1]
recorder = inspector.Recorder(path)
def ask(thread_id, times=1):
    for number in range(times):
        says("Yes.").invoke(f"Question {number}", {"callbacks": [recorder], "metadata": {"thread_id": thread_id}})
ask("parent")
"""


def run(program, path):
    done = subprocess.run(
        [sys.executable, "-c", START + program, path],
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def calls_in(path, thread_id):
    return len(inspector.load_thread(path, thread_id).calls)


def test_a_fork_while_another_thread_records_does_not_hang(tmp_path):
    program = """
stop = threading.Event()
def busy():
    while not stop.is_set():
        ask("parent")
threading.Thread(target=busy).start()
for _ in range(20):
    if not (child := os.fork()):
        signal.alarm(20)
        ask("child")
        sys.exit()
    status = os.waitpid(child, 0)[1]
    if status:
        os._exit(1)
stop.set()
"""
    run(program, tmp_path / "calls.jsonl")
    assert calls_in(tmp_path / "calls.jsonl", "child") == 20


def test_a_child_goes_on_recording_after_its_parent_has_ended(tmp_path):
    run('if not os.fork():\n    ask("child")\n    time.sleep(2)\n    ask("child", 50)', tmp_path / "calls.jsonl")
    assert calls_in(tmp_path / "calls.jsonl", "child") == 51


def test_no_call_of_two_workers_is_lost_when_the_file_is_rotated(tmp_path):
    program = """
other = multiprocessing.get_context("fork").Process(target=ask, args=("worker", 100))
other.start()
for move in range(10):  # paced by calls and not by the clock, so that a slow machine gets no more moves
    ask("worker", 10)
    if os.path.exists(path):
        os.rename(path, f"{path}.{move}.old")
other.join()
"""
    run(program, tmp_path / "calls.jsonl")
    finished = set()
    for file in [*tmp_path.glob("*.old"), *tmp_path.glob("calls.jsonl")]:
        try:
            finished |= {call.id for call in inspector.load_thread(file, "worker").calls if call.output}
        except inspector.InspectorError as error:  # it was moved before its first record
            assert "has no thread" in str(error) or "holds no" in str(error) or "no checkpoints" in str(error)
    assert len(finished) == 200


@pytest.mark.parametrize("is_kept", [True, False])
def test_each_move_or_deletion_starts_a_new_file_that_is_whole(tmp_path, is_kept):
    path = tmp_path / "calls.jsonl"
    config = {"callbacks": [inspector.Recorder(path)]}
    for number in range(3):
        says("Yes.").invoke("Hello", config)
        assert calls_in(path, "") == 1
        if is_kept:
            assert calls_in(path.rename(tmp_path / f"{number}.sqlite"), "") == 1
        else:
            path.unlink()


def test_every_call_that_returned_survives_when_busy_workers_are_killed(tmp_path):
    program = """
returned, told = os.pipe()
def work(name):
    for number in range(10**6):
        ask(name)
        os.write(told, f"{name}\\n".encode())
def worker(number):
    for thread in range(4):
        threading.Thread(target=work, args=(f"{number}.{thread}",)).start()
workers = [multiprocessing.get_context("fork").Process(target=worker, args=(number,)) for number in range(6)]
for each in workers:
    each.start()
with open(returned) as lines:
    seen = [lines.readline() for _ in range(1500)]
    for each in workers:
        each.kill()
        each.join()
    os.close(told)
    sys.stderr.write("".join([*seen, lines.read()]))
"""
    returned = Counter(run(program, tmp_path / "calls.jsonl").split())
    assert returned.total() >= 1500
    for thread_id, count in returned.items():
        saved = [call for call in inspector.load_thread(tmp_path / "calls.jsonl", thread_id).calls if call.output]
        assert len(saved) >= count


def test_prune_loses_no_other_call_of_an_app_that_goes_on_recording(tmp_path):
    program = """
from inspector.recording.prune import CallsToDelete, prune
workers = [multiprocessing.get_context("fork").Process(target=ask, args=(name, 300)) for name in ("stays", "goes")]
for each in workers:
    each.start()
while any(each.is_alive() for each in workers):
    prune(path, CallsToDelete(["goes"]))
"""
    run(program, tmp_path / "calls.jsonl")
    source = open_source(str(tmp_path / "calls.jsonl"))
    assert sum(bool(call.output) for call in source.history("stays").calls) == 300
    assert not source.history("stays").damage
    assert len(source.history("goes").calls) < 300
