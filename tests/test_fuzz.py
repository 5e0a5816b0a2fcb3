"""Runs the fuzzer briefly, with a fixed seed. For a longer run: python -m tests.support.fuzz SEED ROUNDS"""

import subprocess
import sys

import pytest

from tests.support.servers import ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_mutated_rows_and_files_end_in_a_result_or_a_message():
    done = subprocess.run(
        [sys.executable, "-m", "tests.support.fuzz", "1", "1500"], cwd=ROOT, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "1500 rounds" in done.stdout
