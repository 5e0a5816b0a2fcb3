"""One thread, for a notebook or a test."""

import html
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from inspector.api.saving import saved_thread
from inspector.api.views import CallView, CheckpointView, Difference, NeedView, TraceView
from inspector.core.cost.input_parts import breakdowns
from inspector.core.doctor import Finding, diagnose
from inspector.core.errors import InspectorError
from inspector.core.thread.agents import agent_of, calls_of_agent
from inspector.core.thread.answers import answers_up_to, last_answer, newest_answer
from inspector.core.thread.history import History
from inspector.core.thread.messages import with_ids
from inspector.core.thread.records import Call
from inspector.core.verdicts.differences import differences, in_lines
from inspector.core.verdicts.every_call import worst_call
from inspector.core.verdicts.facts import earlier_than, pin
from inspector.core.verdicts.needs import needs_of
from inspector.core.verdicts.stored_vs_sent import Status, compare_call
from inspector.core.verdicts.summary_match import Judge
from inspector.core.words import counted, printable
from inspector.models import tokens
from inspector.paths import write_bytes

if TYPE_CHECKING:
    import pandas as pd

WhichCall = CallView | int | Literal["every"] | None
NOT_RECORDED = (
    "no model call was recorded; before the graph runs, call inspector.record() "
    'or put inspector.Recorder() in config["callbacks"]'
)
# A browser ignores the text inside a frame. Jupyter takes the frame out of an untrusted notebook and leaves the text.
_FRAME = (
    '<iframe title="Thread" sandbox="allow-scripts" style="width:100%;height:620px;border:0" srcdoc="{}">'
    "This notebook is not trusted, so the viewer is hidden. Run this cell again, or trust the notebook.</iframe>"
)


class Thread:
    """A thread as it was when it was read. As a notebook cell's last value, it shows the viewer.

    >>> thread = inspector.from_graph(graph, config)
    >>> [call.input_tokens for call in thread.calls]
    [13, 12]
    """

    def __init__(
        self, history: History, outside_calls: Sequence[Call] = (), possible_runs: Sequence[Sequence[Call]] = ()
    ) -> None:
        self._history = history
        self._outside_calls = outside_calls  # made outside any graph; only the viewer lists them
        self._possible_runs = possible_runs  # with no checkpointer: those that could each be the graph's last
        self.thread_id = history.thread_id

    def __repr__(self) -> str:
        history = self._history
        sizes = [counted(len(history.root), "checkpoint"), counted(len(history.calls), "call")]
        sizes += [counted(len(history.latest.messages), "message")] if history.checkpoints else []
        return f"Thread({self.thread_id!r}: {', '.join(sizes)})"

    @cached_property
    def checkpoints(self) -> list[CheckpointView]:
        """The main graph's checkpoints, oldest first, on every branch.

        >>> [len(checkpoint.messages) for checkpoint in thread.checkpoints]
        [0, 1, 2, 2, 3, 4]
        """
        history = self._history
        return [
            CheckpointView(
                id=row.id,
                parent_id=row.parent_id,
                step=row.step,
                source=row.source,
                node=history.node(row),
                messages=list(row.messages),
                summary=row.summary.text if row.summary else None,
                added=list(history.changes[row.id].added),
                removed=list(history.changes[row.id].removed),
            )
            for row in history.root
        ]

    @cached_property
    def calls(self) -> list[CallView]:
        """The recorded model calls, oldest first.

        >>> thread.calls[-1]
        Call(answer: 1 message, 12 tokens, 2 withheld)
        """
        history, views = self._history, []
        sizes = breakdowns(history, tokens.counter_for(history))
        for call in history.calls:
            row, compared, size = history.row_of(call), compare_call(history, call), sizes[call.id]
            view = CallView(
                id=call.id,
                node=call.node,
                step=row.step if row else None,
                input=list(with_ids(call.input)),
                input_tokens=size.message_tokens,
                parts=size.parts,
                withheld=compared.with_fate(Status.WITHHELD),
                changed=compared.with_fate(Status.CHANGED),
                unknown=compared.with_fate(Status.UNKNOWN),
                output=call.output,
                error=call.error or None,
                agent=agent_of(history, call) or None,
                model=call.model,
                time=datetime.fromisoformat(call.started) if call.started else None,
                usage=call.usage,
            )
            views.append(view)
        return views

    @cached_property
    def findings(self) -> list[Finding]:
        """What the doctor finds. Each has a code, a severity, a message and a fix.

        >>> thread.findings
        []
        """
        return list(diagnose(self._history, tokens.count).findings)

    @cached_property
    def needs(self) -> list[NeedView]:
        """The values that tool calls took from earlier messages, each checked at the call that used it.

        They are a lower bound: an agent also depends on things that it never quotes.

        >>> thread.needs
        []
        """
        history = self._history
        return [
            NeedView(
                value=need.trace.fact.value,
                source=need.trace.fact.source,
                call=self.calls[history.call_position[need.call_id]],
                status=need.status,
                tool=need.tool,
                cause=need.trace.cause,
            )
            for need in needs_of(history, tokens.count)
        ]

    @cached_property
    def differences(self) -> list[Difference]:
        """For a replay of your graph: each call whose input is not the recorded one.

        >>> inspector.replay(thread, graph).differences
        []
        """
        return self._differences(())

    @property
    def notes(self) -> list[str]:
        """For a replay of your graph: what it kept as recorded, and the Store items that have changed since.

        >>> thread.notes
        []
        """
        return list(self._history.replayed.notes) if self._history.replayed else []

    def _differences(self, ignore: Sequence[str]) -> list[Difference]:
        history = self._history
        if not (history.replayed and history.replayed.pairs):
            raise InspectorError(
                "There are no inputs to compare. Replay a thread that has recorded calls through your graph."
            )
        return [
            Difference(
                call=self.calls[history.call_position[each.call_id]] if each.call_id else None,
                missing=list(each.missing),
                added=list(each.added),
                changed=[after for _, after in each.changed],
                note=each.note,
                lines=in_lines(each),
            )
            for each in differences(history.replayed, ignore)
        ]

    def trace(self, phrase: str, call: WhichCall = None, *, agent: str | None = None, judge: Any = None) -> TraceView:
        """Whether a value or a phrase reached the last answer, or `call`: a call or its index.

        With `call="every"`, the result is that of the answer which fared worst. With `agent`, only its calls count.
        `judge` is a chat model. It is asked only if the words of a summary do not settle the fact.

        >>> thread.trace("sesame", call=0).status
        'sent'
        """
        if not isinstance(phrase, str) or not phrase.strip():
            raise InspectorError("Give a phrase to trace, as text.")
        if call is None and (
            doubt := self._disagreement(lambda run: run.trace(phrase, agent=agent, judge=judge).status)
        ):
            return TraceView(phrase, "unknown", doubt)
        history, chosen = self._history, self._chosen(call, agent)
        if isinstance(chosen, str):
            return TraceView(phrase, "unknown", chosen)
        fact = pin(phrase, earlier_than(history, chosen[-1]))
        checked, traced = worst_call(history, chosen, fact, tokens.count, None if judge is None else _judge(judge))
        return TraceView(
            phrase=phrase,
            status=traced.status,
            cause=traced.cause,
            step=traced.step.step if traced.step else None,
            quote=traced.quote,
            call=self.calls[history.call_position[checked.id]],
            where=traced.where,
            is_summarized=traced.verdict == "summarized",
            to_check=traced.open_fact.said if traced.open_fact and traced.is_to_check else "",
            judge=traced.judge or None,
        )

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each checkpoint, with the last call that it shows.

        >>> thread.to_pandas()["messages"].tolist()
        [0, 1, 2, 2, 3, 4]
        """
        import pandas as pd

        history, rows = self._history, []
        for row, view in zip(history.root, self.checkpoints, strict=True):
            call = next((self.calls[history.call_position[each.id]] for each in reversed(history.calls_at(row))), None)
            sizes = (len(view.messages), len(view.added), len(view.removed))
            sent = (len(call.input), len(call.withheld), call.input_tokens) if call else (None, None, None)
            rows.append((view.step, view.source, view.node, *sizes, view.summary, *sent, view.id))
        names = [
            "step",
            "source",
            "node",
            "messages",
            "added",
            "removed",
            "summary",
            "sent",
            "withheld",
            "input_tokens",
            "id",
        ]
        return pd.DataFrame(rows, columns=names).astype(dict.fromkeys(["sent", "withheld", "input_tokens"], "Int64"))

    def save(
        self, path: str | os.PathLike[str], replace: Mapping[str, str] | None = None, keep_values: bool = False
    ) -> None:
        """Writes the thread and its calls as a small text file, for `replay` and `load_thread`.

        Email addresses, credentials, and card and phone numbers get stand-ins, unless `keep_values` is true. `replace`
        has more texts to replace, such as names. It prints what it replaced.

        >>> thread.save("thread.jsonl")
        Nothing was replaced. Personal text remains, so read the file before you share it.
        """
        data, report = saved_thread(self._history, replace, keep_values=keep_values)
        write_bytes(path, data)
        print(printable(report))

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Writes the viewer as one file that opens offline. It holds the conversation's text.

        >>> thread.save_html("thread.html")
        """
        write_bytes(path, self._viewer(is_embedded=False).encode())

    def _repr_html_(self) -> str:
        # A frame of its own keeps the viewer's styles and keys apart from the notebook and from other viewers. It is
        # wrapped because IPython warns about HTML that starts with a frame.
        return f"<div>{_FRAME.format(html.escape(self._viewer(is_embedded=True)))}</div>"

    def _viewer(self, *, is_embedded: bool) -> str:
        from inspector.render.viewer.page import viewer_html
        from inspector.render.viewer.subject import Subject
        from inspector.strategies.catalog import reasons_for

        history = self._history
        if self._outside_calls:
            calls = sorted((*history.calls, *self._outside_calls), key=lambda call: call.started)
            history = history.with_calls(tuple(calls))
        return viewer_html(Subject(history, tokens.counter(), reasons_for), is_embedded=is_embedded)

    def _disagreement(self, outcome: Callable[["Thread"], str]) -> str:
        """Lists the runs if they may be of different graphs and differ in their outcome. Otherwise empty."""
        if len(self._possible_runs) < 2:
            return ""
        history = self._history
        outcomes = [outcome(Thread(history.with_calls(tuple(run)))) for run in self._possible_runs]
        if len(set(outcomes)) == 1:
            return ""
        listed = [
            f"call={history.call_position[run[-1].id]} at {run[-1].started[11:19]}: {told}"
            for run, told in zip(self._possible_runs, outcomes, strict=True)
        ]
        why = "these runs may be of different graphs that have the same names, and they disagree"
        return f"{why} ({'; '.join(listed)}). Choose one with call=, or name each graph with compile(name=...)"

    def _chosen(self, call: WhichCall, agent: str | None) -> list[Call] | str:
        """The calls to check, or the reason why there is none."""
        history = self._history
        if history.damage and call in (None, "every"):
            return history.damage
        if not history.calls:
            return NOT_RECORDED
        if agent is not None:
            own = calls_of_agent(history, agent)
            return own if call == "every" else [self._given(call, own)]
        if call is not None and call != "every":
            return [self._given(call, history.calls)]
        if answer := newest_answer(history):
            return answers_up_to(history, answer) if call == "every" else [answer]
        if last_answer(history, history.latest):
            return "no call of the last turn was recorded"
        return "no recorded call is an answer on this thread's latest branch"

    def _given(self, call: Any, among: Sequence[Call]) -> Call:
        try:
            if call is None or isinstance(call, int):
                return among[-1 if call is None else call]
            return {each.id: each for each in among}[call.id]
        except (IndexError, KeyError, AttributeError):
            raise InspectorError(f'call must be one of these {len(among)} calls, its index, or "every".') from None


def _judge(model: Any) -> Judge:
    from inspector.models.judge import judge_from  # it loads LangChain

    return judge_from(model)
