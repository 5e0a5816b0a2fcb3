"""Inspect's actions on real threads, with no browser."""

import random
import threading
from collections import Counter
from dataclasses import replace

import pytest

from inspector.core.errors import InspectorError, ModelError
from inspector.core.thread.turns import manual_changes, open_question
from inspector.models.choice import ModelChoice
from inspector.models.provider import CallError
from inspector.models.standin_model import StandIn
from inspector.strategies.catalog import STRATEGIES
from inspector.threads.operations import PlayWaiting
from inspector.threads.playback import ran_with, start_sibling
from inspector.ui.inspect import state as states
from inspector.ui.inspect.state import InspectState
from tests.support import builders
from tests.support.builders import played, wait_for, with_settings


class Page:
    """What `actions.py` does, without Streamlit. `outcomes` says which of the next model calls fail."""

    def __init__(self, conversation):
        self.outcomes = outcomes = []

        class Flaky(StandIn):
            def _generate(self, *arguments, **options):
                if outcomes and outcomes.pop(0) == "fail":
                    raise CallError("429")
                return super()._generate(*arguments, **options)

        class Choice(ModelChoice):
            def build(self):
                return Flaky()

        self.conversation = replace(conversation, model=Choice())
        self.state = InspectState(conversation.thread.id)
        self.reload()

    @property
    def history(self):
        return self.conversation.history

    @property
    def end(self):
        return states.end_of_turn(self.state, self.history)

    @property
    def last_input(self):
        return "\n".join(m.text for m in [call for call in self.history.calls if call.node == "answer"][-1].input)

    def reload(self):
        self.state = states.arrive(InspectState(self.state.thread_id), self.history, self.state.selected)

    def do(self, action, *arguments, **options):
        self.run(*action(self.state, self.history, *arguments, **options))

    def click(self, checkpoint):
        self.state = states.select(self.state, self.history, checkpoint.id)

    def run(self, state, operations):
        self.state, before, error = state, self.history, ""
        try:
            for operation in operations:
                self.conversation.perform(operation)
        except InspectorError as raised:
            error = str(raised)
        if operations:
            self.state = states.finished(state, self.history, error, self.history is not before)

    def flip(self):
        self.conversation = with_settings(
            self.conversation, send_summary=not self.conversation.thread.settings.send_summary
        )
        self.do(
            states.flip_summary,
            lambda call: ran_with(call, self.conversation.thread.settings, "stand-in"),
            is_free=True,
        )

    def switch(self, name):
        old, history = self.conversation, self.history
        self.conversation = start_sibling(
            old, states.shown(self.state, history), old.thread.settings.changed(strategy=name)
        )
        self.run(
            states.switched(self.state, history, self.conversation.thread.id, len(old.waiting_turns())), [PlayWaiting()]
        )


def questions(checkpoint):
    return [message.text for message in checkpoint.messages if message.role == "human"]


def test_the_summary_switch_keeps_an_edited_summary(workspace):
    page = Page(played(workspace))
    page.flip()
    page.do(states.edit_summary, "One guest is allergic to peanuts.")
    page.flip()
    assert "Your edits are kept" in page.state.notice.text
    page.do(states.ask, "What is my guest allergic to?")
    assert "allergic to peanuts" in page.last_input


def test_after_a_preview_an_edit_applies_to_the_step_that_the_preview_shows(workspace):
    page = Page(played(workspace, questions=1))
    page.click(page.history.checkpoints[2])
    page.flip()
    page.do(states.edit_summary, "Mine.")
    assert len(page.end.messages) == 2


@pytest.mark.parametrize("how", ["anew", "again"])
def test_an_edit_is_kept_when_the_switch_is_flipped_from_the_answers_step(workspace, how):
    page = Page(played(workspace))
    answer = page.end
    page.do(states.edit_summary, "One guest is allergic to peanuts.")
    page.click(answer)
    page.flip()
    page.flip()
    if how == "anew":
        page.do(states.ask, "What is my guest allergic to?")
    else:
        page.do(states.ask_with_edits)
        assert questions(page.end) == questions(answer)
    assert "allergic to peanuts" in page.last_input


def test_the_summary_switch_keeps_a_removal(workspace):
    page = Page(played(workspace))
    page.do(states.remove, [message.id for message in page.end.messages[:2]])
    page.flip()
    page.do(states.ask, "And now?")
    assert "trays" not in page.last_input


def test_a_strategy_switch_says_what_it_leaves_behind_and_links_to_it(workspace):
    page = Page(played(workspace, strategy="full"))
    page.do(states.remove, [page.end.messages[0].id])
    place = (page.state.thread_id, page.end.id)
    page.switch("trim")
    assert "1 change that you made by hand" in page.state.notice.text
    assert page.state.notice.link == place


def test_retry_after_a_failed_switch_plays_the_other_turns(workspace):
    page = Page(played(workspace, strategy="full"))
    for number in range(5):
        page.do(states.ask, f"Question {number}?")
    asked = questions(page.end)
    page.outcomes += ["ok", "fail"]
    page.switch("trim")
    assert len(page.conversation.waiting_turns()) == 5
    page.reload()
    page.do(states.retry)
    assert questions(page.end) == asked
    assert page.conversation.waiting_turns() == []


def test_a_retried_summary_shows_no_error(workspace):
    page = Page(played(workspace, questions=2))
    page.do(states.ask, "One?")
    page.outcomes += ["ok", "fail"]
    page.do(states.ask, "Two?")
    assert page.end.next == ("summarize",)
    page.do(states.retry)
    assert [call.error for call in page.history.calls_at(states.shown(page.state, page.history))] == [""]


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize("how", ["reword", "drop", "remove"])
def test_a_failed_question_can_be_taken_back(workspace, name, how):
    page = Page(played(workspace, strategy=name, trigger=6))
    before = page.end.messages
    page.outcomes += ["fail"]
    page.do(states.ask, "Mine?")
    if how == "remove":
        page.do(states.remove, [page.end.messages[-1].id])
    else:
        page.do(states.drop_question, reword=how == "reword")
    assert page.end.messages == before
    assert page.end.next == ()
    assert page.state.draft == ("Mine?" if how == "reword" else "")
    page.switch("full")
    assert "Mine?" not in questions(page.end)
    assert page.state.notice is None


@pytest.mark.parametrize("is_picked", [False, True])
def test_a_summary_edited_right_after_it_was_written_is_not_overwritten(workspace, is_picked):
    page = Page(played(workspace, questions=1))
    page.state = replace(page.state, is_picked=is_picked)
    page.do(states.edit_summary, "Mine.")
    assert page.end.summary.text == "Mine."
    assert page.end.next == ()
    assert bool(page.state.notice) == is_picked


def test_a_reload_opens_on_the_unfinished_step(workspace):
    page = Page(played(workspace))
    address = page.state.selected
    page.outcomes += ["fail"]
    page.do(states.ask, "Mine?")
    arrived = states.arrive(InspectState(page.state.thread_id), page.history, address)
    assert arrived.selected == page.history.latest.id
    assert not arrived.is_picked


@pytest.mark.parametrize("streaming", [False, True])
def test_keep_alive_lines_do_not_hold_off_the_time_out_or_stop(workspace, server, remote, streaming):
    conversation = replace(played(workspace, strategy="full"), on_text=(lambda text: None) if streaming else None)
    server.script = ["keep alive", "keep alive"]
    with pytest.raises(ModelError, match=r"sent nothing for 0.5 seconds"):
        replace(conversation, model=replace(remote, timeout=0.5)).ask("Mine.")
    stop = threading.Event()
    threading.Thread(target=lambda: (wait_for(lambda: len(server.bodies) == 2), stop.set())).start()
    with pytest.raises(ModelError, match="You stopped this run"):
        replace(conversation, model=replace(remote, timeout=60, stop=stop)).resume(conversation.history.latest)
    assert workspace.backend.running == set()
    assert open_question(conversation.history.latest).text == "Mine."


def act(page, chance, number):
    """One thing that a user might do. Gives the text that they typed, if any."""
    text, end = f"Typed {number}.", page.end
    page.outcomes[:] = chance.choice([[], [], ["fail"], ["ok", "fail"]])
    match chance.choice(
        ["ask"] * 3
        + ["retry", "drop", "edit", "summary", "remove", "flip", "switch", "reload", "preview"]
        + ["select"] * 2
    ):
        case "ask":
            page.do(states.ask, text)
            return text
        case "retry" if page.history.is_stuck(end):
            page.do(states.retry)
        case "drop" if page.history.is_stuck(end):
            page.do(states.drop_question, reword=chance.random() < 0.5)
        case "edit" if messages := states.shown(page.state, page.history).messages:
            page.do(states.edit_message, chance.choice(messages).id, text)
            return text
        case "summary" if page.conversation.strategy.has_summary_field:
            page.state = states.before_editing(page.state, page.history)
            on_screen = page.end if page.state.preview else states.shown(page.state, page.history)
            state, [edit] = states.edit_summary(page.state, page.history, text)
            assert edit.at is on_screen
            page.run(state, [edit])
            return text
        case "preview":
            page.state = states.with_preview(page.state, page.history)
        case "remove" if messages := page.history.tip(end).messages:
            page.do(states.remove, [chance.choice(messages).id])
        case "flip" if page.conversation.strategy.has_summary_field:
            page.flip()
        case "switch":
            page.switch(chance.choice(list(STRATEGIES)))
        case "reload":
            page.reload()
        case "select":
            page.state = states.select(page.state, page.history, chance.choice(page.history.checkpoints).id)
            return None
    return ""


def work_on_screen(page):
    """What the user has put into the branch on screen: their own inputs, and their changes by hand."""
    history = page.history
    line = history.line(states.shown(page.state, history))
    inputs = {m.id for row in line if history.node(row) == "__start__" for m in history.changes[row.id].added}
    dropped = {m.id for row in line if row.source == "update" for m in history.changes[row.id].removed}
    waiting = {message.id for turn in page.conversation.waiting_turns() for message in turn}
    return inputs | waiting, {row.id for row in manual_changes(history, line)}, dropped


@pytest.mark.parametrize("seed", range(12))
def test_in_any_order_nothing_vanishes_nothing_doubles_and_a_question_can_be_asked(workspace, seed):
    chance = random.Random(seed)
    page = Page(played(workspace, chance.choice(["dinner", "picnic"]), chance.choice(list(STRATEGIES))))
    for number in range(14):
        (inputs, changes, dropped), selected = work_on_screen(page), page.state.selected
        typed = act(page, chance, number)
        history, (inputs_now, changes_now, _) = page.history, work_on_screen(page)
        if typed is not None and page.state.selected != selected and not (page.state.notice and page.state.notice.link):
            assert inputs - dropped - inputs_now == set()
            assert changes - changes_now == set()
        if typed:
            stored = [m.text for m in history.versions] + [
                row.summary.text for row in history.checkpoints if row.summary
            ]
            assert typed in stored or (page.state.draft == typed)
        for row in history.checkpoints:
            counts = Counter(m.text for m in row.messages if m.role == "human" and m.text.startswith("Typed"))
            assert max(counts.values(), default=1) == 1
            assert len({m.id for m in row.messages}) == len(row.messages)
    page.outcomes.clear()
    if history.is_stuck(page.end):
        page.do(states.drop_question, reword=False)
    page.do(states.ask, "The last question?")
    assert page.history.calls_at(states.shown(page.state, page.history))[-1].input[-1].text == "The last question?"
    assert page.end.next == ()


def test_remove_at_a_shared_step_acts_on_the_branch_that_was_last_written():
    said = builders.human("Hi")
    history = builders.thread(builders.row(0, said), builders.row(1, said), builders.row(2, said, parent=0))
    _, [operation] = states.remove(states.InspectState("t", "c000"), history, ["Hi"])
    assert operation.at.id == "c002"
