"""What a paused graph is asking, and the value that answers it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from inspector.core.errors import InspectorError
from inspector.core.thread.messages import to_json
from inspector.core.thread.records import Named, Write

DECISIONS = ("approve", "edit", "reject")
_NOT_TEXT = re.compile(r"true|false|null|none|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?", re.IGNORECASE)
_NO_TASK = "00000000-0000-0000-0000-000000000000"


@dataclass(frozen=True, slots=True)
class ToolReview:
    """A tool call that HumanInTheLoopMiddleware wants a decision on."""

    name: str
    arguments: Any
    description: str
    allowed: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Pending:
    """One interrupt that has no answer yet."""

    id: str
    value: Any

    @property
    def reviews(self) -> list[ToolReview]:
        """Empty unless the value has one of the middleware's two forms."""
        value = self.value if isinstance(self.value, dict) else {}
        requests = [value] if value.get("type") == "tool_approval" else value.get("action_requests")
        if not (isinstance(requests, list) and all(isinstance(each, dict) and "name" in each for each in requests)):
            return []
        allowed = {each["action_name"]: tuple(each["allowed_decisions"]) for each in value.get("review_configs", ())}
        return [
            ToolReview(
                each["name"], each.get("args", {}), each.get("description", ""), allowed.get(each["name"], DECISIONS)
            )
            for each in requests
        ]

    def answer(self, decisions: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """From one decision for each review."""
        return decisions[0] if self.value.get("type") == "tool_approval" else {"decisions": list(decisions)}


def decision(review: ToolReview, kind: str, arguments: str, message: str) -> dict[str, Any]:
    if kind == "edit":
        edited = json_answer(arguments)
        if not isinstance(edited, dict):
            raise InspectorError(f"The arguments of {review.name} must be a JSON object.")
        return {"type": kind, "edited_action": {"name": review.name, "args": edited}}
    return {"type": kind, "message": message} if kind == "respond" or (kind == "reject" and message) else {"type": kind}


def json_answer(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise InspectorError(f"That is not valid JSON: {error}.") from None


def reads_as_other_value(text: str) -> bool:
    """Whether a typed answer looks like a boolean, a number or null. As text, even `false` is true in Python."""
    return bool(_NOT_TEXT.fullmatch(text.strip()))


def requests_in(writes: Sequence[Write]) -> list[str]:
    values = [write.value for write in writes if write.channel == "__interrupt__"]
    return [_request(item) for value in values for item in (value if isinstance(value, list) else [value])]


def _request(stored: object) -> str:
    data = stored.data if isinstance(stored, Named) else stored
    reviews = Pending("", data.get("value") if isinstance(data, dict) else None).reviews
    calls = ", ".join(f"{each.name}({to_json(each.arguments)})" for each in reviews)
    return f"approval is needed for {calls}" if reviews else told(stored)


def answers_in(writes: Sequence[Write]) -> list[str]:
    """What was given in reply to the interrupts, as JSON, so that `"false"` differs from `false`."""
    return list(map(to_json, resume_values(writes)))


def resume_values(writes: Sequence[Write]) -> list[Any]:
    """Each task keeps a list of its answers. A saver may leave out the last of several, which then has no task."""
    resumes = [write for write in writes if write.channel == "__resume__"]
    lists = [write.value for write in resumes if write.task_id != _NO_TASK and isinstance(write.value, list)]
    answers = [answer for each in lists for answer in each]
    last = [write.value for write in resumes if write.task_id == _NO_TASK]
    return answers + last if answers and last and last[0] not in answers else answers


def told(value: object) -> str:
    """A stored interrupt or error, as text."""
    if isinstance(value, Named):
        value = value.data
    if isinstance(value, dict):
        value = value.get("value", value.get("message", value))
    return value if isinstance(value, str) else to_json(value)
