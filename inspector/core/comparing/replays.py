"""A conversation that has already happened, in the form that a replay plays, and what a replay gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from inspector.core.cost.prices import TokenCounter, Work, break_even
from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings
from inspector.core.thread.history import History
from inspector.core.thread.prompt import SUMMARY_ID
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.verdicts.facts import Fact, conversation, earlier_than, pin
from inspector.core.verdicts.stored_vs_sent import compare_call
from inspector.core.verdicts.tracing import Trace, trace

REPLAY_CAVEAT = (
    "A replay keeps the recorded replies and tool results. It shows tokens and which facts were sent, "
    "not whether the agent would still succeed."
)


@dataclass(frozen=True, slots=True)
class Frame:
    """What a recorded call had besides the conversation."""

    system: tuple[Message, ...]
    extras: tuple[Message, ...]  # such as retrieved passages
    tools: str


@dataclass(frozen=True)
class Recording:
    """Each AI message stands for one model call, unless it was given as input."""

    scenario: Scenario
    given: frozenset[int] = frozenset()  # places of messages that came in as input
    frames: Mapping[int, Frame] = field(default_factory=dict)  # by the place of the call's reply
    numbers: Mapping[int, int] = field(default_factory=dict)  # a stored thread's #numbers, and each one's place


@dataclass(frozen=True, slots=True)
class Exchange:
    """The places of what came in, and of the replies and tool results that followed."""

    given: range
    replies: range


@dataclass(frozen=True, slots=True)
class Curve:
    """One strategy's replay. The running totals are after each turn."""

    name: str
    label: str
    settings: Settings
    tokens: tuple[int, ...]  # input of answers and summarizer calls, and the summaries written
    cached_tokens: tuple[int, ...]
    stored_bytes: tuple[int, ...]
    work: Work
    summarizing: Work
    last: History  # the steps that summarized or removed, and the state that the last answer read, with their calls

    @property
    def answer(self) -> Call:
        return self.last.calls[-1]

    def traces(self, recording: Recording, wanted: Sequence[str | int], count: TokenCounter) -> list[Trace]:
        """To the last answer."""
        earlier = earlier_than(self.last, self.answer)
        facts = [
            pin(each, earlier) if isinstance(each, str) else _numbered(recording, each, earlier) for each in wanted
        ]
        return [trace(self.last, self.answer, fact, count) for fact in facts]


def replay_id(place: int) -> str:
    """The id of a recording's message. It is as long as those that LangGraph gives, since a replay counts bytes."""
    return f"{place:036}"


def _numbered(recording: Recording, number: int, earlier: Sequence[Message]) -> Fact:
    wanted = replay_id(recording.numbers.get(number, number - 1))
    message = next((message for message in earlier if message.id == wanted), None)
    return Fact(message.shown if message else f"#{number}", message)


def exchanges(recording: Recording) -> list[Exchange]:
    """Results that no reply follows are a part of the next exchange's input."""
    messages, found, start = recording.scenario.messages, [], 0

    def is_reply(place: int) -> bool:
        return place < len(messages) and messages[place].role == "ai" and place not in recording.given

    for first in filter(is_reply, range(len(messages))):
        if first < start:
            continue
        last = first
        while messages[last].tool_calls:
            following = next((i for i in range(last + 1, len(messages)) if messages[i].role != "tool"), len(messages))
            if not is_reply(following):
                break
            last = following
        found.append(Exchange(range(start, first), range(first, last + 1)))
        start = last + 1
    return found


def from_thread(history: History, checkpoint: Checkpoint) -> Recording:
    """A branch's whole conversation, removed messages included, with each call's own prompt and tool schemas."""
    tip = history.tip(history.top(checkpoint))
    messages = conversation(history, tip)
    stored_prompt = tuple(takewhile(lambda message: message.role == "system", messages))
    messages = messages[len(stored_prompt) :]
    if not messages:
        raise InspectorError("This thread has no messages to try strategies on.")
    inputs = {
        m.id for row in history.line(tip) if history.node(row) == "__start__" for m in history.changes[row.id].added
    }
    calls = {call.output.id: call for call in history.calls if call.output}
    for call in filter(history.is_answer, history.calls):  # a node can store a reply under an id of its own
        result = history.result_of(call)
        if not (result and call.output):
            continue
        for message in history.changes[result.id].added:
            if message.role == "ai" and message.shown.strip() == call.output.shown.strip():
                calls.setdefault(message.id, call)
    frames = {
        place: _frame(history, calls[m.id]) for place, m in enumerate(messages) if m.id in calls and m.role == "ai"
    }
    last = frames[max(frames)] if frames else Frame(stored_prompt, (), "")
    scenario = Scenario(
        tuple(replace(message, id="") for message in messages),
        title=f"Thread {history.thread_id}",
        system="\n\n".join(message.text for message in last.system),
        tool_schemas=last.tools,
    )
    given = frozenset(place for place, message in enumerate(messages) if message.id in inputs and place not in frames)
    return Recording(scenario, given, frames, {history.numbers[m.id]: place for place, m in enumerate(messages)})


def _frame(history: History, call: Call) -> Frame:
    """Without the thread's own summary and pasted history, since the strategy under test decides on those."""
    compared = compare_call(history, call)
    summary = compared.state.summary.text if compared.state.summary else ""
    system = tuple(takewhile(lambda message: message.role == "system", call.input))
    pairs = list(zip(compared.call.input, compared.stored, strict=True))[len(system) :]
    extras = tuple(
        sent
        for sent, stored in pairs
        if not stored and sent.id != SUMMARY_ID and not (summary and summary in sent.text)
    )
    pasted = [message.text for message in compared.state.messages if message.id in compared.pasted]
    for text in filter(None, [summary, *pasted]):
        system = tuple(replace(m, text=m.text.replace(text, ""), blocks="") if text in m.text else m for m in system)
    return Frame(system, () if pasted else extras, call.tools)


def verdict(baseline: Curve, other: Curve) -> str:
    turn = break_even(baseline.tokens, other.tokens)
    if turn is None:
        return (
            f"After these {len(baseline.tokens):,} turns, {other.label} has used no fewer tokens than {baseline.label}."
        )
    saved = 1 - other.tokens[-1] / baseline.tokens[-1]
    return (
        f"{other.label} uses fewer tokens than {baseline.label} from turn {turn:,} on, "
        f"and ends {saved:.0%} below it, tool schemas left out."
    )
