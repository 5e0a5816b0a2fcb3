"""The lesson's steps, read from Markdown files that a teacher can edit. See docs/teaching.md for their format."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Scenario
from inspector.core.words import contains, counted, shortened
from inspector.paths import user_path
from inspector.scenarios.catalog import builtin, load_scenario
from inspector.strategies.catalog import STRATEGIES

RECORD_PAGE = "record"
_BUILT_IN = Path(__file__).with_name("lesson")
Measure = Literal["got_fact", "costliest", "stored", "sent", "earlier", "calls"]
PanelName = Literal["timeline", "stored", "sent", "summary", "removal", "columns", "work"]


class RunSpec(BaseModel, extra="forbid", frozen=True):
    """One run of a lesson step, as its file describes it."""

    label: str
    strategy: str = "full"
    ask: tuple[int, ...] = (1,)  # the scenario's questions, counted from 1
    budget: int | None = Field(None, ge=0)
    send_summary: bool = True
    remove_all_but: int | None = Field(None, ge=0)
    editable: bool = False  # the learner sets its budget and summary instructions


class Step(BaseModel, extra="forbid", frozen=True):
    """One lesson file."""

    file: str  # its name, without .md
    id: str = ""
    title: str
    minutes: int = 5
    scenario: str
    compare: bool = False  # each question on its own fork, as on the Compare page
    question: int = Field(1, ge=1)  # the one that a comparison shows and measures
    predict: str
    measure: Measure
    fact: str = ""  # by default, the first phrase that the measured question needs
    panels: tuple[PanelName, ...]
    code: bool = False  # shows the function that builds the input, under the run
    runs: tuple[RunSpec, ...] = Field(min_length=1)
    setting: str
    explanation: str
    is_twin: bool = False  # another step has the same name, but for its number

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len({run.label for run in self.runs}) < len(self.runs):
            raise ValueError("each run needs a label of its own")
        if any((panel in ("columns", "work")) != self.compare for panel in self.panels):
            raise ValueError("columns and work are the panels for compare = true, and the only ones")
        return self

    @property
    def key(self) -> str:
        return self.id or self.file

    def is_named(self, name: str) -> bool:
        """A step is known by its id, or else its file's name. The number counts only if two steps share the rest."""
        return name == self.key or (not self.is_twin and unnumbered(name) == unnumbered(self.key))

    @property
    def picks_runs(self) -> bool:
        return self.measure in ("got_fact", "costliest")


class ExitQuestion(BaseModel, extra="forbid", frozen=True):
    """Written as its text alone, or as a table. An id keeps its answers when it is reworded."""

    text: str
    id: str = ""
    screen: str = Field("", pattern=r"^(/\w*(\?[\w=&.%-]+)?)?$")  # the address of a page of this app

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return {"text": given} if isinstance(given, str) else given

    @property
    def key(self) -> str:
        return f"question {self.id}" if self.id else self.text


class Record(BaseModel, extra="forbid", frozen=True):
    """The lesson's last page, from record.toml."""

    steps: tuple[str, ...]  # whose runs become the record table's columns
    checks: tuple[str, str, str]
    exit_questions: tuple[ExitQuestion, ...]

    @property
    def questions(self) -> list[ExitQuestion]:
        return list({question.key: question for question in self.exit_questions}.values())


@dataclass(frozen=True, slots=True)
class Lesson:
    """The steps that can run, and every mistake that was found in the files."""

    steps: list[Step]
    record: Record
    problems: list[str]

    @property
    def recorded_steps(self) -> list[Step]:
        """The steps whose runs go into the record."""
        named = (step for name in self.record.steps for step in self.steps if step.is_named(name) or name == step.file)
        return [step for step in dict.fromkeys(named) if step.compare]


def lesson_folder() -> Path:
    return user_path(os.environ.get("INSPECTOR_LESSON") or _BUILT_IN)


def built_in_checks() -> list[str]:
    return list(tomllib.loads((_BUILT_IN / "record.toml").read_text("utf-8"))["checks"])


def scenario_of(step: Step) -> Scenario:
    return builtin().get(step.scenario) or load_scenario(str(lesson_folder() / step.scenario))


def unnumbered(name: str) -> str:
    return re.sub(r"^\d+[-_ .]*(?=\D)", "", name)


def load_lesson() -> Lesson:
    folder, problems = lesson_folder(), []
    if not folder.is_dir():
        raise InspectorError(f"The lesson folder {folder} does not exist. Correct INSPECTOR_LESSON.")
    steps: list[Step] = []
    for file in sorted(folder.glob("*.[mM][dD]*")):
        if file.suffix != ".md":
            if file.name.lower().endswith((".md", ".md.txt")) and not file.name.lower().startswith("readme"):
                problems.append(f"{file.name} is left out. A step's name must end in .md, in small letters.")
            continue
        try:
            text = file.read_text("utf-8-sig")
            if file.stem.lower() == "readme" and "+++" not in text:
                continue
            step = _read_step(file.stem, text)
            if step.key in (other.key for other in steps):
                raise InspectorError(f"id = {step.key!r}: an earlier step has it. Each step needs its own.")
            if step.key == RECORD_PAGE:
                raise InspectorError(f"id = {step.key!r}: that is the last page's address. Give the step another id.")
            problems += [f"{file.name}: {doubt}" for doubt in _check_step(step)]
            steps.append(step)
        except (InspectorError, OSError, ValueError) as error:
            problems.append(f"{file.name} is left out. {_described(error, Step)}")
    names = Counter(unnumbered(step.key) for step in steps)
    steps = [step.model_copy(update={"is_twin": names[unnumbered(step.key)] > 1}) for step in steps]
    try:
        record = Record.model_validate(tomllib.loads((folder / "record.toml").read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        problems.append(f"record.toml is left out. {_described(error, Record)}")
        record = Record(steps=(), checks=("", "", ""), exit_questions=())
    return Lesson(steps, record, problems + [f"record.toml: {doubt}" for doubt in _check_record(record, steps)])


def _read_step(name: str, text: str) -> Step:
    if text.count("+++") < 2 or "## Explain" not in text.split("+++", 2)[2]:
        raise InspectorError('It needs settings between two "+++" lines, and a "## Explain" heading.')
    _, front, body = text.split("+++", 2)
    setting, explanation = body.split("## Explain", 1)
    texts = {"file": name, "setting": setting.strip(), "explanation": explanation.strip()}
    return Step.model_validate({**tomllib.loads(front), **texts})


def _check_step(step: Step) -> list[str]:
    """Raises for a mistake that stops the step from running. Gives those that do not."""
    if step.scenario not in builtin() and not (lesson_folder() / step.scenario).is_file():
        valid = ", ".join(builtin())
        raise InspectorError(f"scenario = {step.scenario!r}: use a file in the lesson's folder, or one of {valid}.")
    scenario, doubts = scenario_of(step), []
    asked: dict[str, tuple[int, ...]] = {"question": (step.question,)}
    for number, run in enumerate(step.runs, 1):
        asked[f"runs {number}, ask"] = run.ask
        if run.strategy not in STRATEGIES:
            raise InspectorError(f"runs {number}, strategy = {run.strategy!r}: use one of {', '.join(STRATEGIES)}.")
        doubts += [f"runs {number}, {ignored}" for ignored in _ignored_settings(run)]
        if step.compare and run.remove_all_but is not None:
            doubts.append(f"runs {number}, remove_all_but = {run.remove_all_but}: ignored with compare = true.")
        if step.compare and "ask" in run.model_fields_set:
            doubts.append(f"runs {number}, ask = {list(run.ask)}: ignored with compare = true. Use question.")
    for key, numbers in asked.items():
        if not numbers or not all(1 <= n <= len(scenario.questions) for n in numbers):
            has = counted(len(scenario.questions), "question")
            raise InspectorError(f"{key} = {list(numbers)}: {step.scenario} has {has}, counted from 1.")
    if not step.compare and "question" in step.model_fields_set:
        doubts.append(f"question = {step.question}: ignored without compare = true. Use ask in each run.")
    measured = [scenario.questions[(step.question if step.compare else run.ask[-1]) - 1] for run in step.runs]
    if step.measure == "got_fact" and not step.fact and not all(question.needs for question in measured):
        doubts.append('measure = "got_fact": there is no fact to look for. Set fact, or give the question needs.')
    if step.fact and not _can_hold_fact(step, scenario):
        doubts.append(f"fact = {step.fact!r}: no message of {step.scenario} holds it. Use a message's own words.")
    return doubts


def _ignored_settings(run: RunSpec) -> Iterator[str]:
    strategy = STRATEGIES[run.strategy]
    has_budget = any(setting.name == "budget" for setting in strategy.settings)
    if run.budget is not None and not has_budget:
        yield f"budget = {run.budget}: ignored, because {run.strategy} has no budget."
    if not run.send_summary and not strategy.has_summary_field:
        yield f"send_summary = false: ignored, because {run.strategy} has no summary field."
    if run.editable and not (has_budget or strategy.summarizes):
        yield f"editable = true: ignored, because {run.strategy} has no budget and writes no summary."


def _can_hold_fact(step: Step, scenario: Scenario) -> bool:
    earlier = [] if step.compare else [scenario.questions[n - 1].text for run in step.runs for n in run.ask[:-1]]
    if earlier and scenario.tools:
        return True  # an earlier turn's tool result may hold it, which only a run shows
    texts = [*(message.shown for message in scenario.messages), *(each.text for each in scenario.documents), *earlier]
    return any(contains(text, step.fact) for text in texts)


def _check_record(record: Record, steps: list[Step]) -> Iterator[str]:
    compared = [step for step in steps if step.compare]
    for name in record.steps:
        if not any(step.is_named(name) or name == step.file for step in compared):
            valid = ", ".join(step.key for step in compared) or "there is none"
            yield f"steps holds {name!r}. Use steps with compare = true: {valid}."
    keys = [question.key for question in record.exit_questions]
    for number, question in enumerate(record.exit_questions, 1):
        if (first := keys.index(question.key) + 1) < number:
            yield f"exit_questions {number} = {question.id or question.text!r}: it repeats {first}, and is shown once."


def _described(error: Exception, model: type[BaseModel]) -> str:
    if isinstance(error, ValidationError):
        return " ".join(_described_field(each, model) for each in error.errors() if each["type"] != "too_short") or (
            "runs: a step needs at least one."
        )
    return str(error.strerror if isinstance(error, OSError) else error)


def _described_field(error: Mapping[str, Any], model: type[BaseModel]) -> str:
    key = " ".join(str(part + 1) if isinstance(part, int) else f", {part}" for part in error["loc"])
    key = key.replace(" ,", ",").removeprefix(", ")
    if error["type"] == "missing":
        return f"{key} is missing."
    if not key:
        return f"{error['msg'].removeprefix('Value error, ').capitalize()}."
    problem = "use a list, in [square brackets]" if error["type"] == "tuple_type" else error["msg"]
    if error["type"] == "extra_forbidden":
        inner: dict[str, type[BaseModel]] = {"runs": RunSpec, "exit_questions": ExitQuestion}
        holder = inner.get(error["loc"][0], model)
        valid = [name for name in holder.model_fields if name not in ("file", "setting", "explanation", "is_twin")]
        problem = f"there is no such key. Use {', '.join(valid)}"
    return f"{key} = {shortened(repr(error['input']), 60)}: {problem}."
