"""Stored and sent messages as one list. A sent message stands beside its stored twin; the others face a gap."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from inspector.core.thread.changes import align
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint, Message
from inspector.core.verdicts.stored_vs_sent import Status, StoredVsSent

PASTED = "pasted"  # stored, and found inside a prompt
UNMATCHED = "unmatched"  # sent, while what was stored is unknown


@dataclass(frozen=True, slots=True)
class Stretch:
    """Neighbouring rows with one status. Where both sides have messages, they pair up in order."""

    fate: str  # in the call: sent, changed, pasted, withheld, unknown, added, summary, evidence, unmatched, or empty
    change: str  # at the step: new, edited, removed, or empty
    stored: tuple[Message, ...] = ()
    sent: tuple[Message, ...] = ()
    positions: tuple[int, ...] = ()  # in the input, from 1. Only when the input is not in the stored order.


class _Row(NamedTuple):
    fate: str
    change: str
    stored: Message | None = None
    place: int | None = None  # in the input


def without_call(history: History, step: Checkpoint) -> list[Stretch]:
    change, before = history.changes[step.id], history.before(step)
    old = len(step.messages) - len(change.added)
    if not change.edited and step.messages[old:] == change.added:
        return _not_empty([Stretch("", "", step.messages[:old]), Stretch("", Status.NEW, change.added)])
    pairs = align(before.messages if before else change.inherited, step.messages)
    return _grouped((_Row("", _change(old, new), new) for old, new in pairs if new), ())


def with_call(step: Checkpoint, compared: StoredVsSent) -> list[Stretch]:
    """In the stored order. A message that the call read and the step then removed is still listed."""
    read, sent = compared.state.messages, compared.call.input
    if compared.state.problem or not compared.state.id:
        return _not_empty([Stretch(UNMATCHED, "", sent=sent), Stretch("", "", step.messages)])
    if (start := compared.whole_at) is not None and step.messages[: len(read)] == read:
        before = _grouped(_added(compared, range(start)), sent)
        after = _grouped(_added(compared, range(start + len(read), len(sent))), sent)
        new = Stretch("", Status.NEW, step.messages[len(read) :])
        return _not_empty([*before, Stretch(Status.SENT, "", read, read), *after, new])
    rows = _stored_rows(step, compared)
    paired = [row.place for row in rows if row.place is not None]
    following = _unpaired_after(set(paired), len(sent))
    merged = _added(compared, following[None])  # those before the first pair
    for row in rows:
        merged += [row] if row.place is None else [row, *_added(compared, following[row.place])]
    return _grouped(merged, sent, is_reordered=paired != sorted(paired))


def _stored_rows(step: Checkpoint, compared: StoredVsSent) -> list[_Row]:
    places: defaultdict[str, deque[int]] = defaultdict(deque)
    for place, twin in enumerate(compared.stored):
        if twin:
            places[twin.id].append(place)
    rows = []
    for old, new in align(compared.state.messages, step.messages):
        if old is None:
            rows.append(_Row("", Status.NEW, new))
        elif places.get(old.id):
            place = places[old.id].popleft()
            is_changed = compared.origins[place] is Status.CHANGED or compared.fate(old) is Status.CHANGED
            rows.append(_Row(Status.CHANGED if is_changed else Status.SENT, _change(old, new), new or old, place))
        else:
            # An id can stand in the list twice. The input then does not tell which copy it has.
            fate = Status.UNKNOWN if old.id in places else PASTED if compared.reached(old) else compared.fate(old)
            rows.append(_Row(fate, _change(old, new), new or old))
    return rows


def _unpaired_after(paired: set[int], size: int) -> defaultdict[int | None, list[int]]:
    """The places of the input that have no stored twin, by the paired place before them."""
    following: defaultdict[int | None, list[int]] = defaultdict(list)
    last = None
    for place in range(size):
        if place in paired:
            last = place
        else:
            following[last].append(place)
    return following


def _added(compared: StoredVsSent, places: Iterable[int]) -> list[_Row]:
    named = (Status.FROM_SUMMARY, Status.EVIDENCE)
    return [_Row(origin if (origin := compared.origins[at]) in named else Status.ADDED, "", place=at) for at in places]


def _change(old: Message | None, new: Message | None) -> str:
    if old is None or new is None:
        return Status.NEW if new else Status.REMOVED
    return "" if old is new or old == new else Status.EDITED


def _grouped(rows: Iterable[_Row], sent: tuple[Message, ...], *, is_reordered: bool = False) -> list[Stretch]:
    stretches = []
    for (fate, change), group in groupby(rows, lambda row: (row.fate, row.change)):
        members = list(group)
        places = [row.place for row in members if row.place is not None]
        stored = tuple(row.stored for row in members if row.stored)
        twins = stored if fate is Status.SENT and change is not Status.EDITED else tuple(sent[at] for at in places)
        stretches.append(Stretch(fate, change, stored, twins, tuple(at + 1 for at in places if is_reordered)))
    return stretches


def _not_empty(stretches: list[Stretch]) -> list[Stretch]:
    return [stretch for stretch in stretches if stretch.stored or stretch.sent]
