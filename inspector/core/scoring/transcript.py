"""A conversation that has already happened, in the form that a replay plays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile

from inspector.core.cost.prompt_cache import never_asks_for_cache
from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Scenario
from inspector.core.thread.history import History
from inspector.core.thread.prompt import SUMMARY_ID, SYSTEM_ID
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.thread.replayed import Replayed
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.facts import conversation
from inspector.core.verdicts.needs import needs_in, recorded_needs
from inspector.core.verdicts.stored_vs_sent import Status, StoredVsSent, compare_call
from inspector.core.verdicts.values import ValueIndex

MOST_TURNS = 1000


@dataclass(frozen=True, slots=True)
class Prompt:
    """What a recorded answer's call had besides the conversation."""

    system: tuple[Message, ...]
    extras: tuple[Message, ...]  # such as retrieved passages
    call: Call


@dataclass(frozen=True, slots=True)
class Turn:
    """What came in, and the replies and tool results that followed."""

    given: tuple[Message, ...]
    replies: tuple[Message, ...]


@dataclass(frozen=True, eq=False)
class Transcript:
    """Each AI message stands for one model call, unless it was given as input."""

    scenario: Scenario
    messages: tuple[Message, ...]  # those of the scenario, each with an id
    # Only for a stored thread:
    history: History | None = None
    given: frozenset[str] = frozenset()  # the ids of the messages that came in as input
    prompts: Mapping[str, Prompt] = field(default_factory=dict)  # by the id of the reply
    stored_prompt: tuple[Message, ...] = ()
    calls: tuple[Call, ...] = ()  # all that were made on its branch
    problem: str = ""  # why a strategy's replay of it would not be true

    @property
    def thread_id(self) -> str:
        return self.history.thread_id if self.history else "replay"

    @cached_property
    def answers(self) -> list[Call]:
        return [prompt.call for prompt in self.prompts.values()]

    @cached_property
    def fixed_calls(self) -> list[Call]:
        """The calls that no strategy changes, such as a sub-agent's or a router's."""
        history, answers = self.history, {call.id for call in self.answers}
        others = [call for call in self.calls if call.id not in answers]
        return [call for call in others if call.namespace or not (history and is_summarizer(history, call))]

    @cached_property
    def asks_for_cache(self) -> bool:
        return not all(map(never_asks_for_cache, self.answers))

    @cached_property
    def turns(self) -> list[Turn]:
        """Results that no reply follows are a part of the next turn's input."""
        messages, found, start = self.messages, [], 0

        def is_reply(place: int) -> bool:
            return place < len(messages) and messages[place].role == "ai" and messages[place].id not in self.given

        for first in filter(is_reply, range(len(messages))):
            if first < start:
                continue
            last = first
            while messages[last].tool_calls:
                following = next(
                    (i for i in range(last + 1, len(messages)) if messages[i].role != "tool"), len(messages)
                )
                if not is_reply(following):
                    break
                last = following
            found.append(Turn(messages[start:first], messages[first : last + 1]))
            start = last + 1
        return found

    def check_turns(self, most: int = MOST_TURNS) -> None:
        if not self.turns:
            raise InspectorError("Replay needs recorded replies, and this conversation has none.")
        if len(self.turns) > most:
            raise InspectorError(f"Replay takes up to {most:,} turns, and this conversation has {len(self.turns):,}.")

    @cached_property
    def replayed(self) -> Replayed:
        """With the needs as the recording shows them."""
        needs: dict[tuple[str, str], Message] = {}
        unrecorded = {message for message in self.messages if message.tool_calls and message.id not in self.prompts}
        index, earlier = ValueIndex(self.messages if unrecorded else ()), set[Message]()
        for message in self.messages:
            if message in unrecorded:
                needs |= needs_in(
                    message, index, earlier.__contains__, [self.scenario.system, self.scenario.tool_schemas]
                )
            earlier.add(message)
        for call in self.calls:
            needs |= recorded_needs(self.history, call) if self.history else {}
        return Replayed(self.messages, needs)


def from_scenario(scenario: Scenario) -> Transcript:
    return Transcript(scenario, tuple(replace(each, id=f"m{n}") for n, each in enumerate(scenario.messages, 1)))


def from_thread(history: History, summary_rules: str, checkpoint_id: str = "") -> Transcript:
    """The whole conversation of that checkpoint's branch, or of the newest. Removed messages are included."""
    if not history.checkpoints:
        raise InspectorError("This thread has calls but no checkpoints, so there is no conversation to replay.")
    tip = history.tip(history.top(history.get(checkpoint_id) or history.latest))
    said = conversation(history, tip)
    stored_prompt = tuple(takewhile(lambda message: message.role == "system", said))
    messages = tuple(said[len(stored_prompt) :])
    if not (messages or history.calls):
        raise InspectorError("This thread has no messages to try strategies on.")
    calls = _calls_by_reply(history, messages)
    # A trace that lacks a request's options still shows its messages, and those are what a replay plays.
    seen = (replace(call, provider=replace(call.provider, lacks_options=False)) for call in calls.values())
    compared = dict(zip(calls, (compare_call(history, call) for call in seen), strict=True))
    prompts = {key: _prompt(compared[key], call) for key, call in calls.items()}
    last = next(reversed(prompts.values()), None)
    scenario = Scenario(
        tuple(replace(message, id="") for message in messages),
        title=f"Thread {history.thread_id}",
        system="\n\n".join(message.text for message in (last.system if last else stored_prompt)),
        summary_rules=summary_rules,
        tool_schemas=last.call.tools if last else "",
    )
    problems = (_problem(each, {message.id for message in said}) for each in compared.values())
    given = _input_ids(history, tip) - prompts.keys()
    problem = next(filter(None, problems), "")
    return Transcript(scenario, messages, history, given, prompts, stored_prompt, calls_on(history, tip), problem)


def calls_on(history: History, tip: Checkpoint) -> tuple[Call, ...]:
    line = {row.id for row in history.line(tip)}
    return tuple(call for call in history.calls if (row := history.row_of(call)) and history.top(row).id in line)


def _input_ids(history: History, tip: Checkpoint) -> frozenset[str]:
    starts = (row for row in history.line(tip) if history.node(row) == "__start__")
    return frozenset(message.id for row in starts for message in history.changes[row.id].added)


def _calls_by_reply(history: History, messages: Sequence[Message]) -> dict[str, Call]:
    """In the order of the messages. A node can store a reply under an id of its own."""
    calls = {call.output.id: call for call in history.calls if call.output}
    for call in filter(history.is_answer, history.calls):
        result = history.result_of(call)
        for message in history.changes[result.id].added if result else ():
            if call.output and message.role == "ai" and message.shown.strip() == call.output.shown.strip():
                calls.setdefault(message.id, call)
    return {message.id: calls[message.id] for message in messages if message.role == "ai" and message.id in calls}


def _problem(compared: StoredVsSent, conversation_ids: set[str]) -> str:
    if compared.management:
        return compared.management
    if compared.with_fate(Status.UNKNOWN):
        return f"the {compared.call.node} node pastes parts of the history into its own prompt"
    got = compared.with_fate(Status.SENT, Status.CHANGED)
    if any(message.id not in conversation_ids and not message.is_summary for message in got):
        return "an answer comes from a sub-agent that has messages of its own"
    return ""


def _prompt(compared: StoredVsSent, call: Call) -> Prompt:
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
    return Prompt(tuple(system), tuple(extras), call)


def _without(message: Message, texts: Sequence[str]) -> Message:
    for text in texts:
        if text and text in message.text:
            message = replace(message, text=message.text.replace(text, ""), blocks="")
    return message
