"""The format of call records, and reading them. `log_writer.py` writes them.

Each distinct message is saved once per thread, under a digest. An input is a list of steps over the input of an
earlier call: `[start, stop]` copies a run of it, and a digest adds a message. So the records grow linearly.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

from inspector.core.errors import InspectorError
from inspector.core.history import History
from inspector.core.records import Call, Message, ToolCall, Usage
from inspector.core.secrets import MASK
from inspector.database.format import check_format
from inspector.stores.decode import stored_forms
from inspector.stores.search import Match, Needle
from inspector.stores.sqlite import SmallQueries

Step = str | list[int]


def message_body(message: Message) -> str:
    return json.dumps({name: value for name, value in asdict(message).items() if value or name == "text"})


def steps_from(base: Sequence[str], digests: Sequence[str]) -> list[Step]:
    places = {digest: index for index, digest in reversed(list(enumerate(base)))}
    steps: list[Step] = []
    for digest in digests:
        run = steps[-1] if steps else None
        if isinstance(run, list) and run[1] < len(base) and base[run[1]] == digest:
            run[1] += 1
        else:
            steps.append([places[digest], places[digest] + 1] if digest in places else digest)
    return steps


class CallLog:
    """The call records in one database, read-only."""

    def __init__(self, db: SmallQueries) -> None:
        if not db.columns("inspector_format"):
            raise InspectorError(f"{db.label} holds no call records. Name the file that was given to Recorder.")
        for (version,) in db.query("SELECT version FROM inspector_format"):
            check_format(db.label, version)
        self.db = db

    def thread_ids(self) -> list[str]:
        return [thread_id for (thread_id,) in self.db.query("SELECT DISTINCT thread_id FROM inspector_last_inputs")]

    def last_checkpoints(self) -> dict[str, str]:
        """By thread, the newest checkpoint that a call read."""
        return dict(self.db.query("SELECT thread_id, max(checkpoint_id) FROM inspector_calls GROUP BY thread_id"))

    def all_stamps(self) -> dict[str, object]:
        sql = "SELECT thread_id, count(*), count(seconds) FROM inspector_calls GROUP BY thread_id"
        return {thread_id: tuple(counts) for thread_id, *counts in self.db.query(sql)}

    def stamp(self, thread_id: str) -> tuple[int, ...]:
        """How many calls have begun, and how many have ended."""
        sql = "SELECT count(*), count(seconds) FROM inspector_calls WHERE thread_id = ?"
        return self.db.query(sql, thread_id)[0]

    def find(self, needle: Needle, thread_ids: Iterable[str]) -> Iterator[Match]:
        for thread_id in thread_ids:
            for (body,) in self.db.query("SELECT body FROM inspector_texts WHERE thread_id = ?", thread_id):
                if needle.in_json(body):
                    yield Match(thread_id, None, "call record")

    def read(self, thread_id: str, known: Sequence[Call] = (), stored: History | None = None) -> tuple[Call, ...]:
        """Oldest first. Reuses the finished calls in `known` and the messages of `stored`, and masks its keys."""
        try:
            return self._read(thread_id, {call.id: call for call in known if call.seconds is not None}, stored)
        except (ValueError, KeyError, TypeError):
            raise InspectorError(f"The call records in {self.db.label} are damaged. Restore the file.") from None

    def _read(self, thread_id: str, known: dict[str, Call], stored: History | None) -> tuple[Call, ...]:
        cached = "cached_tokens" if "cached_tokens" in self.db.columns("inspector_calls") else "NULL"  # format 1
        sql = f"""SELECT id, base_id, input, node, checkpoint_id, namespace, started, model, tools, settings, output,
                        input_tokens, output_tokens, {cached}, seconds, finish_reason, error
                 FROM inspector_calls WHERE thread_id = ? ORDER BY position, started"""
        rows = self.db.query(sql, thread_id)
        # After the calls, so that none of their texts is missing.
        bodies = dict(self.db.query("SELECT digest, body FROM inspector_texts WHERE thread_id = ?", thread_id))
        shared = {message: message for message in stored.versions} if stored else {}
        hidden = [form.decode() for secret in (stored.secrets if stored else ()) for form in stored_forms(secret)]
        messages: dict[str, Message] = {}

        def masked(text: str) -> str:
            for form in hidden:
                text = text.replace(form, "*" * max(len(form), len(MASK)))
            return text

        def message(digest: str) -> Message:
            if digest not in messages:
                fields = json.loads(masked(bodies[digest]))
                fields["tool_calls"] = tuple(ToolCall(**call) for call in fields.get("tool_calls", ()))
                messages[digest] = shared.get(read := Message(**fields), read)
            return messages[digest]

        calls: dict[str, Call] = {}
        for key, base_id, steps, node, checkpoint_id, namespace, started, model, tools, settings, *result in rows:
            if key in known:
                calls[key] = known[key]
                continue
            sent: list[Message] = []
            for step in json.loads(steps):
                sent += [message(step)] if isinstance(step, str) else calls[base_id].input[step[0] : step[1]]
            output, input_tokens, output_tokens, cached_tokens, seconds, finish_reason, error = result
            calls[key] = Call(
                id=key,
                node=node,
                checkpoint_id=checkpoint_id,
                input=tuple(sent),
                namespace=namespace,
                started=started,
                model=model,
                tools=masked(bodies[tools]) if tools else "",
                settings=bodies[settings] if settings else "",
                output=message(output) if output else None,
                usage=None if input_tokens is None else Usage(input_tokens, output_tokens, cached_tokens),
                seconds=seconds,
                finish_reason=finish_reason or "",
                error=masked(error or ""),
            )
        return tuple(calls.values())
