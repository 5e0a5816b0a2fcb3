"""Origin: what a call got comes from this branch and this user."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.memory_cache import memoize
from inspector.core.thread.growing import with_earlier
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.thread.users import other_user, users_in
from inspector.core.verdicts.facts import conversation
from inspector.core.verdicts.stored_vs_sent import compare_call
from inspector.core.words import shortened

_STATEMENT = re.compile(r"""(?:[^.!?:;"'\[\]{}<>\n\\]|(?<=\w)['.:](?=\w))+(\?)?""")
_SHORTEST_STATEMENT = 5  # words; a shorter one can be in a prompt by chance
SHARED_FIX = "Keep what you remember under the user's own id: in the Store's namespace, and never in a global variable."


@rule(
    "foreign-message",
    "warning",
    "Check who owns a thread before you run it, or make the user's id a part of the thread id.",
    is_general=True,
    checks_inputs=True,
)
def foreign_message(subject: CheckedThread) -> Iterator[Sighting]:
    yield from _of_another_user(subject)
    if len(set(map(subject.history.branch.get, (row.id for row in subject.history.root)))) > 1:
        yield from _of_another_branch(subject)


def _users_at(history: History, row: Checkpoint, call: Call | None = None) -> dict[str, str]:
    return users_in({**history.metadata, **dict(call.labels if call else ()), **row.metadata})


def _of_another_user(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    places = [*((row, None) for row in history.root), *subject.calls]
    users = [_users_at(history, row, call) for row, call in places]
    if len({tuple(sorted(each.items())) for each in users if each}) < 2:
        return
    authors = {message: _users_at(history, row) for message, row in history.versions.items() if message.is_from_user}
    for (row, call), user in zip(places, users, strict=True):
        if call is None and subject.calls:
            continue
        if call and not history.checkpoints:  # a message is by the user of the first call that got it
            authors |= {message: user for message in call.input if message.is_from_user and message not in authors}
        foreign = [message for message in authors if other_user(authors[message], user)]
        if got := foreign and _got(history, row, call, foreign):
            key = other_user(authors[got[0]], user)
            reader = "call got" if call else "run started from a state with"
            text = (
                f"{key} changes inside this thread, from {authors[got[0]][key]} to {user[key]}. The second user's "
                f"{reader} the first one's messages. That is a leak, unless the thread is meant to be shared."
            )
            yield Sighting(row, text, "user", got)
            return


def _got(history: History, row: Checkpoint, call: Call | None, messages: Sequence[Message]) -> list[Message]:
    if call is None:
        return [message for message in messages if history.holds(row, message.id)]
    compared = compare_call(history, call)
    return [message for message in messages if compared.reached(message) or message in call.input]


def _of_another_branch(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    in_root = {message.id for message, row in history.versions.items() if not row.namespace}
    on_line: dict[str, set[str]] = {}  # by a branch's last step: the ids of all that the branch has held
    for row, call in subject.calls:
        if not history.get(row.id):
            continue
        tip = history.tip(history.top(row))
        if tip.id not in on_line:
            on_line[tip.id] = {message.id for message in conversation(history, tip)}
        foreign = [m for m in call.input if m.is_from_user and m.id in in_root and m.id not in on_line[tip.id]]
        ahead = history.children(history.top(row)) if row.namespace or not call.output else ()
        if foreign and len(ahead) < 2:  # where branches part, the call may belong to any of them
            text = f"{call.node} got a message that only another branch has: “{shortened(foreign[0].text, 60)}”"
            fix = "Build the input from the state alone. What is kept beside the state does not go back with a fork."
            yield Sighting(row, text, "branch", foreign, call.node, fix=fix)
            return


@dataclass(frozen=True, slots=True)
class Unexplained:
    """Hashes of the text that a call got from outside its thread's state."""

    step_id: str
    node: str
    time: str
    messages: frozenset[int]
    statements: tuple[frozenset[int], ...]


@dataclass(frozen=True, slots=True)
class Origins:
    """What is needed to see one thread's words in another's input. It holds no text, so that many can be kept."""

    thread_id: str
    users: Mapping[str, str]
    began: str
    said: tuple[int, ...]  # hashes of the user's messages and statements
    got: Sequence[Unexplained]


@memoize(8, lambda text: 3 * len(text))
def _statements(text: str) -> frozenset[int]:
    """Cut at quotes and brackets too, so that one is the same when it is pasted as JSON."""
    pieces = (found[0].casefold().split() for found in _STATEMENT.finditer(text) if not found[1])
    return frozenset(hash(" ".join(piece).lstrip("-* ")) for piece in pieces if len(piece) >= _SHORTEST_STATEMENT)


def origins_of(subject: CheckedThread) -> Origins | None:
    """None without both states and calls, since then nothing tells the thread's own words from others."""
    history = subject.history
    if not (history.checkpoints and subject.calls):
        return None
    said = [message for message in history.versions if message.is_from_user]
    own = frozenset().union(*(_statements(message.text) for message in said))
    got, seen = [], set[Message]()
    for call, earlier in with_earlier(call for _, call in subject.calls):
        added = call.input[len(earlier.input) :] if earlier else call.input
        new = [m for m in added if m.role != "tool" and m.id not in history.numbers and m not in seen]
        seen.update(new)
        if new:
            whole = frozenset(hash((m.id, m.text)) for m in new if m.has_id and m.is_from_user)
            parts = (_statements(message.text) for message in new)
            pieces = tuple(each if each.isdisjoint(own) else each - own for each in parts)
            got.append(Unexplained((history.row_of(call) or call).id, call.node, call.started, whole, pieces))
    hashes = (*own, *(hash((message.id, message.text)) for message in said))
    return Origins(history.thread_id, _users_at(history, history.latest), history.root[0].time, hashes, got)


def from_other_threads(threads: Sequence[Origins]) -> Iterator[tuple[Origins, Unexplained, str]]:
    """Another thread's whole message is foreign unless the user is the same. Pasted words are if the user differs."""
    writers: dict[int, Origins | None] = {}  # None: several users wrote it, or a prompt had it first
    for thread in sorted(threads, key=lambda each: each.began):
        for key in thread.said:
            first = writers.setdefault(key, thread)
            if first and other_user(first.users, thread.users):
                writers[key] = None
    for each in (each for thread in threads for each in thread.got):
        for key in (key for pieces in each.statements for key in writers.keys() & pieces):
            if (writer := writers[key]) and each.time < writer.began:
                writers[key] = None
    for thread in threads:
        found = ((each, text) for each in thread.got if (text := _about_source(thread, each, writers)))
        if first_found := next(found, None):
            yield thread, *first_found


def _about_source(thread: Origins, got: Unexplained, writers: Mapping[int, Origins | None]) -> str:
    for key in (*got.messages, *(key for pieces in got.statements for key in writers.keys() & pieces)):
        writer = writers.get(key)
        if not writer or writer is thread:
            continue
        if name := other_user(writer.users, thread.users):
            return (
                f"This call for {thread.users[name]} got words that {writer.users[name]} wrote in thread "
                f"{writer.thread_id}. This thread never stored them."
            )
        if key in got.messages and not (writer.users and thread.users):
            return (
                f"This call got a user's message from thread {writer.thread_id}, which this thread never stored. "
                "That is a leak, unless both threads have the same user."
            )
    return ""
