"""Which calls and steps wrote a conversation's summary. A node's name is not evidence."""

from inspector.core.thread.history import History
from inspector.core.thread.prompt import OFFLINE_ID, REQUEST_ID, STAND_IN
from inspector.core.thread.records import Call, Checkpoint
from inspector.core.verdicts.pasting import comparable_text
from inspector.core.words import sentences

_SHORTEST_PIECE = 20  # characters; a shorter reply, such as a router's, can be in a summary by chance
_LANGCHAIN_SUMMARIZER = "SummarizationMiddleware."  # LangChain names this node after its own class


def is_summarizer(history: History, call: Call) -> bool:
    """Whether a call came from our summarizer or LangChain's, or its reply became the summary."""
    if call.node.startswith(_LANGCHAIN_SUMMARIZER) or (call.input and call.input[-1].id == REQUEST_ID):
        return True
    history = history.around(call)
    result = history.result_of(call)
    if not (result and result.summary and call.output) or history.is_answer(call):
        return False
    reply, summary = comparable_text(call.output.shown), comparable_text(result.summary.text)
    if reply == summary:
        return True
    read = history.read_by(call)
    is_new = not read or read.summary != result.summary
    return is_new and (summary in reply or (len(reply) >= _SHORTEST_PIECE and reply in summary))


def summary_versions(history: History, checkpoint: Checkpoint) -> list[Checkpoint]:
    """The steps up to a checkpoint that wrote, changed or cleared the summary."""
    versions: list[Checkpoint] = []
    for row in steps_to_summary(history, checkpoint):
        if not row.problem and row.summary != (versions[-1].summary if versions else None):
            versions.append(row)
    return versions


def steps_to_summary(history: History, state: Checkpoint) -> tuple[Checkpoint, ...]:
    """The steps up to the state that a call read, and the next one too if the call's own node wrote its summary."""
    steps = history.ancestry(state)
    if steps[-1].summary == state.summary:
        return steps
    return steps + tuple(row for row in history.children(state) if row.summary == state.summary)[:1]


def only_quotes(history: History, state: Checkpoint) -> bool:
    """Whether the summary of a state is made of copied sentences: the stand-in wrote it, and any edit only cut it."""
    before: set[str] = set()
    for row in summary_versions(history, state):
        written = set(sentences(row.summary.text if row.summary else ""))
        writers = [call for call in history.calls_at(row) if call.output and is_summarizer(history, call)]
        is_by_stand_in = bool(writers) and all(call.model == STAND_IN or is_offline(call) for call in writers)
        if not (is_by_stand_in or written <= before):
            return False
        before = written
    return True


def is_offline(call: Call) -> bool:
    """Whether a replay wrote this summary in place of the user's model."""
    return call.output is not None and call.output.id.startswith(OFFLINE_ID)
