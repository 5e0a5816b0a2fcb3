"""What a replay's inputs lost, gained or changed, against the recorded ones."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache

from inspector.core.cost.prompt_cache import other_blocks
from inspector.core.personal import Pseudonyms
from inspector.core.thread.records import Call, Message
from inspector.core.thread.replayed import Replayed
from inspector.core.words import counted, shared_start, shortened

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ONLY_STORED = "only the stored result is recorded, and middleware may have changed it once already"
Key = Callable[[Message], object]


@dataclass(frozen=True, slots=True)
class InputChange:
    """How a replayed call's input differs from the recorded one."""

    call_id: str  # empty: the replay did not make a recorded call
    missing: tuple[Message, ...] = ()
    added: tuple[Message, ...] = ()
    changed: tuple[tuple[Message, Message], ...] = ()  # as recorded, and as replayed
    note: str = ""


def differences(replayed: Replayed, ignore: Sequence[str] = ()) -> list[InputChange]:
    """Text that matches a pattern in `ignore` does not count, and neither do ids that are new on each run."""
    pseudonyms = Pseudonyms(keep_values=not replayed.has_pseudonyms)
    recorded = {message for call, _ in replayed.pairs if call for message in call.input}
    known_ids = {found for message in recorded for found in _UUID.findall(message.shown)}

    @cache
    def text_of(message: Message) -> str:
        text = pseudonyms(message.shown)
        for pattern in ignore:
            text = re.sub(pattern, "", text)
        return text

    @cache
    def key(message: Message) -> object:
        name = "" if message.role == "tool" else message.name  # no provider is sent a result's name
        blocks = (json.dumps(each) for each in other_blocks(message))
        return (
            message.role,
            name,
            _UUID.sub("(id)", text_of(message)),
            *(_UUID.sub("(id)", pseudonyms(each)) for each in blocks),
        )

    def is_same(before: Message, after: Message) -> bool:
        """Two that are equal but for their ids differ only if the new one has another id of the recording."""
        pairs = zip(_UUID.findall(text_of(before)), _UUID.findall(text_of(after)), strict=False)
        return all(old == new or new not in known_ids for old, new in pairs)

    found = (_difference(before, after, key, is_same, replayed.stored_results) for before, after in replayed.pairs)
    return [each for each in found if each.missing or each.added or each.changed]


def _difference(
    before: Call | None,
    after: Call | None,
    key: Key,
    is_same: Callable[[Message, Message], bool],
    only_stored: frozenset[str],
) -> InputChange:
    old, new = ((*call.schemas, *call.input) if call else () for call in (before, after))
    if not (before and after):
        note = f"the recorded call by {before.node} was not made" if before else "the recording has no such call"
        return InputChange(after.id if after else "", old, new, note=note)
    missing: list[Message] = []
    added: list[Message] = []
    changed = []
    for kind, i, j, k, m in SequenceMatcher(
        None, list(map(key, old)), list(map(key, new)), autojunk=False
    ).get_opcodes():
        if kind == "equal":
            changed += [
                pair for pair in zip(old[i:j], new[k:m], strict=True) if pair[0] != pair[1] and not is_same(*pair)
            ]
            continue
        waiting = list(new[k:m])
        for message in old[i:j]:
            if twin := next((each for each in waiting if _is_version_of(message, each)), None):
                changed.append((message, twin))
                waiting.remove(twin)
            else:
                missing.append(message)
        added += waiting
    if before.is_tool_run:
        return InputChange(
            "",
            changed=tuple(changed),
            note=f"these are the arguments of {before.model}, which gave its recorded result",
        )
    note = _ONLY_STORED if any(message.tool_call_id in only_stored for message, _ in changed) else ""
    return InputChange(after.id, tuple(missing), tuple(added), tuple(changed), note)


def _is_version_of(before: Message, after: Message) -> bool:
    if before.role != after.role:
        return False
    if before.role == "tool":
        return before.tool_call_id == after.tool_call_id
    return before.role in ("system", "schemas") or before.id == after.id or not (before.has_id and after.has_id)


def in_lines(change: InputChange) -> list[str]:
    """One line for each kind of difference, with an example."""
    lines = [
        f"{name} {counted(len(messages), 'message')}, such as {messages[0]!r}"
        for name, messages in (("lacks", change.missing), ("gains", change.added))
        if messages
    ]
    if change.changed:
        before, after = (message.shown for message in change.changed[0])
        start = max(shared_start(before, after) - 20, 0)
        example = f"{shortened(before[start:], 60)!r} became {shortened(after[start:], 60)!r}"
        example = "the name or an attachment differs" if before == after else example
        lines.append(
            f"changes {counted(len(change.changed), 'message')}: in a {change.changed[0][0].role} message, {example}"
        )
    return [*lines, f"note: {change.note}"] if change.note else lines
