"""Most inputs only add to their node's last one. What was worked out for that one need not be worked out again."""

from collections.abc import Iterable, Iterator

from inspector.core.thread.records import Call


def with_earlier(calls: Iterable[Call]) -> Iterator[tuple[Call, Call | None]]:
    """Each call, with its node's last call if this input starts with all of that one."""
    last_calls: dict[str, Call] = {}
    for call in calls:
        last = last_calls.get(call.node)
        yield call, last if last and call.input[: len(last.input)] == last.input else None
        last_calls[call.node] = call
