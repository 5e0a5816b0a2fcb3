"""Finds why a thread lost, doubled or leaked something. The rules are in this package's files, by subject."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from inspector.core.doctor import (
    fate,
    forgetting,
    message_list,
    origin,
    outcome,
    removals,
    runs,
    size,
    storage,
    summaries,
    tool_calls,
)
from inspector.core.doctor.rule import CheckedThread, Rule, Severity, Sighting
from inspector.core.thread.answers import unrecorded_replies
from inspector.core.thread.history import History
from inspector.core.thread.rebuilding import GUESSED
from inspector.core.thread.timeline import starts_turn
from inspector.core.verdicts.truncation import Count
from inspector.core.words import counted, name_numbers, shortened

SEVERITIES = ("error", "warning", "info")
COVERAGE = (
    *("threads", "checkpoints", "unreadable_checkpoints", "unplaced_calls", "unseen_calls"),
    *("threads_without_calls", "threads_without_checkpoints", "threads_without_storage"),
)
Found = tuple[Rule, Sighting]
_MANY_THREADS = 5
ONE_TURN_THREADS = Rule(
    "one-turn-threads", "info", "If they are one conversation, pass the same thread_id with each turn.", None
)
RULES: list[Rule] = [
    value
    for module in (
        storage,
        message_list,
        removals,
        tool_calls,
        summaries,
        origin,
        fate,
        outcome,
        forgetting,
        size,
        runs,
    )
    for value in vars(module).values()
    if isinstance(value, Rule)
] + [ONE_TURN_THREADS]
CALL_CHECKS = [rule.code for rule in RULES if rule.needs_calls]
INPUT_CHECKS = [rule.code for rule in RULES if rule.checks_inputs]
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
    coverage_counts: Counter[str]  # by the names in COVERAGE
    one_turn_threads: tuple[tuple[str, str], ...]  # each one's id and first checkpoint
    origins: tuple[origin.Origins, ...]

    @property
    def threads(self) -> int:
        return self.coverage_counts["threads"]

    @property
    def has_checked_nothing(self) -> bool:
        """There was something to check, and none of it could be read."""
        return 0 < self.threads == self.coverage_counts["unreadable_threads"]

    @property
    def skipped_checks(self) -> list[str]:
        counts = self.coverage_counts
        skipped = [
            *(CALL_CHECKS if counts["threads_without_calls"] else ()),
            *(STORAGE_CHECKS if counts["threads_without_storage"] else ()),
            *(rule.code for rule in RULES if counts["threads_without_checkpoints"] and not rule.checks_inputs),
        ]
        return list(dict.fromkeys(skipped))

    @property
    def coverage(self) -> str:
        counts = self.coverage_counts
        text = f"Checked {counted(self.threads, 'thread')}"
        if counts["checkpoints"]:
            unreadable = counts["unreadable_checkpoints"]
            text += f": {counted(counts['checkpoints'], 'checkpoint')}, "
            text += f"{unreadable:,} unreadable" if unreadable else "all readable"
        text += "."
        if without := counts["threads_without_calls"]:
            text += f" Skipped in {counted(without, 'thread')} with no call records: {', '.join(CALL_CHECKS)}."
        if without := counts["threads_without_checkpoints"]:
            text += f" In {counted(without, 'thread')} with no checkpoints, only these ran: {', '.join(INPUT_CHECKS)}."
        if counts["threads_without_storage"]:
            text += f" The server's API cannot support: {', '.join(STORAGE_CHECKS)}."
        if counts["unseen_calls"]:
            text += f" Not checked: {counted(counts['unseen_calls'], 'call')} whose input is not recorded."
        if counts["unplaced_calls"] and counts["checkpoints"]:
            text += f" Checked by their input alone: {counted(counts['unplaced_calls'], 'call')} with no matching step."
        return text


def diagnose(history: History, count: Count) -> Diagnosis:
    """Each cause is reported once, where it first shows. Oldest first."""
    subject = CheckedThread(history, count)
    rules = [rule for rule in RULES if history.shows_storage or not rule.needs_storage]
    seen = [(rule, sighting) for rule in rules if rule.check for sighting in rule.check(subject)]
    seen = [
        (rule, sighting) for rule, sighting in seen if not (rule.is_general and _is_explained(history, sighting, seen))
    ]

    def order(found: Found) -> tuple[object, ...]:
        rule, sighting = found
        is_weak = sighting.is_doubtful or _rests_on_a_guess(history, rule, sighting)
        return is_weak, history.position.get(sighting.checkpoint.id, len(history.position)), rule is outcome.node_error

    first: dict[tuple[Rule, str], Sighting] = {}
    for rule, sighting in sorted(seen, key=order):
        first.setdefault((rule, sighting.cause), sighting)
    kept = [(rule, sighting) for (rule, _), sighting in first.items()]
    turns = sum(starts_turn(history, row) or not row.parent_id for row in history.root)
    is_one_turn = turns == 1 and sum(message.is_from_user for message in history.latest.messages) == 1
    origins = origin.origins_of(subject)
    return Diagnosis(
        tuple(_finding(history, rule, sighting, kept) for rule, sighting in kept),
        _coverage(subject),
        ((history.thread_id, history.root[0].id),) if is_one_turn else (),
        (origins,) if origins else (),
    )


def _coverage(subject: CheckedThread) -> Counter[str]:
    history = subject.history
    unreadable = sum(bool(row.problem) for row in history.checkpoints)
    has_content = bool(history.checkpoints or history.calls or history.damage)
    return Counter(
        threads=int(has_content),
        unreadable_threads=int(has_content and unreadable == len(history.checkpoints) and not subject.calls),
        checkpoints=len(history.checkpoints),
        unreadable_checkpoints=unreadable,
        threads_without_calls=int(bool(history.checkpoints) and len(history.calls) == len(history.unplaced_calls)),
        threads_without_checkpoints=int(has_content and not history.checkpoints),
        unseen_calls=len(history.calls) - len(subject.calls) + len(unrecorded_replies(history)),
        unplaced_calls=len(history.unplaced_calls),
        threads_without_storage=int(not history.shows_storage),
    )


def _is_explained(history: History, seen: Sighting, others: Sequence[Found]) -> bool:
    """Whether another rule names the cause of an error, or reports a fault about the same message."""
    causes = [
        (rule, each) for rule, each in others if not (rule.is_general or each.is_doubtful or rule.severity == "info")
    ]
    if seen.error:
        return _cause_of(history, seen, causes) is not None
    return seen.cause != "user" and any(set(seen.messages) & set(each.messages) for _, each in causes)


def _rests_on_a_guess(history: History, rule: Rule, sighting: Sighting) -> bool:
    return rule.reads_list and not sighting.is_in_input and sighting.checkpoint.id in history.guessed


def _finding(history: History, rule: Rule, sighting: Sighting, others: Sequence[Found]) -> Finding:
    row, text, fix = sighting.checkpoint, sighting.message, sighting.fix or rule.fix
    if rule is outcome.node_error and (cause := _cause_of(history, sighting, others)):
        text = f"{text} The cause is {cause.code}."
        fix = f"Fix {cause.code} first. Resuming with the same input fails again."
    ids = tuple(dict.fromkeys(message.id for message in sighting.messages if message.id in history.numbers))
    place = [
        f"Step {history.label(row)}" if history.get(row.id) else "",
        "" if rule is outcome.node_error else sighting.node or history.node(row),  # an error's text names its node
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
        f"{', '.join(filter(None, place))}: {text}".removeprefix(": "),
        fix,
        sighting.fix_code if sighting.fix else rule.fix_code,
        ids,
        is_unconfirmed,
    )


def _cause_of(history: History, failure: Sighting, findings: Sequence[Found]) -> Rule | None:
    """An earlier finding that the error's own words point to."""
    row = failure.checkpoint
    # A failure inside a subgraph is stored on its parent's step too, which is older than the subgraph's steps.
    earlier = [rule for rule, each in findings if history.top(each.checkpoint).id <= row.id or not history.get(row.id)]
    causes = [rule for rule in earlier if rule.explains and re.search(rule.explains, failure.error, re.IGNORECASE)]
    return next((rule for rule in causes if rule is size.context_overflow), next(iter(causes), None))


def combined(parts: Sequence[Diagnosis]) -> Diagnosis:
    """Also checks what only a whole store can show."""
    findings = [finding for part in parts for finding in part.findings]
    counts: Counter[str] = Counter()
    for part in parts:
        counts.update(part.coverage_counts)
    one_turn = tuple(each for part in parts for each in part.one_turn_threads)
    if len(one_turn) == counts["threads"] >= _MANY_THREADS:
        rule = ONE_TURN_THREADS
        text = (
            f"Should a thread hold more than one turn? All {len(one_turn):,} hold one, so no turn sees an earlier one."
        )
        findings.append(Finding(rule.code, rule.severity, *one_turn[0], text, rule.fix))
    rule = origin.foreign_message
    for thread, got, text in origin.from_other_threads([each for part in parts for each in part.origins]):
        message = f"{got.node}: {text}"
        findings.append(Finding(rule.code, rule.severity, thread.thread_id, got.step_id, message, origin.SHARED_FIX))
    return Diagnosis(tuple(findings), counts, one_turn, ())


def by_code(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Grouped, worst first. A node's error comes after the findings of its severity, which may be its cause."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.severity, finding.code), []).append(finding)
    return sorted(
        groups.values(),
        key=lambda group: (SEVERITIES.index(group[0].severity), group[0].code == "node-error", -len(group)),
    )
