"""The format of call records, and reading them. `log_writer.py` writes them.

Each distinct message is saved once per thread, under a digest. An input is a list of steps over the input of an
earlier call: `[start, stop]` copies a run of it, and a digest adds a message. So the records grow linearly.

`details` is JSON. With `state_at`, the list goes on past the input, from that place, with the state that the node read.
`final_state` is a list of steps over the call's own list. A state's summary and documents are saved as messages with
the roles `summary` and `document`.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace

from inspector.core.errors import InspectorError
from inspector.core.secrets import MASK
from inspector.core.thread.history import History
from inspector.core.thread.messages import block_texts
from inspector.core.thread.records import (
    Call,
    Checkpoint,
    GraphRun,
    Message,
    Named,
    ProviderContext,
    Summary,
    ToolCall,
    Usage,
)
from inspector.core.verdicts.stored_vs_sent import documents
from inspector.database.format import check_format
from inspector.stores.decode import stored_forms
from inspector.stores.search import Match, Needle
from inspector.stores.sqlite import SmallQueries

ListStep = str | list[int]


def message_body(message: Message) -> str:
    return json.dumps({name: value for name, value in asdict(message).items() if value or name == "text"})


def saved_messages(call: Call) -> tuple[Message, ...]:
    return call.input + state_messages(call.state) if call.state else call.input


def state_messages(state: Checkpoint) -> tuple[Message, ...]:
    parts = [Message("document", passage["page_content"]) for passage in documents(state)]
    if state.summary:
        parts.append(Message("summary", state.summary.text, state.summary.message_id, state.summary.where))
    return (*state.messages, *parts)


def _state_from(saved: Sequence[Message]) -> Checkpoint:
    passages = [Named("Document", {"page_content": each.text}) for each in saved if each.role == "document"]
    return Checkpoint(
        "",
        messages=tuple(each for each in saved if each.role not in ("summary", "document")),
        summary=next((Summary(each.text, each.name, each.id) for each in saved if each.role == "summary"), None),
        fields={"documents": passages} if passages else {},
    )


def steps_from(base: Sequence[str], digests: Sequence[str]) -> list[ListStep]:
    places = {digest: index for index, digest in reversed(list(enumerate(base)))}
    steps: list[ListStep] = []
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
        self.label = db.label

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
        # A call of a run that has no checkpointer may be saved once more, when the run ends.
        finished = {call.id: call for call in known if call.seconds is not None and not call.run}
        try:
            return self._read(thread_id, finished, stored)
        except (ValueError, KeyError, TypeError):
            raise InspectorError(f"The call records in {self.db.label} are damaged. Restore the file.") from None

    def _read(self, thread_id: str, known: dict[str, Call], stored: History | None) -> tuple[Call, ...]:
        columns = self.db.columns("inspector_calls")  # an earlier format lacks some
        newer = ", ".join(name if name in columns else "NULL" for name in ("cached_tokens", "details"))
        sql = f"""SELECT id, base_id, input, node, checkpoint_id, namespace, started, model, tools, settings, output,
                        input_tokens, output_tokens, seconds, finish_reason, error, {newer}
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
                read = Message(**fields)
                if read.blocks:  # an earlier format saved only the text of plain text blocks
                    read = replace(read, text="\n".join(block_texts(json.loads(read.blocks), bool(read.tool_calls))))
                messages[digest] = shared.get(read, read)
            return messages[digest]

        def listed(steps: list[ListStep], base: Sequence[Message]) -> tuple[Message, ...]:
            found: list[Message] = []
            for step in steps:
                found += [message(step)] if isinstance(step, str) else base[step[0] : step[1]]
            return tuple(found)

        calls: dict[str, Call] = {}
        for key, base_id, steps, node, checkpoint_id, namespace, started, model, tools, settings, *result in rows:
            if key in known:
                calls[key] = known[key]
                continue
            saved = listed(json.loads(steps), saved_messages(calls[base_id]) if base_id else ())
            output, input_tokens, output_tokens, seconds, finish_reason, error, cached_tokens, details = result
            details = json.loads(details or "{}")
            state_at, run = details.get("state_at"), details.get("run")
            calls[key] = Call(
                id=key,
                node=node,
                checkpoint_id=checkpoint_id,
                input=saved[:state_at],
                namespace=namespace,
                started=started,
                model=model,
                tools=masked(bodies[tools]) if tools else "",
                settings=bodies[settings] if settings else "",
                output=message(output) if output else None,
                usage=None
                if input_tokens is None
                else Usage(input_tokens, output_tokens, cached_tokens, details.get("written_tokens")),
                agent=details.get("agent", ""),
                seconds=seconds,
                finish_reason=finish_reason or "",
                error=masked(error or ""),
                provider=ProviderContext(**details.get("provider", {})),
                state=None if state_at is None else _state_from(saved[state_at:]),
                run=GraphRun(run["id"], run["graph"], tuple(run["nodes"])) if run else None,
                final_state=_state_from(listed(details["final_state"], saved)) if "final_state" in details else None,
            )
        return tuple(calls.values())
