"""What judges and the visitor have made of open facts. No text is saved, so erasing a thread leaves none here."""

from dataclasses import dataclass

from inspector.core.verdicts.summary_match import Judgement, OpenFact, Reading
from inspector.core.words import contains, sentences
from inspector.threads.workspace import Workspace

LEARNER = "the learner"
_NOTE = "judged "


@dataclass(frozen=True, slots=True)
class SavedJudge:
    """A `Judge` that only looks up, so it spends nothing."""

    # A fact's key, the judge, the reading, and the place of the quote among the summary's sentences.
    saved: tuple[tuple[str, str, Reading | None, int | None], ...] = ()

    def __call__(self, fact: OpenFact) -> Judgement | None:
        for key, judge, reading, place in self.saved:
            if key == fact.key:
                return Judgement(judge, reading, "" if place is None else sentences(fact.summary)[place])
        return None


def saved_judge(workspace: Workspace) -> SavedJudge:
    notes = workspace.notes(_NOTE).items()
    return SavedJudge(
        tuple((name.removeprefix(_NOTE), judge, reading, place) for name, (judge, reading, place) in notes)
    )


def save_judgement(workspace: Workspace, fact: OpenFact, judgement: Judgement | None) -> None:
    """None opens the fact again."""
    if judgement is None:
        workspace.delete_note(_NOTE + fact.key)
        return
    start = next(iter(sentences(judgement.quote)), "")
    place = next((place for place, each in enumerate(sentences(fact.summary)) if start and contains(each, start)), None)
    workspace.save_note(_NOTE + fact.key, [judgement.judge, judgement.reading, place])


def forget_readings(workspace: Workspace) -> None:
    """Forgets the learner's own judgements."""
    for name, note in workspace.notes(_NOTE).items():
        if note[0] == LEARNER:
            workspace.delete_note(name)
