"""The lesson's steps, read from Markdown files that a teacher can edit. See docs/teaching.md for their format."""

import os
import tomllib
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from inspector.core.errors import InspectorError
from inspector.paths import user_path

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

    key: str
    title: str
    minutes: int = 5
    scenario: str
    compare: bool = False  # each question on its own fork, as on the Compare page
    question: int = Field(1, ge=1)  # the one that a comparison shows and measures
    predict: str
    measure: Measure
    fact: str = ""  # by default, the first phrase that the measured question needs
    panels: tuple[PanelName, ...]
    runs: tuple[RunSpec, ...] = Field(min_length=1)
    setting: str
    explanation: str

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len({run.label for run in self.runs}) < len(self.runs):
            raise ValueError("each run needs a label of its own")
        if any((panel in ("columns", "work")) != self.compare for panel in self.panels):
            raise ValueError("columns and work are the panels for compare = true, and the only ones")
        return self

    @property
    def picks_runs(self) -> bool:
        return self.measure in ("got_fact", "costliest")


class Record(BaseModel, extra="forbid", frozen=True):
    """The lesson's last page, from record.toml."""

    steps: tuple[str, ...]  # whose runs become the record table's columns
    checks: tuple[str, str, str]
    exit_questions: tuple[str, ...]


def lesson_folder() -> Path:
    return user_path(os.environ.get("INSPECTOR_LESSON") or Path(__file__).with_name("lesson"))


def load_lesson() -> tuple[list[Step], Record]:
    file = lesson_folder()
    try:
        steps = []
        for file in sorted(lesson_folder().glob("*.md")):
            _, front, body = file.read_text("utf-8-sig").split("+++", 2)
            setting, explanation = body.split("## Explain", 1)
            texts = {"key": file.stem, "setting": setting.strip(), "explanation": explanation.strip()}
            steps.append(Step.model_validate({**tomllib.loads(front), **texts}))
        file = lesson_folder() / "record.toml"
        return steps, Record.model_validate(tomllib.loads(file.read_text("utf-8-sig")))
    except ValidationError as error:
        problem = f"{' '.join(map(str, error.errors()[0]['loc']))}: {error.errors()[0]['msg']}"
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        problem = str(error)
    except ValueError:
        problem = 'it needs settings between two "+++" lines, and a "## Explain" heading'
    except OSError as error:
        problem = str(error.strerror)
    raise InspectorError(f"The lesson file {file.name} cannot be used. {problem}.")
