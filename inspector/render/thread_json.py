"""The JSON that `run`, `timeline` and `doctor` print."""

from dataclasses import asdict
from typing import Any

from inspector.core.cost.input_parts import Breakdown, breakdowns
from inspector.core.cost.prices import TokenCounter
from inspector.core.cost.prompt_cache import Cached, estimate_cached
from inspector.core.doctor import COVERAGE, Diagnosis
from inspector.core.thread.history import History
from inspector.core.thread.messages import plain
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.verdicts.stored_vs_sent import Status, compare_call
from inspector.core.verdicts.truncation import truncation_notice

_LISTED_FATES = (Status.WITHHELD, Status.CHANGED, Status.UNKNOWN)


def thread_json(history: History, state: Checkpoint, counter: TokenCounter) -> dict[str, Any]:
    sizes, cached = breakdowns(history, counter), estimate_cached(history.calls, counter.one)
    return {
        "thread_id": history.thread_id,
        "summary": state.summary.text if state.summary else None,
        "messages": [{"id": message.id, **_message(message)} for message in state.messages],
        "checkpoints": [_checkpoint(history, checkpoint) for checkpoint in history.root],
        "calls": [_call(history, call, counter, sizes[call.id], cached[call.id]) for call in history.calls],
    }


def _message(message: Message) -> dict[str, Any]:
    described: dict[str, Any] = {"role": message.role, "text": message.text}
    if message.tool_calls:
        described["tool_calls"] = plain(message)["tool_calls"]
    return described


def _checkpoint(history: History, checkpoint: Checkpoint) -> dict[str, Any]:
    change = history.changes[checkpoint.id]
    described = {
        "id": checkpoint.id,
        "parent_id": checkpoint.parent_id,
        "step": checkpoint.step,
        "source": checkpoint.source,
        "node": history.node(checkpoint),
        "message_count": len(checkpoint.messages),
        "added": [message.id for message in change.added],
        "removed": [message.id for message in change.removed],
    }
    notes = {"rebuilt": sorted(checkpoint.rebuilt), "unreadable": checkpoint.problem}
    return described | {key: value for key, value in notes.items() if value}


def _call(history: History, call: Call, counter: TokenCounter, size: Breakdown, cached: Cached) -> dict[str, Any]:
    result, row, compared = history.result_of(call), history.row_of(call), compare_call(history, call)
    reported = call.usage.cached_tokens if call.usage else None
    return {
        "node": call.node,
        "checkpoint_id": call.checkpoint_id or None,
        "result_checkpoint_id": result.id if result else None,
        "input": [_message(message) for message in call.input],
        "input_tokens": size.message_tokens,
        "parts": size.parts,
        "cached_tokens": cached.messages if reported is None else reported,
        "cached_tokens_reported": reported is not None,
        "output": call.output.text if call.output else None,
        "model": call.model,
        "usage": call.usage and {"input_tokens": call.usage.input_tokens, "output_tokens": call.usage.output_tokens},
        "error": call.error or None,
        "shown_at": row.id if row else None,
        **{str(fate): [message.id for message in compared.with_fate(fate)] for fate in _LISTED_FATES},
        "input_truncated": bool(truncation_notice(history, call, counter)),
    }


def diagnosis_json(diagnosis: Diagnosis, selection: str = "") -> dict[str, Any]:
    counts = {name: diagnosis.coverage_counts[name] for name in COVERAGE}
    coverage = {**counts, "skipped_checks": diagnosis.skipped_checks, "selection": selection or None}
    return {"findings": list(map(asdict, diagnosis.findings)), "coverage": coverage}
