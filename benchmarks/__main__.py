"""python -m benchmarks [NAME ...]. Needs the test extra, Chromium and about 4 GB of disk."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import classroom, processes, recording, screens, stores
from benchmarks.common import options
from tests.support.vocabulary import use_vocabulary

ALL = {
    "click": screens.click,
    "start": screens.start,
    "long-screen": screens.long_screen,
    "store-screen": screens.store_screen,
    "from-graph": processes.from_graph,
    "export": processes.export,
    "all-threads": processes.all_threads,
    "timeline": processes.timeline,
    "recorder": processes.recorder,
    "under-load": recording.under_load,
    "long-turn": recording.long_turn,
    "one-of-many": recording.one_of_many,
    "records": processes.records,
    "threads": stores.threads,
    "compare": processes.compare,
    "recall": processes.recall,
    "doctor": stores.doctor,
    "coding": stores.coding,
    "classroom": classroom.classroom,
    "paced-classroom": classroom.paced_classroom,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(ALL)}")
parser.add_argument("--data", type=Path, help="keep the generated stores here, for the next run")
parser.add_argument("--baseline", type=Path, help="a checkout of another version, for `classroom` and `doctor`")
parser.add_argument("--tiny", action="store_true", help="only check that they run; the figures mean nothing")
arguments = parser.parse_args()
options.is_tiny, options.baseline = arguments.tiny, arguments.baseline
with tempfile.TemporaryDirectory() as scratch:
    use_vocabulary(scratch)
    folder = arguments.data or Path(scratch)
    folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or ALL:
        ALL[name](folder)
