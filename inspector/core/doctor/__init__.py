"""Finds why a thread lost, doubled or leaked something. The rules are in this package's files, by subject."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.core.doctor import inputs, removals, storage, summaries, tool_calls
from inspector.core.doctor.rule import Rule, Severity, Sighting, Subject
from inspector.core.history import History
from inspector.core.truncation import Count
from inspector.core.words import counted, shortened

RULES: list[Rule] = [
    value
    for module in (storage, removals, tool_calls, summaries, inputs)
    for value in vars(module).values()
    if isinstance(value, Rule)
]
CALL_CHECKS = [rule.code for rule in RULES if rule.needs_calls]
STORAGE_CHECKS = [rule.code for rule in RULES if rule.needs_storage]


@dataclass(frozen=True, slots=True)
class Finding:
    """One cause in one thread, at the first checkpoint that shows it."""

    code: str
    severity: Severity
    thread_id: str
    checkpoint_id: str
    message: str
    fix: str

    def __repr__(self) -> str:
        return f"Finding({self.severity} {self.code}: {shortened(self.message, 80)!r})"


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """The findings for one or more threads, and how much could be checked."""

    findings: tuple[Finding, ...]
    threads: int
    checkpoints: int
    unreadable_checkpoints: int
    threads_without_calls: int
    unplaced_calls: int
    threads_without_storage: int

    @property
    def skipped_checks(self) -> list[str]:
        return [
            *(CALL_CHECKS if self.threads_without_calls else ()),
            *(STORAGE_CHECKS if self.threads_without_storage else ()),
        ]

    @property
    def coverage(self) -> str:
        unreadable = f"{self.unreadable_checkpoints:,} unreadable" if self.unreadable_checkpoints else "all readable"
        text = f"Checked {counted(self.threads, 'thread')}: {counted(self.checkpoints, 'checkpoint')}, {unreadable}."
        if self.threads_without_calls:
            without = counted(self.threads_without_calls, "thread")
            text += f" Skipped in {without} with no call records: {', '.join(CALL_CHECKS)}."
        if self.threads_without_storage:
            text += f" The server's API cannot support: {', '.join(STORAGE_CHECKS)}."
        if self.unplaced_calls:
            text += f" Not checked: {counted(self.unplaced_calls, 'recorded call')} with no matching step."
        return text


def diagnose(history: History, count: Count) -> Diagnosis:
    """Each cause is reported once, where it first shows. Oldest first."""
    subject = Subject(history, count)
    rules = [rule for rule in RULES if history.shows_storage or not rule.needs_storage]
    seen = [(rule, sighting) for rule in rules for sighting in rule.check(subject)]
    first: dict[tuple[Rule, str], Sighting] = {}
    for rule, sighting in sorted(seen, key=lambda pair: pair[1].checkpoint.id):
        first.setdefault((rule, sighting.cause), sighting)
    findings = tuple(
        Finding(rule.code, rule.severity, history.thread_id, sighting.checkpoint.id, sighting.message, rule.fix)
        for (rule, _), sighting in first.items()
    )
    is_stored = bool(history.checkpoints)
    return Diagnosis(
        findings,
        threads=int(is_stored),
        checkpoints=len(history.checkpoints),
        unreadable_checkpoints=sum(bool(row.problem) for row in history.checkpoints),
        threads_without_calls=int(is_stored and len(history.calls) == len(history.unplaced_calls)),
        unplaced_calls=len(history.unplaced_calls),
        threads_without_storage=int(not history.shows_storage),
    )


def combined(parts: Sequence[Diagnosis]) -> Diagnosis:
    return Diagnosis(
        tuple(finding for part in parts for finding in part.findings),
        sum(part.threads for part in parts),
        sum(part.checkpoints for part in parts),
        sum(part.unreadable_checkpoints for part in parts),
        sum(part.threads_without_calls for part in parts),
        sum(part.unplaced_calls for part in parts),
        sum(part.threads_without_storage for part in parts),
    )
