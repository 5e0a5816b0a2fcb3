"""The code of one option, and a test that holds what it keeps."""

from dataclasses import replace

import streamlit as st

from inspector.api.saving import saved_thread
from inspector.core.personal import Pseudonyms
from inspector.core.scoring.answers import comparable
from inspector.core.scoring.comparison import Comparison
from inspector.core.scoring.outcome import Outcome
from inspector.core.scoring.transcript import Transcript
from inspector.core.thread.records import Message
from inspector.graphs.take_away import memory_test, take_away
from inspector.scenarios.scenario_file import scenario_file
from inspector.ui.shared.notices import notice


def use_this(comparison: Comparison, transcript: Transcript, *, recommends: bool) -> None:
    usable = {each.option.label: each for each in comparison.outcomes if each.option.settings and not each.problem}
    if not usable:
        return
    st.subheader("Use this", anchor=False)
    labels = list(usable)
    first = labels.index(comparison.best.option.label) if recommends and comparison.best else 0
    outcome = usable[st.selectbox("Strategy to use", labels, first, width=330)]
    if comparison.harm(outcome):
        notice(f"A trade-off: it {comparison.trade_off(outcome)}.", "warning")
    assert outcome.option.settings
    code, test = st.columns(2)
    for tab, is_middleware in zip(code.tabs(["For create_agent", "For your own graph"]), (True, False), strict=True):
        lines = take_away(outcome.option.settings, comparison.checks.counter.name, as_middleware=is_middleware)
        tab.code(lines, "python", wrap_lines=True)
    with test:
        _test(outcome, transcript)


def _test(outcome: Outcome, transcript: Transcript) -> None:
    held, scenario = [each for each in outcome.facts if each.is_kept], transcript.scenario
    if outcome.answers:  # the first question whose own statement was sent, with its answer
        sent = {place: [t for t in each.traces if t.verdict == "sent"] for place, each in enumerate(outcome.answers)}
        place = next((place for place in sent if sent[place]), 0)
        answer, held, scenario = outcome.answers[place], sent[place], comparable(scenario)
        asked = (Message("human", answer.question.text), *answer.question.rounds, Message("ai", answer.text or "."))
        scenario = replace(scenario, messages=(*scenario.messages, *asked), questions=())
    has_needs = bool(outcome.needs) and not outcome.taken_of("need")
    if not (held or has_needs):
        st.caption("Follow a fact that this strategy keeps, at the top of the page, to get a test that holds it.")
        return
    history = None if outcome.answers else transcript.history
    file = "thread.jsonl" if history else "conversation.json"
    phrases = [Pseudonyms(keep_values=not history)(each.fact.phrase) for each in held]
    st.code(memory_test(file, phrases, has_needs=has_needs), "python", wrap_lines=True)
    if history and not history.damage:
        data, report = saved_thread(history, None, keep_values=False)
        st.download_button(f"Download {file}", data, file, on_click="ignore")
        st.text(report)
    elif scenario.messages and not history:
        st.download_button(f"Download {file}", scenario_file(scenario), file, on_click="ignore")
    else:
        st.caption("To download a thread for it, press “Try strategies on this thread” on Your checkpoints.")
