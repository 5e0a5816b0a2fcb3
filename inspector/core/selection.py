"""Which threads of a store are looked at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from inspector.core.errors import InspectorError
from inspector.core.moments import in_utc, moment_from
from inspector.core.secrets import mask_metadata
from inspector.core.thread.history import History


@dataclass(frozen=True, slots=True)
class Selection:
    """A thread must meet every condition, each in any of its runs."""

    since: datetime | None = None  # of its last activity
    where: tuple[tuple[str, str], ...] = ()  # a metadata key and its value
    limit: int | None = None  # only so many, of the most recently active

    def __str__(self) -> str:
        """Empty if it takes every thread."""
        shown = [{key: value} for key, value in self.where]
        for each in shown:
            mask_metadata(each)
        conditions = [f"active since {self.since.astimezone(UTC):%Y-%m-%d %H:%M} UTC"] if self.since else []
        conditions += [f"with {key} = {value}" for each in shown for key, value in each.items()]
        threads = f"the newest {self.limit:,} threads" if self.limit else "threads"
        return " ".join([threads, " and ".join(conditions)]).strip() if conditions or self.limit else ""

    @property
    def sentence(self) -> str:
        return f"Selected: {self}." if str(self) else ""

    def takes(self, history: History) -> bool:
        """For a source that cannot select by itself."""
        if self.since and not is_since(last_activity(history), self.since):
            return False
        found = {(key, _as_typed(value)) for each in metadata_of(history) for key, value in each.items()}
        return all((key, value) in found for key, value in self.where)


EVERY_THREAD = Selection()


def selection_from(since: str | None, where: Sequence[str], limit: int | None, now: datetime) -> Selection:
    """From what a user typed."""
    pairs = [
        (key.strip().removeprefix("metadata."), sign, value.strip())
        for key, sign, value in (each.partition("=") for each in where)
    ]
    if not all(key and sign for key, sign, _ in pairs):
        raise InspectorError("Write a condition as KEY=VALUE, such as user_id=42.")
    typed = tuple((key, _as_typed(value)) for key, _, value in pairs)
    return Selection(moment_from(since, now) if since else None, typed, limit)


def metadata_of(history: History) -> list[Mapping[str, object]]:
    """The metadata of each run, oldest first."""
    labels = [dict(call.labels) for call in history.calls if call.labels]
    return [*labels, history.metadata, *(row.metadata for row in history.root)]


def last_activity(history: History) -> str:
    return max([row.time for row in history.checkpoints] + [call.started for call in history.calls], default="")


def is_since(time: str, since: datetime) -> bool:
    """A time that cannot be read counts as recent, so that no thread is left out in silence."""
    try:
        return in_utc(time) >= since
    except ValueError:
        return True


def _as_typed(value: object) -> str:
    return str(value).lower() if str(value) in ("True", "False") else str(value)
