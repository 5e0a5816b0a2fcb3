"""Writes call records in the format that `log_reader.py` describes and reads."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import blake2b

from inspector.core.thread.records import Call, Message
from inspector.database.connection import Database, Execute
from inspector.recording.log_reader import ListStep, message_body, saved_messages, state_messages, steps_from


def save(database: Database, thread_id: str, call: Call) -> None:
    """A call is saved when it starts, so that one which never returns still shows its input, and again when it ends.

    Each save has the whole call. So it can be repeated, and it can go to a file that missed the start.
    """
    with database.transaction() as execute:
        if not execute("SELECT 1 FROM inspector_calls WHERE thread_id = ? AND id = ?", thread_id, call.id):
            _save_start(execute, thread_id, call)
        if call.seconds is not None:
            _save_end(execute, thread_id, call)


def _save_start(execute: Execute, thread_id: str, call: Call) -> None:
    last = execute("SELECT node, call_id, position, digests FROM inspector_last_inputs WHERE thread_id = ?", thread_id)
    base_id, base = next(((key, text.split()) for node, key, _, text in last if node == call.node), (None, []))
    position = 1 + max((row[2] for row in last), default=0)
    digests, steps = _save_list(execute, thread_id, saved_messages(call), base)
    execute(
        """INSERT INTO inspector_calls (thread_id, id, position, base_id, input, node, checkpoint_id, namespace,
           started, model, tools, settings, details) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        *(thread_id, call.id, position, base_id, json.dumps(steps), call.node, call.checkpoint_id),
        *(call.namespace, call.started, call.model),
        *(_save_text(execute, thread_id, text) for text in (call.tools, call.settings)),
        _details(call, None),
    )
    execute(
        """INSERT INTO inspector_last_inputs VALUES (?, ?, ?, ?, ?) ON CONFLICT (thread_id, node) DO UPDATE
           SET call_id = excluded.call_id, position = excluded.position, digests = excluded.digests""",
        *(thread_id, call.node, call.id, position, " ".join(digests)),
    )


def _save_end(execute: Execute, thread_id: str, call: Call) -> None:
    usage = (call.usage.input_tokens, call.usage.output_tokens, call.usage.cached_tokens) if call.usage else (None,) * 3
    reply, final_steps = call.output, None
    output = reply and _save_text(execute, thread_id, message_body(reply), _message_digest(reply))
    if call.final_state:
        own = [_message_digest(message) for message in saved_messages(call)]
        _, final_steps = _save_list(execute, thread_id, state_messages(call.final_state), own)
    execute(
        """UPDATE inspector_calls SET output = ?, input_tokens = ?, output_tokens = ?, cached_tokens = ?,
           seconds = ?, finish_reason = ?, error = ?, details = ? WHERE thread_id = ? AND id = ?""",
        *(output, *usage, call.seconds, call.finish_reason, call.error, _details(call, final_steps)),
        *(thread_id, call.id),
    )


def _details(call: Call, final_steps: list[ListStep] | None) -> str | None:
    provider = {
        name: value for name, value in asdict(call.provider).items() if value is not None and value is not False
    }
    details = {
        "provider": provider or None,
        "agent": call.agent or None,
        "written_tokens": call.usage.written_tokens if call.usage else None,
        "state_at": len(call.input) if call.state else None,
        "run": asdict(call.run) if call.run else None,
        "final_state": final_steps,
    }
    given = {name: value for name, value in details.items() if value is not None}
    return json.dumps(given) if given else None


def _save_list(
    execute: Execute, thread_id: str, messages: Sequence[Message], base: Sequence[str]
) -> tuple[list[str], list[ListStep]]:
    """Saves the messages that `base` lacks. Gives the digest of each message, and the list as steps over `base`."""
    digests = [_message_digest(message) for message in messages]
    steps = steps_from(base, digests)
    by_digest = dict(zip(digests, messages, strict=True))
    for digest in (step for step in steps if isinstance(step, str)):
        _save_text(execute, thread_id, message_body(by_digest[digest]), digest)
    return digests, steps


def _save_text(execute: Execute, thread_id: str, body: str, digest: str = "") -> str | None:
    if not body:
        return None
    digest = digest or _digest(body)
    execute("INSERT INTO inspector_texts VALUES (?, ?, ?) ON CONFLICT DO NOTHING", thread_id, digest, body)
    return digest


def _message_digest(message: Message) -> str:
    """Not of the saved JSON, which is slow to make for every message of every input."""
    return _digest(repr((message.fingerprint, message.id, message.name, message.is_summary)))


def _digest(body: str) -> str:
    return blake2b(body.encode(), digest_size=8).hexdigest()
