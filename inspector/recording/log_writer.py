"""Writes call records in the format that `log_reader.py` describes and reads."""

import json
from hashlib import blake2b

from inspector.core.records import Call, Message
from inspector.database.connection import Database, Execute
from inspector.recording.log_reader import message_body, steps_from


def save(database: Database, thread_id: str, call: Call) -> None:
    """A call is saved twice: when it starts, and with its result when it ends."""
    if call.seconds is None:
        _save_start(database, thread_id, call)
    else:
        _save_end(database, thread_id, call)


def _save_start(database: Database, thread_id: str, call: Call) -> None:
    """Before the call is made, so that one which never returns still shows what it was sent."""
    digests = [_message_digest(message) for message in call.input]
    with database.transaction() as execute:
        last = execute(
            "SELECT node, call_id, position, digests FROM inspector_last_inputs WHERE thread_id = ?", thread_id
        )
        base_id, base = next(((key, text.split()) for node, key, _, text in last if node == call.node), (None, []))
        position = 1 + max((row[2] for row in last), default=0)
        steps = steps_from(base, digests)
        messages = dict(zip(digests, call.input, strict=True))
        for digest in (step for step in steps if isinstance(step, str)):
            _save_text(execute, thread_id, message_body(messages[digest]), digest)
        execute(
            """INSERT INTO inspector_calls (thread_id, id, position, base_id, input, node, checkpoint_id, namespace,
               started, model, tools, settings) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            *(thread_id, call.id, position, base_id, json.dumps(steps), call.node, call.checkpoint_id),
            *(call.namespace, call.started, call.model),
            *(_save_text(execute, thread_id, text) for text in (call.tools, call.settings)),
        )
        execute(
            """INSERT INTO inspector_last_inputs VALUES (?, ?, ?, ?, ?) ON CONFLICT (thread_id, node) DO UPDATE
               SET call_id = excluded.call_id, position = excluded.position, digests = excluded.digests""",
            *(thread_id, call.node, call.id, position, " ".join(digests)),
        )


def _save_end(database: Database, thread_id: str, call: Call) -> None:
    usage = (call.usage.input_tokens, call.usage.output_tokens, call.usage.cached_tokens) if call.usage else (None,) * 3
    with database.transaction() as execute:
        reply = call.output
        output = reply and _save_text(execute, thread_id, message_body(reply), _message_digest(reply))
        execute(
            """UPDATE inspector_calls SET output = ?, input_tokens = ?, output_tokens = ?, cached_tokens = ?,
               seconds = ?, finish_reason = ?, error = ? WHERE thread_id = ? AND id = ?""",
            *(output, *usage, call.seconds, call.finish_reason, call.error, thread_id, call.id),
        )


def _save_text(execute: Execute, thread_id: str, body: str, digest: str = "") -> str | None:
    if not body:
        return None
    digest = digest or _digest(body)
    execute("INSERT INTO inspector_texts VALUES (?, ?, ?) ON CONFLICT DO NOTHING", thread_id, digest, body)
    return digest


def _message_digest(message: Message) -> str:
    """Not of the saved JSON, which is slow to make for every message of every input."""
    return _digest(repr((message.content, message.id, message.name, message.is_summary)))


def _digest(body: str) -> str:
    return blake2b(body.encode(), digest_size=8).hexdigest()
