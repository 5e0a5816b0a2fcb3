"""Scores a conversation as one option played it: what it cost, and what it took away from the model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from inspector.core.cost.prices import Work, total_work, work_by_call
from inspector.core.scoring.outcome import AS_RECORDED, Checks, Kind, Option, Outcome, Taken
from inspector.core.scoring.transcript import Transcript
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Message
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.every_call import worst_call, worst_of_each
from inspector.core.verdicts.facts import Fact, earlier_than, message_fact, pin
from inspector.core.verdicts.needs import Need, needed_values, needs_of
from inspector.core.verdicts.stored_vs_sent import Status, compare_call
from inspector.core.verdicts.tracing import trace

Got = Mapping[str, frozenset[tuple[str, str]]]  # by the id of a reply: the messages that its call got, by `_key`


class Scorer:
    """For one transcript. What the recorded calls got is worked out once, since every option is held against it."""

    def __init__(self, transcript: Transcript, checks: Checks) -> None:
        self._transcript, self._checks = transcript, checks
        history, answers = transcript.history, {key: prompt.call for key, prompt in transcript.prompts.items()}
        self._recorded_got = _got(history, answers, may_paste=True) if history else {}
        needs = needs_of(history, checks.counter, transcript.calls) if history else []
        self._recorded_misses = {
            _need_key(history.calls[history.call_position[need.call_id]], need.trace.fact)
            for need in needs
            if history and not need.trace.is_kept
        }
        self._fixed_needs = list(self._needs(history, transcript.fixed_calls, is_plain=False)) if history else []

    def score(self, option: Option, history: History) -> Outcome:
        transcript, checks = self._transcript, self._checks
        answers = self._answers(option, history)
        if not answers:
            return Outcome(option, problem="no call record matches this thread")
        own = list(transcript.calls) if option is AS_RECORDED else self._own_calls(option, history, answers)
        # A strategy changes only the answers and the summaries, so its other calls are the recorded ones.
        fixed = transcript.fixed_calls if option.settings else []
        needs = [*self._needs(history, own, is_plain=bool(option.settings)), *(self._fixed_needs if fixed else ())]
        taken = list(filter(None, needs))
        got = self._recorded_got if option is AS_RECORDED else _got(history, answers, may_paste=not option.settings)
        taken += self._unsent(answers, got)
        work = work_by_call(map(self._as_estimated, (*own, *fixed)), checks.counter, checks.rule)
        calls = list(answers.values()) if checks.at_every_call else list(answers.values())[-1:]
        return Outcome(
            option,
            history,
            work=total_work(work.values()),
            summarizing=total_work(work[call.id] for call in own if call.id in work and is_summarizer(history, call)),
            turns=self._by_turn(history, [*own, *fixed], work),
            facts=[
                worst_call(history, calls, each, checks.counter, checks.judge)[1]
                for each in self._facts(history, calls)
            ],
            needs=len(needs),
            taken=taken,
        )

    def _answers(self, option: Option, history: History) -> dict[str, Call]:
        """By the id of the recorded reply. One that no recorded call gave, such as a fixed greeting, cost nothing."""
        prompts = self._transcript.prompts
        if option is AS_RECORDED:
            return {key: prompt.call for key, prompt in prompts.items()}
        made = {call.output.id: call for call in history.calls if call.output}
        if not prompts:
            return {message.id: made[message.id] for message in self._transcript.messages if message.id in made}
        found = {
            key: made.get(key) or (each.call.output and made.get(each.call.output.id)) for key, each in prompts.items()
        }
        return {key: call for key, call in found.items() if call}

    def _own_calls(self, option: Option, history: History, answers: Mapping[str, Call]) -> list[Call]:
        kept = {call.id for call in answers.values()}
        return [call for call in history.calls if option.agent or call.id in kept or is_summarizer(history, call)]

    def _as_estimated(self, call: Call) -> Call:
        """Recorded and replayed calls are counted in the same way, so that the two can be compared."""
        transcript = self._transcript
        knows_schemas = bool(transcript.prompts or transcript.scenario.tool_schemas)
        provider = replace(call.provider, has_cache_option=True) if transcript.asks_for_cache else call.provider
        return replace(call, usage=None, tools=call.tools if knows_schemas else "", provider=provider)

    def _facts(self, history: History, calls: Sequence[Call]) -> Iterator[Fact]:
        earlier = earlier_than(history, calls[-1]) if self._checks.pinned else []
        stored, messages = self._transcript.history, self._transcript.messages
        numbers = stored.numbers if stored else {message.id: n for n, message in enumerate(messages, 1)}
        for wanted in self._checks.pinned:
            if isinstance(wanted, str):
                yield pin(wanted, earlier)
            else:
                yield message_fact(wanted, next((each for each in earlier if numbers.get(each.id) == wanted), None))

    def _needs(self, history: History, calls: Sequence[Call], *, is_plain: bool) -> Iterator[Taken | None]:
        """None for each that was sent. `is_plain`: no provider had a say, so what is in the input was sent."""
        for call in calls:
            for tool, fact in needed_values(history, call):
                if is_plain and fact.source in call.input:
                    yield None
                    continue
                need = Need(trace(history, call, fact, self._checks.counter), call.id, tool)
                is_new = _need_key(call, fact) not in self._recorded_misses
                taken = Taken("need", fact.value, history.thread_id, call.id, need.status, need.trace.cause, is_new)
                yield None if need.trace.is_kept else taken

    def _unsent(self, answers: Mapping[str, Call], got: Got) -> Iterator[Taken]:
        """A summary is no stand-in for either kind, since nobody knows what it will keep."""
        messages, recorded = self._transcript.messages, self._recorded_got
        later = [message.id for message in messages if message.id in answers]
        for message in messages:
            if later and message.id == later[0]:
                later = later[1:]
            if message.role != "tool" and not message.is_from_user:
                continue
            key = _key(message)
            lacking = [reply for reply in later if key not in got[reply]]
            if not lacking or (message.role == "tool" and lacking != later):
                continue
            new = [reply for reply in lacking if reply not in recorded or key in recorded[reply]]
            call = answers[(new or lacking)[0]]
            kind: Kind = "result" if message.role == "tool" else "message"
            yield Taken(kind, message.text, self._transcript.thread_id, call.id, is_new=bool(new))

    def _by_turn(self, history: History, calls: Sequence[Call], work: Mapping[str, Work]) -> list[Work]:
        """A call belongs to the turn of the newest message that was stored when it was made."""
        turns = self._transcript.turns
        turn_of = {message.id: number for number, turn in enumerate(turns) for message in (*turn.given, *turn.replies)}
        parts: list[list[Work]] = [[] for _ in turns]
        for call in (call for call in calls if call.id in work):
            steps = history if call.id in history.call_position else self._transcript.history or history
            row = steps.read_by(call) or steps.row_of(call)
            stored = reversed(steps.top(row).messages) if row else iter(())
            parts[next((turn_of[each.id] for each in stored if each.id in turn_of), 0)].append(work[call.id])
        return list(map(total_work, parts))


def _key(message: Message) -> tuple[str, str]:
    return message.tool_call_id or message.id, message.text


def _got(history: History, answers: Mapping[str, Call], *, may_paste: bool) -> Got:
    """A strategy sends messages as they are stored, so its input is all that has to be looked at."""
    return {
        reply: frozenset(map(_key, compare_call(history, call).with_fate(Status.SENT) if may_paste else call.input))
        for reply, call in answers.items()
    }


def _need_key(call: Call, fact: Fact) -> object:
    return fact.value, call.output and tuple(each.id for each in call.output.tool_calls)


def over_threads(outcomes: Sequence[Outcome]) -> Outcome:
    """One option on several threads. A typed fact counts in each thread that states it."""
    facts = [replace(each, step=None) for outcome in outcomes for each in outcome.facts]
    stated = {each.fact.phrase for each in facts if not each.was_never_stated}
    return Outcome(
        outcomes[0].option,
        problem=next((each.problem for each in outcomes if each.problem), ""),
        work=total_work(each.work for each in outcomes),
        summarizing=total_work(each.summarizing for each in outcomes),
        facts=worst_of_each(each for each in facts if not (each.was_never_stated and each.fact.phrase in stated)),
        needs=sum(each.needs for each in outcomes),
        taken=list(chain.from_iterable(each.taken for each in outcomes)),
    )
