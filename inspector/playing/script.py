"""Where a replay stands in its recording. It picks the reply for each model call, and says when they no longer fit."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from inspector.core.errors import InspectorError
from inspector.core.scoring.transcript import Transcript
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Message
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.pasting import holds_text
from inspector.playing.runs import Run, ToolResult

Caller = tuple[str, ...]  # the agent's name, then the nodes from the main graph down to the one that calls


@dataclass(frozen=True, slots=True)
class PendingCall:
    """A model call that the user's graph is making."""

    id: str
    caller: Caller
    input: tuple[Message, ...]
    is_marked: bool  # as a summarizer's, by LangChain or by `summarizer=`
    has_tools: bool


def caller_of(agent: str, namespace: str, node: str) -> Caller:
    """LangGraph adds a number to a namespace when a node runs a second subgraph."""
    names = (part.partition(":")[0] for part in namespace.split("|"))
    return (agent, *(name for name in names if name and not name.isdecimal()), node)


def named(caller: Caller) -> str:
    node = f"the {'/'.join(caller[1:])} node" if caller[-1] else "code outside any node"
    return f"{node} of {caller[0]}" if caller[0] else node


class Script:
    """With `by_order`, replies go out in their order, whichever node asks."""

    def __init__(self, transcript: Transcript, *, by_order: bool, knows_summarizer: bool) -> None:
        self.by_order, self._knows_summarizer = by_order, knows_summarizer
        self.history = history = transcript.history or History("", ())
        self.failure = ""  # kept here too, because an agent may catch the error
        self.run, self.number, self.has_ended = Run(), 0, False
        self.given: dict[str, Call] = {}  # by the id of a call of the replay: the recorded one that it stands for
        self.unmarked: list[str] = []  # the calls that were taken for a summarizer's without any mark
        self.summarizing: set[str] = set()
        self.left_over: list[Call] = []
        self.stored_results: set[str] = set()
        self._waiting: list[Call] = []
        self._results: list[ToolResult] = []
        self._latest = ""  # the text of the conversation's newest message
        self._summaries = {call.id: call for call in history.calls if call.output and is_summarizer(history, call)}
        self._callers = {_caller(call) for call in history.calls} if not by_order else set()
        answers = {call.id for call in transcript.answers}
        self._side_calls = [call for call in transcript.calls if call.output and call.id not in answers]

    def begin(self, run: Run, latest: str) -> None:
        self.run, self.number, self.has_ended, self._latest = run, self.number + 1, False, latest
        succeeded = {_caller(call): call.started for call in run.calls if call.output}
        # A failed call that was tried again is skipped. One that ended its run ends the replay's run too.
        self._waiting = [call for call in run.calls if call.output or succeeded.get(_caller(call), "") < call.started]
        self._results = list(run.results)

    def end(self) -> None:
        self.left_over += [call for call in self._waiting if call.output]
        answers = [call for call in self._waiting if call.output and self.was_answer(call)]
        if answers and not self.failure:
            who = "" if self.by_order else f", the first by {named(_caller(answers[0]))}"
            self.stop(f"the run ended with {len(answers)} of its recorded answers unused{who}")
        if self.failure:
            raise InspectorError(self.failure)

    @property
    def has_answers_left(self) -> bool:
        return any(call.output for call in self._waiting) or bool(self._results)

    def was_answer(self, call: Call) -> bool:
        return all(call is not each for each in self._side_calls) if self.by_order else self.history.is_answer(call)

    def stop(self, cause: str) -> InspectorError:
        self.failure = self.failure or f"The replay stopped in run {self.number}: {cause}."
        return InspectorError(self.failure)

    def ends_here(self) -> InspectorError:
        self.has_ended = True
        return InspectorError("The recording ends here.")

    def is_summary(self, call: Call) -> bool:
        return call.id in self._summaries

    def take_inside(self, path: Caller, *, with_own_answers: bool) -> list[Call]:
        """The next calls, as far as they were made by the node with this path or under it."""
        inside = []
        for call in self._waiting:
            nodes = _caller(call)[1:]
            if nodes[: len(path)] != path or (nodes == path and not with_own_answers and self.was_answer(call)):
                break
            inside.append(call)
        self._waiting = [call for call in self._waiting if call not in inside]
        return inside

    def reply_for(self, pending: PendingCall) -> Call | None:
        """The recorded call whose reply it gets. None for a summary that has to be written now."""
        if self.failure:
            raise InspectorError(self.failure)
        content = _content(pending.input)
        if self.by_order:
            mine, same = self._waiting, _with_input(self._side_calls, content)
        else:  # workers that run side by side have one caller, and their order can differ from run to run
            mine = [call for call in self._waiting if _caller(call) == pending.caller]
            same = _with_input(mine, content)
        if same and self.by_order:
            return self._give(pending, same)
        if same is None and self._is_summarizer(pending, mine):
            return self._summary_for(pending, mine)
        answers = [call for call in mine if call.id not in self._summaries]
        with_same_end = [] if self.by_order else [call for call in answers if _content(call.input[-1:]) == content[-1:]]
        recorded = same or next(iter(with_same_end + answers), None)
        if recorded is None:
            raise self.ends_here() if self.run.is_unfinished and not self._waiting else self._nothing_for(pending)
        self._callers.add(pending.caller)
        if self._give(pending, recorded).output is None:
            raise self.ends_here()
        return recorded

    def _summary_for(self, pending: PendingCall, mine: Sequence[Call]) -> Call | None:
        """A recorded summary is used again only for the same request."""
        self.summarizing.add(pending.id)
        if not pending.is_marked:
            self.unmarked.append(pending.id)
        if twin := next((call for call in mine if call.id in self._summaries), None):
            self._give(pending, twin)
        return _with_input(self._summaries.values(), _content(pending.input))

    def _give(self, pending: PendingCall, recorded: Call) -> Call:
        self.given[pending.id] = recorded
        self._waiting = [call for call in self._waiting if call is not recorded]
        return recorded

    def _is_summarizer(self, pending: PendingCall, mine: Sequence[Call]) -> bool:
        if pending.is_marked:
            return True
        if pending.has_tools:
            return False
        if self.by_order:  # every node is new, so one that has answered, or that asks about the newest message, answers
            if self._knows_summarizer or not self._callers or pending.caller in self._callers:
                return False
            return not (mine and holds_text(pending.input[-1].text, self._latest))
        if mine:
            return mine[0].id in self._summaries
        wrote_summaries = any(_caller(call) == pending.caller for call in self._summaries.values())
        return wrote_summaries or pending.caller not in self._callers

    def _nothing_for(self, pending: PendingCall) -> InspectorError:
        cause = f"{named(pending.caller)} called a model, but"
        if other := next((call for call in self._waiting if call.output), None):
            return self.stop(f"{cause} the next recorded reply is by {named(_caller(other))}")
        return self.stop(f"{cause} no recorded reply is left. If it writes a summary, pass its model as summarizer=")

    def result_for(self, name: str, call_id: str | None) -> ToolResult:
        """With no id, a node runs the tool itself."""
        names = {each.id: each.name for call in self.run.calls if call.output for each in call.output.tool_calls}
        for result in self._results:
            asked = result.stored.tool_call_id
            if asked == call_id or (call_id is None and names.get(asked) == name):
                self._results = [each for each in self._results if each is not result]
                self._latest = result.stored.text
                if not result.own:
                    self.stored_results.add(asked)
                return replace(result, stored=replace(result.stored, name=result.stored.name or name))
        if self.run.is_unfinished and not self._waiting:
            raise self.ends_here()
        raise self.stop(f"the tool {name} has no recorded result. To let it really run, pass run_tools=[{name!r}]")


def _caller(call: Call) -> Caller:
    return caller_of(call.agent, call.namespace, call.node)


def _with_input(calls: Iterable[Call], content: object) -> Call | None:
    return next((call for call in calls if _content(call.input) == content), None)


def _content(messages: Collection[Message]) -> tuple[object, ...]:
    return tuple((message.role, message.shown) for message in messages)
