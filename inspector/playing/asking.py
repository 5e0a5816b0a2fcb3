"""Asks a scenario's questions under an option. Each run is a saved thread, so what has run once is never run again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from inspector.core.errors import ModelError, ProviderError
from inspector.core.scoring.answers import COMPARED, fork_end, loaded, score_answers
from inspector.core.scoring.outcome import Checks, Option, Outcome
from inspector.core.setup.scenario import Question, Scenario
from inspector.core.setup.settings import Settings
from inspector.core.thread.history import History
from inspector.core.thread.messages import turn_start
from inspector.core.thread.records import Message
from inspector.graphs.built_in import langchain_counter
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain
from inspector.scenarios.catalog import is_builtin
from inspector.stores.source import Progress
from inspector.strategies.catalog import strategy_named
from inspector.strategies.strategy import Chat
from inspector.threads.cache_keys import column_key
from inspector.threads.conversation import Conversation
from inspector.threads.erasure import delete
from inspector.threads.workspace import Kind, Workspace

DEFAULT_STRATEGIES = ("full", "trim", "summary-recent")
_SPARE_RESULTS = 15


@dataclass(frozen=True)
class AskedRun:
    """One strategy, with its settings, to run on a scenario."""

    workspace: Workspace
    scenario: Scenario
    option: Option
    model: ModelChoice
    kind: Kind = "compare"

    @property
    def settings(self) -> Settings:
        assert self.option.settings
        return self.option.settings

    @cached_property
    def cache_key(self) -> str:
        return column_key(self.kind, self.scenario, self.settings, self.model, tokens.counter().name)

    @property
    def history(self) -> History:
        thread = self.workspace.find_by_key(self.cache_key)
        return self.workspace.backend.history(thread.id) if thread else History("", ())

    def calls_needed(self) -> int:
        """Without tool rounds, which only the model decides."""
        history, strategy = self.history, strategy_named(self.settings.strategy)
        answers = sum(not fork_end(history, question)[1] for question in self.scenario.questions)
        if not strategy.compaction or (loaded(history) and not strategy.runs_each_call):
            return answers
        messages = [to_langchain(message) for message in self.scenario.messages]
        asked = [to_langchain(Message("human", ""))] if strategy.runs_each_call else []
        chat = Chat(messages, asked, strategy.numbers(self.settings), langchain_counter(tokens.counter()))
        summaries = answers if strategy.runs_each_call else 1
        return answers + (summaries if strategy.compaction.plan(chat).to_summarize else 0)

    def outcome(self, checks: Checks) -> Outcome:
        is_own = not is_builtin(self.scenario)
        return score_answers(self.option, self.history, self.scenario.questions, checks, excuses_stand_in=is_own)

    def run(self, question: Question) -> None:
        """Takes one question to its answer. A failure stays in the thread, where `outcome` finds it."""
        kind: Kind = "disposable" if self.kind == "compare" and not self.model.is_real else self.kind
        thread = self.workspace.find_by_key(self.cache_key) or self.workspace.create(
            self.scenario, self.settings, kind, cache_key=self.cache_key
        )
        conversation = Conversation(
            self.workspace, replace(thread, settings=self.settings), self.model, metadata=COMPARED
        )
        history = conversation.history
        if not history.checkpoints:
            conversation.send(self.scenario.messages, answering=False)
        elif not loaded(history):
            conversation.resume(history.latest, answering=False)
        history = conversation.history
        end, answered = fork_end(history, question)
        after_answer = strategy_named(self.settings.strategy).node("after")
        stop = [after_answer] if after_answer else []
        if end is None:
            turn = (Message("human", question.text), *question.rounds)
            conversation.send(turn, loaded(history), answering=True, stop_before=stop)
        elif not answered:
            conversation.resume(end, stop_before=stop)


def run_comparison(runs: Sequence[AskedRun], progress: Progress | None = None) -> None:
    """Goes on past a failed cell, but stops when the server fails twice in a row; the rest waits for the next run."""
    cells = [(run, question) for run in runs for question in run.scenario.questions]
    failures, unloadable = 0, None
    for done, (run, question) in enumerate(cells):
        if progress:
            progress(done, len(cells))
        if run is unloadable or fork_end(run.history, question)[1]:
            continue
        try:
            run.run(question)
            failures = 0
        except ModelError as error:
            failures += isinstance(error, ProviderError)
            unloadable = None if loaded(run.history) else run
            if failures == 2:
                return


def drop_old_results(workspace: Workspace, runs: Sequence[AskedRun]) -> None:
    """Of the disposable threads that these runs do not need, only the newest stay. Another tab may be showing those."""
    needed = {run.cache_key for run in runs}
    spare = [each.id for each in workspace.threads() if each.kind == "disposable" and each.cache_key not in needed]
    delete(workspace, spare[_SPARE_RESULTS:])


def results_of(workspace: Workspace, scenario: Scenario) -> list[str]:
    """The ids of the threads in which a conversation was compared."""
    whole = [message.fingerprint for message in scenario.messages]
    forms = (whole, whole[: turn_start(scenario.messages)])  # its last turn may have served as the question
    found = []
    for thread in workspace.threads():
        if thread.kind in ("compare", "disposable"):
            loading = workspace.backend.history(thread.id).checkpoints[1:2]
            if any([message.fingerprint for message in row.messages] in forms for row in loading):
                found.append(thread.id)
    return found
