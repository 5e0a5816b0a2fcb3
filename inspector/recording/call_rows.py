"""A call as a row and some texts. The lines of a calls file and the app's tables both hold these.

Each distinct message is saved once per thread, under a digest. A row's `input` is a list of steps over the list of an
earlier call, its base: `[start, stop]` copies a run of it, and a digest adds a message. So the records grow linearly.

The list can go on past the input. From `details.state_at` on, it has the state that the node read, in which a summary
and documents are messages with the roles `summary` and `document`. From `details.ids_at` on, it has the ids of the
messages that the node read, each behind a `#`. `details.final_state` is a list of steps over the call's own list.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from hashlib import blake2b
from typing import Any, NamedTuple

from inspector.core.memory_cache import memoize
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
    size_of,
)
from inspector.core.verdicts.stored_vs_sent import documents
from inspector.stores.decode import masked, masked_message

Step = str | list[int]
Text = str | dict[str, Any]  # tool schemas or settings, or a message's fields; a table holds those as JSON
ID_MARK = "#"
_USUAL = asdict(ProviderContext())
DAMAGE = (ValueError, LookupError, TypeError, AttributeError)  # what reading a row that is not whole can raise


class Row(NamedTuple):
    """One call. `tools`, `settings` and `output` are digests."""

    id: str
    base_id: str | None = None
    input: Sequence[Step] = ()
    node: str = ""
    checkpoint_id: str = ""
    namespace: str = ""
    started: str = ""
    model: str = ""
    tools: str | None = None
    settings: str | None = None
    output: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float | None = None
    finish_reason: str | None = None
    error: str | None = None
    cached_tokens: int | None = None
    details: Mapping[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Recorded:
    """What a source of calls has of one thread, oldest first."""

    calls: tuple[Call, ...] = ()
    tool_runs: tuple[Call, ...] = ()
    damaged: int = 0  # records that cannot be read
    gap: str = ""  # why the source, an export, may lack some calls


def fullest(calls: Iterable[Call], damaged: int = 0) -> Recorded:
    """A call is saved when it starts and again when it ends. Of each, this keeps the copy that says the most."""
    kept: dict[str, Call] = {}
    for call in calls:
        if call.id not in kept or _progress(call) > _progress(kept[call.id]):
            kept[call.id] = call
    ordered = sorted(kept.values(), key=lambda call: call.started)
    model_calls = tuple(call for call in ordered if not call.is_tool_run)
    return Recorded(model_calls, tuple(call for call in ordered if call.is_tool_run), damaged)


def _progress(call: Call) -> tuple[bool, bool]:
    return call.seconds is not None, call.final_state is not None


# Writing


def list_of(call: Call) -> list[str]:
    """The list that the call's `input` steps stand for."""
    return [*map(_message_digest, _saved_messages(call)), *(ID_MARK + key for key in call.read_ids or ())]


def to_row(
    call: Call, own: Sequence[str], base_id: str | None, base: Sequence[str]
) -> tuple[Row, dict[str, Message | str]]:
    """`own` is `list_of(call)`. Also gives each text that the row names, by its digest."""
    saved, final = _saved_messages(call), _state_messages(call.final_state) if call.final_state else ()
    final_digests = list(map(_message_digest, final))
    steps, final_steps = _steps_from(base, own), _steps_from(own, final_digests) if final else []
    added = {step for step in (*steps, *final_steps) if isinstance(step, str)}
    pairs = (*zip(own, saved, strict=False), *zip(final_digests, final, strict=True)) if added else ()
    texts: dict[str, Message | str] = {digest: message for digest, message in pairs if digest in added}

    def named(text: Message | str | None) -> str | None:
        if not text:
            return None
        digest = _digest(text) if isinstance(text, str) else _message_digest(text)
        texts[digest] = text
        return digest

    usage = call.usage
    details = {
        "provider": {name: value for name, value in asdict(call.provider).items() if value != _USUAL[name]},
        "agent": call.agent or None,
        "written_tokens": usage and usage.written_tokens,
        "written_for_an_hour": usage and usage.written_for_an_hour,
        "state_at": len(call.input) if call.state else None,
        "ids_at": None if call.read_ids is None else len(saved),
        "run": asdict(call.run) if call.run else None,
        "final_state": final_steps if call.final_state else None,
    }
    row = Row(
        *(call.id, base_id, steps, call.node, call.checkpoint_id, call.namespace, call.started, call.model),
        tools=named(call.tools),
        settings=named(call.settings),
        output=named(call.output),
        input_tokens=usage.input_tokens if usage else None,
        output_tokens=usage.output_tokens if usage else None,
        seconds=call.seconds,
        finish_reason=call.finish_reason,
        error=call.error,
        cached_tokens=usage.cached_tokens if usage else None,
        details={name: value for name, value in details.items() if value not in (None, {})} or None,
    )
    return row, texts


def plain_text(text: Message | str) -> Text:
    if isinstance(text, str):
        return text
    fields = asdict(replace(text, input_tokens=None, model=""))  # the row has those
    return {name: value for name, value in fields.items() if value or name == "text"}


def _steps_from(base: Sequence[str], own: Sequence[str]) -> list[Step]:
    if own == base:
        return [[0, len(base)]]
    places = dict(zip(reversed(base), reversed(range(len(base))), strict=True))
    steps: list[Step] = []
    start = 0
    while start < len(own):
        if (place := places.get(own[start])) is None:
            steps.append(own[start])
            start += 1
            continue
        pairs = enumerate(zip(own[start:], base[place:], strict=False))
        size = next((size for size, (new, old) in pairs if new != old), min(len(own) - start, len(base) - place))
        steps.append([place, place + size])
        start += size
    return steps


def _saved_messages(call: Call) -> tuple[Message, ...]:
    return call.input + _state_messages(call.state) if call.state else call.input


def _state_messages(state: Checkpoint) -> tuple[Message, ...]:
    parts = [Message("document", passage["page_content"]) for passage in documents(state)]
    if state.summary:
        parts.append(Message("summary", state.summary.text, state.summary.message_id, state.summary.where))
    return (*state.messages, *parts)


@memoize(4, size_of)
def _message_digest(message: Message) -> str:
    """Not of the saved JSON, which is slow to make for every message of every input."""
    return _digest(repr((message.fingerprint, message.id, message.name, message.is_summary, message.is_error)))


def _digest(body: str) -> str:
    return blake2b(body.encode(), digest_size=8).hexdigest()


# Reading


def expanded(steps: Iterable[Step], base: Sequence[Any], item: Any = str) -> list[Any]:
    """The list that steps stand for. `item` is called for each one that is not copied from the base."""
    found: list[Any] = []
    for step in steps:
        if isinstance(step, str):
            found.append(item(step))
        elif step[1] <= len(base):
            found += base[step[0] : step[1]]
        else:
            raise IndexError(step)
    return found


class RowReader:
    """Makes one thread's calls from its rows. It reuses the messages of `stored`, and masks its keys."""

    def __init__(self, texts: Mapping[str, Text], known: Sequence[Call], stored: History | None) -> None:
        self._texts = texts
        # A call of a run that has no checkpointer may be saved once more, when the run ends.
        self._known = {call.id: call for call in known if call.seconds is not None and not call.run}
        self._shared = {message: message for message in stored.versions} if stored else {}
        self._secrets = stored.secrets if stored else frozenset()
        self._messages: dict[str, Message] = {}
        self._calls: dict[str, Call] = {}

    def read(self, rows: Iterable[Row], damaged: int = 0) -> Recorded:
        """A row that cannot be read counts as damage, unless another row has the same call as far on."""
        calls, failed = [], []
        for row in rows:
            try:
                calls.append(self._known.get(row.id) or self._call(row))
                self._calls[row.id] = calls[-1]
            except DAMAGE:
                failed.append(row)
        ended = {call.id for call in calls if call.seconds is not None}
        lost = {row.id for row in failed if row.id not in (self._calls if row.seconds is None else ended)}
        return fullest(calls, damaged + len(lost))

    def _call(self, row: Row) -> Call:
        base = self._calls[row.base_id] if row.base_id else None
        items = expanded(row.input, (*_saved_messages(base), *(base.read_ids or ())) if base else (), self._item)
        details = row.details or {}
        state_at, ids_at, run = details.get("state_at"), details.get("ids_at"), details.get("run")
        saved, usage, final_state = tuple(items[:ids_at]), None, None
        if row.input_tokens is not None:
            written = details.get("written_tokens"), details.get("written_for_an_hour")
            usage = Usage(row.input_tokens, row.output_tokens or 0, row.cached_tokens, *written)
        if "final_state" in details:
            final_state = _state_from(expanded(details["final_state"], saved, self._item))
        return Call(
            id=row.id,
            node=row.node,
            checkpoint_id=row.checkpoint_id,
            input=saved[:state_at],
            namespace=row.namespace,
            started=row.started,
            model=row.model,
            tools=masked(str(self._texts[row.tools]), self._secrets) if row.tools else "",
            settings=str(self._texts[row.settings]) if row.settings else "",
            output=self._message(row.output) if row.output else None,
            usage=usage,
            agent=details.get("agent", ""),
            seconds=row.seconds,
            finish_reason=row.finish_reason or "",
            error=masked(row.error or "", self._secrets),
            provider=ProviderContext(**details.get("provider", {})),
            read_ids=None if ids_at is None else tuple(items[ids_at:]),
            state=None if state_at is None else _state_from(saved[state_at:]),
            run=GraphRun(**{**run, "nodes": tuple(run["nodes"])}) if run else None,
            final_state=final_state,
        )

    def _item(self, step: str) -> Message | str:
        return step.removeprefix(ID_MARK) if step.startswith(ID_MARK) else self._message(step)

    def _message(self, digest: str) -> Message:
        if digest not in self._messages:
            text = self._texts[digest]
            fields = json.loads(text) if isinstance(text, str) else text
            read = Message(**{**fields, "tool_calls": tuple(ToolCall(**call) for call in fields.get("tool_calls", ()))})
            if read.blocks:  # an earlier format saved only the text of plain text blocks
                read = replace(read, text="\n".join(block_texts(json.loads(read.blocks), bool(read.tool_calls))))
            read = masked_message(read, self._secrets)
            self._messages[digest] = self._shared.get(read, read)
        return self._messages[digest]


def _state_from(saved: Sequence[Message]) -> Checkpoint:
    passages = [Named("Document", {"page_content": each.text}) for each in saved if each.role == "document"]
    return Checkpoint(
        "",
        messages=tuple(each for each in saved if each.role not in ("summary", "document")),
        summary=next((Summary(each.text, each.name, each.id) for each in saved if each.role == "summary"), None),
        fields={"documents": passages} if passages else {},
    )
