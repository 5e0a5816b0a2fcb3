"""A conversation that has already happened, in the form that a replay plays, and what a replay gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, takewhile

from inspector.core.cost.prices import Prices, TokenCounter, break_even, call_costs
from inspector.core.cost.prompt_cache import CacheRule, estimate_cached
from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings
from inspector.core.thread.history import History
from inspector.core.thread.prompt import SUMMARY_ID, SYSTEM_ID
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.facts import conversation
from inspector.core.verdicts.stored_vs_sent import Status, StoredVsSent, compare_call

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
    call: Call | None = None


@dataclass(frozen=True)
class Transcript:
    """Each AI message stands for one model call, unless it was given as input."""

    scenario: Scenario
    given: frozenset[int] = frozenset()  # places of messages that came in as input
    frames: Mapping[int, Frame] = field(default_factory=dict)  # by the place of the call's reply
    numbers: Mapping[int, int] = field(default_factory=dict)  # a stored thread's #numbers, and each one's place
    # Only for a stored thread:
    history: History | None = None
    stored_prompt: tuple[Message, ...] = ()
    calls: tuple[Call, ...] = ()  # all that were made on its branch
    problem: str = ""  # why a strategy's replay of it would not be true

    @property
    def thread_id(self) -> str:
        return self.history.thread_id if self.history else "replay"

    @cached_property
    def messages(self) -> tuple[Message, ...]:
        return tuple(replace(message, id=replay_id(place)) for place, message in enumerate(self.scenario.messages))

    @cached_property
    def answers(self) -> list[Call]:
        return [frame.call for frame in self.frames.values() if frame.call]

    @cached_property
    def fixed_calls(self) -> list[Call]:
        """Those that no strategy changes, such as a sub-agent's or a router's."""
        history, answers = self.history, {call.id for call in self.answers}
        others = [call for call in self.calls if call.id not in answers]
        return [call for call in others if call.namespace or not (history and is_summarizer(history, call))]


@dataclass(frozen=True, slots=True)
class Turn:
    """The places of what came in, and of the replies and tool results that followed."""

    given: range
    replies: range


@dataclass(frozen=True, slots=True)
class Curve:
    """One strategy's replay. The running totals are after each turn."""

    name: str
    label: str
    settings: Settings
    numbers: Mapping[str, int]  # the settings that its strategy reads
    tokens: tuple[int, ...]  # input of answers and summarizer calls, and the summaries written
    history: History
    turn_ends: tuple[int, ...]  # how many calls had been made
    stored_bytes: tuple[int, ...] = ()  # only when it was asked for, since it takes a run of the real graph

    @property
    def answer(self) -> Call:
        return next(call for call in reversed(self.history.calls) if call.node == "answer")

    def cached_tokens(self, count: TokenCounter, rule: CacheRule | None) -> tuple[int, ...]:
        estimates = estimate_cached(self.history.calls, count.one, rule)
        totals = list(accumulate(each.messages for each in estimates.values()))
        return tuple(totals[calls - 1] for calls in self.turn_ends)

    def running_costs(self, count: TokenCounter, prices: Prices) -> list[float]:
        totals = list(accumulate(call_costs(self.history.calls, count, prices)))
        return [totals[calls - 1] for calls in self.turn_ends]


def replay_id(place: int) -> str:
    """The id of a recording's message. It is as long as those that LangGraph gives, since a replay counts bytes."""
    return f"{place:036}"


def exchanges(recording: Transcript) -> list[Turn]:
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
        found.append(Turn(range(start, first), range(first, last + 1)))
        start = last + 1
    return found


def from_thread(history: History, checkpoint: Checkpoint) -> Transcript:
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
    compared = {
        place: compare_call(history, replace(calls[m.id], provider=replace(calls[m.id].provider, lacks_options=False)))
        for place, m in enumerate(messages)
        if m.id in calls and m.role == "ai"
    }
    frames = {place: _frame(each, calls[messages[place].id]) for place, each in compared.items()}
    last = frames[max(frames)] if frames else Frame(stored_prompt, (), "")
    scenario = Scenario(
        tuple(replace(message, id="") for message in messages),
        title=f"Thread {history.thread_id}",
        system="\n\n".join(message.text for message in last.system),
        tool_schemas=last.tools,
    )
    given = frozenset(place for place, message in enumerate(messages) if message.id in inputs and place not in frames)
    numbers = {history.numbers[m.id]: place for place, m in enumerate(messages)}
    line = {row.id for row in history.line(tip)}
    on_branch = tuple(call for call in history.calls if (row := history.row_of(call)) and history.top(row).id in line)
    known = {message.id for message in (*stored_prompt, *messages)}
    problem = next(filter(None, (_problem(each, known) for each in compared.values())), "")
    return Transcript(scenario, given, frames, numbers, history, stored_prompt, on_branch, problem)


def _problem(compared: StoredVsSent, conversation_ids: set[str]) -> str:
    if compared.management:
        return compared.management
    if compared.with_fate(Status.UNKNOWN):
        return f"the {compared.call.node} node pastes parts of the history into its own prompt"
    got = compared.with_fate(Status.SENT, Status.CHANGED)
    if any(message.id not in conversation_ids and not message.is_summary for message in got):
        return "an answer comes from a sub-agent that has messages of its own"
    return ""


def _frame(compared: StoredVsSent, call: Call) -> Frame:
    """Without the thread's own summary and pasted history, since the strategy under test decides on those."""
    summary = compared.state.summary.text if compared.state.summary else ""
    pasted = [message.text for message in compared.state.messages if message.id in compared.pasted]
    system: list[Message] = []
    extras = []
    for place, (sent, stored, origin) in enumerate(
        zip(compared.call.input, compared.stored, compared.origins, strict=True)
    ):
        if sent.role == "system" and len(system) == place and not sent.is_summary:
            system.append(replace(_without(sent, [summary, *pasted]), id=SYSTEM_ID))
        elif (
            origin is Status.CHANGED
            and stored
            and stored.text
            and stored.text != sent.text
            and stored.text in sent.text
        ):
            extras.append(Message("human", sent.text.replace(stored.text, "")))  # the node added documents to it
        elif not stored and origin is not Status.FROM_SUMMARY and sent.id != SUMMARY_ID:
            extras.append(_without(sent, pasted))
    return Frame(tuple(system), tuple(extras), call.tools, call)


def _without(message: Message, texts: Sequence[str]) -> Message:
    for text in texts:
        if text and text in message.text:
            message = replace(message, text=message.text.replace(text, ""), blocks="")
    return message


def verdict(baseline: Curve, other: Curve) -> str:
    return (
        f"{other.label} {_against(baseline.label, baseline.tokens, other.tokens, 'uses fewer tokens')}, "
        "tool schemas left out."
    )


def cost_verdict(baseline: Curve, other: Curve, count: TokenCounter, prices: Prices) -> str:
    baseline_costs, costs = baseline.running_costs(count, prices), other.running_costs(count, prices)
    return f"With caching, it {_against(baseline.label, baseline_costs, costs, 'costs less')}."


def _against(name: str, baseline: Sequence[float], other: Sequence[float], is_better: str) -> str:
    turn, change = break_even(baseline, other), other[-1] / baseline[-1] - 1 if baseline[-1] else 0
    if turn is None:
        return (
            f"ends {f'{change:.0%} above' if round(change, 2) else 'level with'} {name} after {len(baseline):,} turns"
        )
    return f"{is_better} than {name} from turn {turn:,} on, and ends {-change:.0%} below it"
