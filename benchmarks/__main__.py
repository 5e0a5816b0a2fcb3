"""python -m benchmarks [NAME ...]. Needs the test extra, Chromium and about 4 GB of disk."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import classroom, processes, screens
from tests.support.vocabulary import use_vocabulary

ALL = {
    "click": screens.click,
    "start": screens.start,
    "long-screen": screens.long_screen,
    "timeline": processes.timeline,
    "recorder": processes.recorder,
    "records": processes.records,
    "threads": processes.threads,
    "compare": processes.compare,
    "recall": processes.recall,
    "doctor": processes.doctor,
    "classroom": classroom.classroom,
    "paced-classroom": classroom.paced_classroom,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(ALL)}")
parser.add_argument("--data", type=Path, help="keep the generated stores here, for the next run")
parser.add_argument("--baseline", type=Path, help="a checkout of another version, for `classroom` to compare with")
arguments = parser.parse_args()
ALL["classroom"] = partial(classroom.classroom, baseline=arguments.baseline)
with tempfile.TemporaryDirectory() as scratch:
    use_vocabulary(scratch)
    folder = arguments.data or Path(scratch)
    folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or ALL:
        ALL[name](folder)
