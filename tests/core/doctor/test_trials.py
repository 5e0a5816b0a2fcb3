import pytest

from inspector.core.doctor.trials import trial_of
from inspector.core.setup.settings import LARGEST_NUMBER
from inspector.models import tokens
from tests.support.builders import human, row, thread

MESSAGES = tuple(human(f"Message {number}.") for number in range(8))
HISTORY = thread(row(0, *MESSAGES), row(1, human("A summary."), *MESSAGES[-3:]))


def tried(code):
    return trial_of(code, HISTORY, HISTORY.latest, tokens.count)


@pytest.mark.parametrize("code", ["summarizer-skipped-messages", "summary-is-error"])
def test_a_trial_summarizes_as_the_thread_did_but_reads_everything(code):
    settings = tried(code)
    assert settings["trigger"] == 8
    assert settings["keep"] == 3
    assert settings["trim_tokens_to_summarize"] == LARGEST_NUMBER


def test_the_trial_for_a_summary_loop_starts_later():
    assert tried("summary-loop")["trigger_tokens"] > tokens.count(MESSAGES)
