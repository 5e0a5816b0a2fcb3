"""Finds why a thread lost, doubled or leaked something. The rules are in this package's files, by subject."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from inspector.core.doctor import forgetting, inputs, message_list, removals, runs, size, storage, summaries, tool_calls
from inspector.core.doctor.rule import CheckedThread, Rule, Severity, Sighting
from inspector.core.thread.history import History
from inspector.core.thread.rebuilding import GUESSED
from inspector.core.thread.records import Checkpoint
from inspector.core.thread.timeline import starts_turn
from inspector.core.verdicts.truncation import Count
from inspector.core.words import counted, name_numbers, shortened

SEVERITIES = ("error", "warning", "info")
_MANY_THREADS = 5
ONE_TURN_THREADS = Rule(
    "one-turn-threads", "info", "If they are one conversation, pass the same thread_id with each turn.", None
)
RULES: list[Rule] = [
    value
    for module in (storage, message_list, removals, tool_calls, summaries, inputs, forgetting, size, runs)
    for value in vars(module).values()
    if isinstance(value, Rule)
] + [ONE_TURN_THREADS]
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
    fix_code: str = ""
    message_ids: tuple[str, ...] = ()
    is_unconfirmed: bool = False  # it would be a fault, but it rests on messages that we rebuilt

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
    one_turn_threads: tuple[tuple[str, str], ...]  # each one's id and first checkpoint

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
    subject = CheckedThread(history, count)
    rules = [rule for rule in RULES if history.shows_storage or not rule.needs_storage]
    seen = [(rule, sighting) for rule in rules if rule.check for sighting in rule.check(subject)]
    first: dict[tuple[Rule, str], Sighting] = {}
    seen.sort(
        key=lambda pair: (_rests_on_a_guess(history, *pair), pair[1].checkpoint.id, pair[0] is storage.node_error)
    )
    for rule, sighting in seen:
        first.setdefault((rule, sighting.cause), sighting)
    kept = [(rule, sighting) for (rule, _), sighting in first.items()]
    findings = tuple(_finding(history, rule, sighting, kept) for rule, sighting in kept)
    turns = sum(starts_turn(history, row) or not row.parent_id for row in history.root)
    is_one_turn = turns == 1 and sum(message.is_from_user for message in history.latest.messages) == 1
    is_stored = bool(history.checkpoints)
    return Diagnosis(
        findings,
        threads=int(is_stored),
        checkpoints=len(history.checkpoints),
        unreadable_checkpoints=sum(bool(row.problem) for row in history.checkpoints),
        threads_without_calls=int(is_stored and len(history.calls) == len(history.unplaced_calls)),
        unplaced_calls=len(history.unplaced_calls),
        threads_without_storage=int(not history.shows_storage),
        one_turn_threads=((history.thread_id, history.root[0].id),) if is_one_turn else (),
    )


def _rests_on_a_guess(history: History, rule: Rule, sighting: Sighting) -> bool:
    return rule.reads_list and not sighting.is_in_input and sighting.checkpoint.id in history.guessed


def _finding(history: History, rule: Rule, sighting: Sighting, others: Sequence[tuple[Rule, Sighting]]) -> Finding:
    row, text, fix = sighting.checkpoint, sighting.message, sighting.fix or rule.fix
    if rule is storage.node_error and (cause := _cause_of(history, row, others)):
        text = f"{text} The cause is {cause.code}."
        fix = f"Fix {cause.code} first. Resuming with the same input fails again."
    ids = tuple(dict.fromkeys(message.id for message in sighting.messages if message.id in history.numbers))
    place = [
        f"Step {history.label(row)}" if row.id else "",
        "" if rule is storage.node_error else sighting.node or history.node(row),  # an error's text names its node
        name_numbers([history.numbers[key] for key in ids]),
    ]
    severity = "info" if sighting.is_doubtful else rule.severity
    is_unconfirmed = severity != "info" and _rests_on_a_guess(history, rule, sighting)
    if is_unconfirmed:
        severity, text = "info", f"{text} This may not be so: {GUESSED}."
    return Finding(
        rule.code,
        severity,
        history.thread_id,
        row.id,
        f"{', '.join(filter(None, place))}: {text}",
        fix,
        sighting.fix_code if sighting.fix else rule.fix_code,
        ids,
        is_unconfirmed,
    )


def _cause_of(history: History, row: Checkpoint, findings: Sequence[tuple[Rule, Sighting]]) -> Rule | None:
    """An earlier finding that the error's own words point to."""
    errors = " ".join(map(str, history.errors(row)))
    # A failure inside a subgraph is stored on its parent's step too, which is older than the subgraph's steps.
    earlier = [rule for rule, each in findings if history.top(each.checkpoint).id <= row.id and rule.explains]
    causes = [rule for rule in earlier if re.search(rule.explains, errors, re.IGNORECASE)]
    return next((rule for rule in causes if rule is size.context_overflow), next(iter(causes), None))


def combined(parts: Sequence[Diagnosis]) -> Diagnosis:
    """Also checks what only a whole store can show."""
    findings = [finding for part in parts for finding in part.findings]
    threads = sum(part.threads for part in parts)
    one_turn = tuple(each for part in parts for each in part.one_turn_threads)
    if len(one_turn) == threads >= _MANY_THREADS:
        rule = ONE_TURN_THREADS
        text = f"Should a thread hold more than one turn? All {threads:,} hold one, so no turn sees an earlier one."
        findings.append(Finding(rule.code, rule.severity, *one_turn[0], text, rule.fix))
    return Diagnosis(
        tuple(findings),
        threads,
        sum(part.checkpoints for part in parts),
        sum(part.unreadable_checkpoints for part in parts),
        sum(part.threads_without_calls for part in parts),
        sum(part.unplaced_calls for part in parts),
        sum(part.threads_without_storage for part in parts),
        one_turn,
    )


def by_code(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Grouped, worst first. A node's error comes after the findings of its severity, which may be its cause."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.severity, finding.code), []).append(finding)
    return sorted(
        groups.values(),
        key=lambda group: (SEVERITIES.index(group[0].severity), group[0].code == "node-error", -len(group)),
    )
