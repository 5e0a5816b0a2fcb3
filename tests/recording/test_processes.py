"""A calls file under forks, workers, and someone who moves or deletes it. Each program runs in its own process."""

import subprocess
import sys

import pytest

import inspector
from inspector.database.sqlite import open_calls
from tests.support.graphs import says
from tests.support.servers import ROOT

START = """
import multiprocessing, os, signal, sqlite3, sys, threading, time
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
    run(program, tmp_path / "calls.sqlite")
    assert calls_in(tmp_path / "calls.sqlite", "child") == 20


def test_a_child_goes_on_recording_after_its_parent_has_ended(tmp_path):
    run('if not os.fork():\n    ask("child")\n    time.sleep(2)\n    ask("child", 50)', tmp_path / "calls.sqlite")
    assert calls_in(tmp_path / "calls.sqlite", "child") == 51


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
    run(program, tmp_path / "calls.sqlite")
    finished = set()
    for file in [*tmp_path.glob("*.old"), *tmp_path.glob("calls.sqlite")]:
        try:
            finished |= {call.id for call in inspector.load_thread(file, "worker").calls if call.output}
        except inspector.InspectorError as error:  # it was moved before its first record
            assert "has no thread" in str(error) or "holds no" in str(error) or "no checkpoints" in str(error)
    assert len(finished) == 200


def test_no_new_file_is_made_while_a_worker_still_has_the_moved_one_open(tmp_path):
    path = tmp_path / "calls.sqlite"
    config = {"callbacks": [inspector.Recorder(path)]}
    says("Yes.").invoke("Before the move", config)
    with open_calls(path):
        moved = path.rename(tmp_path / "moved.sqlite")
        says("Yes.").invoke("During the other worker's write", config)
        assert not path.exists()
    says("Yes.").invoke("After it", config)
    assert (calls_in(moved, ""), calls_in(path, "")) == (1, 2)


def test_a_worker_waits_for_a_locked_file_before_it_ends(tmp_path):
    program = """
context = multiprocessing.get_context("fork")
locked = context.Event()
worker = context.Process(target=lambda: (locked.wait(), ask("worker", 3)))
worker.start()
other = sqlite3.connect(path)
other.execute("BEGIN EXCLUSIVE")
locked.set()
time.sleep(2)
other.rollback()
worker.join()
"""
    assert "is locked" in run(program, tmp_path / "calls.sqlite")
    assert calls_in(tmp_path / "calls.sqlite", "worker") == 3


@pytest.mark.parametrize("is_kept", [True, False])
def test_each_move_or_deletion_is_logged_and_later_calls_go_to_a_new_file(tmp_path, caplog, is_kept):
    path = tmp_path / "calls.sqlite"
    config = {"callbacks": [inspector.Recorder(path)]}
    for number in range(3):
        says("Yes.").invoke("Hello", config)
        assert calls_in(path, "") == 1
        if is_kept:
            assert calls_in(path.rename(tmp_path / f"{number}.sqlite"), "") == 1
        else:
            path.unlink()
    assert caplog.text.count("was moved or deleted") == 2
