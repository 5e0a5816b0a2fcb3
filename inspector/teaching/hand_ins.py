"""What a hand-in holds for marking, and a class's hand-ins as one table. Their text is untrusted."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from inspector.core.errors import InspectorError
from inspector.core.words import counted, folded
from inspector.render.csv_file import csv_bytes
from inspector.render.html import Paging, render, table_html

LARGEST_FILE = 2_000_000  # bytes
_WORK = re.compile(rb'<script type="application/json" id="hand-in">(.*?)</script>', re.DOTALL)
Section = tuple[str, list[str], list[list[object]]]  # a title, heads and rows


class Written(BaseModel, frozen=True):
    """An answer in the student's own words."""

    question: str
    answer: str


class FirstGuess(BaseModel, frozen=True):
    """With no guess, the step was not done."""

    step: str
    question: str
    guess: str | None = None
    answer: str = ""

    @property
    def mark(self) -> str:
        if self.guess is None:
            return "not done"
        return "right" if self.guess == self.answer else "wrong"


class HandIn(BaseModel, frozen=True):
    """The file holds this as JSON, beside what it shows."""

    name: str
    written: list[Written]
    guesses: list[FirstGuess]
    flags: list[str]  # judgements that their runs contradict

    @property
    def score(self) -> str:
        return f"{sum(guess.mark == 'right' for guess in self.guesses)} of {len(self.guesses)} right"


@dataclass(frozen=True, slots=True)
class ClassWork:
    """The hand-ins that count, and each other file with the reason why it does not."""

    hand_ins: Sequence[HandIn]
    left_out: Sequence[tuple[str, str]]

    @property
    def title(self) -> str:
        return f"{counted(len(self.hand_ins), 'hand-in')}, and {counted(len(self.left_out), 'file')} left out"


def read_class(files: Iterable[tuple[str, bytes]]) -> ClassWork:
    """Takes each file's name and content. A hand-in with no name goes by its file's."""
    found: dict[str, tuple[str, HandIn]] = {}
    left_out = []
    for file, data in files:
        try:
            work = _read(data)
        except InspectorError as error:
            left_out.append((file, str(error)))
            continue
        name = " ".join(work.name.split()) or f"(no name: {file})"
        if folded(name) in found:
            left_out.append((file, f"It repeats the name {name}. Only {found[folded(name)][0]} is counted."))
        else:
            found[folded(name)] = (file, work.model_copy(update={"name": name}))
    return ClassWork([work for _, (_, work) in sorted(found.items())], left_out)


def _read(data: bytes) -> HandIn:
    if len(data) > LARGEST_FILE:
        raise InspectorError("It is too large to be a hand-in.")
    found = _WORK.match(data, max(data.find(b'<script type="application/json"'), 0))
    if not found and b">Predictions</h2>" in data:
        raise InspectorError("It is from an older version. Open it to read it, or ask for a new download.")
    if not found:
        raise InspectorError("It is not a hand-in.")
    try:
        return HandIn.model_validate_json(found[1])
    except ValidationError:
        raise InspectorError("It is a damaged hand-in. Ask for a new download.") from None


def sections(work: ClassWork) -> list[Section]:
    students: list[list[object]] = [[each.name, each.score, "\n".join(each.flags)] for each in work.hand_ins]
    guesses: list[list[object]] = [[question, *_misses(given)] for question, given in _guesses(work).items()]
    found: list[Section] = [
        ("Files that are left out", ["File", "Why"], [[*row] for row in work.left_out]),
        ("First guesses", ["Question", "Missed by", "Not done by", "Commonest wrong guess"], guesses),
        ("Students", ["Student", "First guesses", "Judgements that the run contradicts"], students),
    ]
    for question, answers in _answers(work).items():
        found.append((question, ["Student", "Answer"], [[name, text or "(not answered)"] for name, text in answers]))
    return [section for section in found if section[2]]


def class_html(work: ClassWork) -> str:
    return render("report", title=work.title, sections=_tables(work))


def tables_html(work: ClassWork) -> str:
    return render("sections", sections=_tables(work))


def _tables(work: ClassWork) -> list[tuple[str, str]]:
    return [(title, table_html(heads, rows, Paging(everything=True))) for title, heads, rows in sections(work)]


def class_csv(work: ClassWork) -> bytes:
    """One row for each answer, grouped by question."""
    heads = [
        "question",
        "student",
        "answer",
        "mark",
        "right_answer",
        "missed_by",
        "not_done_by",
        "commonest_wrong_guess",
    ]
    rows: list[list[object]] = []
    for question, given in _guesses(work).items():
        misses = _misses(given)
        rows += [[question, name, each.guess, each.mark, each.answer, *misses] for name, each in given]
    rows += [[question, *answer] for question, answers in _answers(work).items() for answer in answers]
    rows += [["Judgement that the run contradicts", each.name, flag] for each in work.hand_ins for flag in each.flags]
    rows += [["Total", each.name, "", each.score] for each in work.hand_ins]
    rows += [["File that is left out", file, why] for file, why in work.left_out]
    return csv_bytes(heads, [row + [""] * (len(heads) - len(row)) for row in rows])


def _guesses(work: ClassWork) -> dict[str, list[tuple[str, FirstGuess]]]:
    by_question: dict[str, list[tuple[str, FirstGuess]]] = {}
    for each in work.hand_ins:
        for guess in each.guesses:
            by_question.setdefault(f"{guess.step}: {guess.question}", []).append((each.name, guess))
    return by_question


def _answers(work: ClassWork) -> dict[str, list[tuple[str, str]]]:
    by_question: dict[str, list[tuple[str, str]]] = {}
    for each in work.hand_ins:
        for written in each.written:
            by_question.setdefault(written.question, []).append((each.name, written.answer))
    return by_question


def _misses(given: Sequence[tuple[str, FirstGuess]]) -> list[object]:
    marks = Counter(guess.mark for _, guess in given)
    wrong = Counter(guess.guess for _, guess in given if guess.mark == "wrong")
    commonest = [f"“{guess}” by {count}" for guess, count in wrong.most_common(3) if count == max(wrong.values())]
    return [f"{marks['wrong']} of {marks['wrong'] + marks['right']}", marks["not done"], "; ".join(commonest)]
