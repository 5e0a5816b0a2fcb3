"""What a paused graph is asking, and the value that answers it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from inspector.core.errors import InspectorError

DECISIONS = ("approve", "edit", "reject")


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
