"""What a hand-in holds for marking, and a class's hand-ins as one table. Their text is untrusted."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, ValidationError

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
    key: str = ""  # it outlasts a rewording; files of 0.3.0 have none


class FirstGuess(BaseModel, frozen=True):
    """With no guess, the step was not done."""

    step: str
    question: str
    guess: str | None = None
    answer: str = ""
    key: str = ""
    result: Literal["right", "wrong", "to check", "not done"] | None = None

    @property
    def mark(self) -> str:
        if self.guess is None:
            return "not done"
        return self.result or ("right" if self.guess == self.answer else "wrong")


Item = TypeVar("Item", Written, FirstGuess)


class HandIn(BaseModel, frozen=True):
    """The file holds this as JSON, beside what it shows."""

    name: str
    written: list[Written]
    guesses: list[FirstGuess]
    flags: list[str]  # judgements that their runs contradict
    learner: str = ""
    round: str = ""  # changes when the lesson is started again, perhaps by the next student at that computer
    time: AwareDatetime = datetime.min.replace(tzinfo=UTC)

    @property
    def score(self) -> str:
        marks = Counter(guess.mark for guess in self.guesses)
        to_check = f", {marks['to check']} to check" if marks["to check"] else ""
        return f"{marks['right']} of {len(self.guesses)} right{to_check}"


@dataclass(frozen=True, slots=True)
class ClassWork:
    """The hand-ins that count, and each other file with the reason why it does not."""

    hand_ins: Sequence[HandIn]
    left_out: Sequence[tuple[str, str]]

    @property
    def title(self) -> str:
        return f"{counted(len(self.hand_ins), 'hand-in')}, and {counted(len(self.left_out), 'file')} left out"


def read_class(files: Iterable[tuple[str, bytes]]) -> ClassWork:
    """Takes each file's name and content. Each student's newest file counts."""
    found, left_out = [], []
    for file, data in files:
        try:
            found.append((file, _read(data)))
        except InspectorError as error:
            left_out.append((file, str(error)))
    counted_files: dict[object, str] = {}  # by each sign that tells whose file it is
    newest = []
    for file, work in sorted(found, key=lambda pair: pair[1].time, reverse=True):
        signs = [work.round, (work.learner, folded(work.name))] if work.learner else [work.model_dump_json()]
        newer = next((counted_files[sign] for sign in signs if sign in counted_files), None)
        counted_files = dict.fromkeys(signs, newer or file) | counted_files
        if newer is None:
            newest.append((file, work))
        else:
            left_out.append((file, f"The same student handed in {newer}, which is counted."))
    return ClassWork(_with_distinct_names(newest), left_out)


def _with_distinct_names(files: Sequence[tuple[str, HandIn]]) -> list[HandIn]:
    """A name that is missing, or that two students have, gets the file's name beside it."""
    names = [" ".join(work.name.split()) for _, work in files]
    copies = Counter(map(folded, names))
    named = [
        work.model_copy(
            update={"name": name if name and copies[folded(name)] == 1 else f"{name or 'no name'} ({file})"}
        )
        for name, (file, work) in zip(names, files, strict=True)
    ]
    return sorted(named, key=lambda work: folded(work.name))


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
    return _by_question(work, lambda each: [(f"{guess.step}: {guess.question}", guess) for guess in each.guesses])


def _answers(work: ClassWork) -> dict[str, list[tuple[str, str]]]:
    found = _by_question(work, lambda each: [(written.question, written) for written in each.written])
    return {question: [(name, written.answer) for name, written in given] for question, given in found.items()}


def _by_question(
    work: ClassWork, listed: Callable[[HandIn], list[tuple[str, Item]]]
) -> dict[str, list[tuple[str, Item]]]:
    """Under its newest wording. A question is known by its key, or else by its text, so a rewording splits no row."""
    headings: dict[str, str] = {}  # by each key and text that a question has had
    rows: dict[str, list[tuple[str, Item]]] = {}
    for each in sorted(work.hand_ins, key=lambda each: each.time, reverse=True):
        used = set()  # two steps of one lesson can ask the same
        for heading, item in listed(each):
            names = [name for name in (item.key, heading, item.question) if name]
            known = (headings[name] for name in names if name in headings and headings[name] not in used)
            heading = next(known, heading)
            used.add(heading)
            headings = dict.fromkeys(names, heading) | headings
            rows.setdefault(heading, []).append((each.name, item))
    return {heading: sorted(given, key=lambda pair: folded(pair[0])) for heading, given in rows.items()}


def _misses(given: Sequence[tuple[str, FirstGuess]]) -> list[object]:
    marks = Counter(guess.mark for _, guess in given)
    wrong = Counter(guess.guess for _, guess in given if guess.mark == "wrong")
    commonest = [f"“{guess}” by {count}" for guess, count in wrong.most_common(3) if count == max(wrong.values())]
    return [f"{marks['wrong']} of {marks['wrong'] + marks['right']}", marks["not done"], "; ".join(commonest)]
