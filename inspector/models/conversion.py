"""Between live LangChain and LangGraph objects and our records."""

import json
import sys
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
)
from pydantic import BaseModel

from inspector.core.errors import InspectorError
from inspector.core.thread.messages import build_message, role_of
from inspector.core.thread.records import Message, Named, Unreadable
from inspector.stores.decode import Decoder


def to_record(message: BaseMessage) -> Message:
    fields = vars(message)
    return build_message(role_of(message.type) or role_of(fields.get("role")) or message.type, fields)


def to_langchain(message: Message) -> AnyMessage:
    """A record without an id gives a message without one, which `add_messages` then fills in."""
    fields: dict[str, Any] = {"content": json.loads(message.blocks) if message.blocks else message.text}
    fields |= {name: value for name, value in (("id", message.id), ("name", message.name)) if value}
    match message.role:
        case "ai" if [call.id for call in message.tool_calls] == [""]:
            asked = {"name": message.tool_calls[0].name, "arguments": message.tool_calls[0].arguments}
            return AIMessage(**fields, additional_kwargs={"function_call": asked})
        case "ai":
            calls = [{"id": c.id, "name": c.name, "args": _arguments(c.arguments)} for c in message.tool_calls]
            return AIMessage(**fields, tool_calls=calls)
        case "tool":
            return ToolMessage(
                **fields, tool_call_id=message.tool_call_id, status="error" if message.is_error else "success"
            )
        case "system":
            return SystemMessage(**fields)
    return HumanMessage(**fields)


def plain_state(values: Mapping[str, Any]) -> dict[str, Any]:
    """Live values as a store's reader would give them."""
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

    def convert(value: Any) -> Any:
        if isinstance(value, list) and all(issubclass(kind, BaseMessage) for kind in set(map(type, value))):
            return list(map(to_record, value))
        return Decoder().decode(*JsonPlusSerializer().dumps_typed(value))

    return {name: convert(value) for name, value in values.items()}


def _arguments(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):  # a model can write arguments that are not an object
        return {"arguments": text}


def live_value(value: Any) -> Any:
    """A stored value as the object that it was. Only a class of plain data is built, and only if it is loaded."""
    match value:
        case Message():
            return (
                RemoveMessage(id=value.id)
                if value.role == "remove"
                else to_langchain(replace(value, id=value.id if value.has_id else ""))
            )
        case dict():
            return {key: live_value(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(live_value, value))
        case Named():
            return _instance(value.name, live_value(value.data))
        case Unreadable():
            raise InspectorError(f"A recorded value cannot be replayed, because it is {value.reason}.")
    return value


def _instance(name: str, data: Any) -> Any:
    module, _, class_name = name.rpartition(".")
    kind = getattr(sys.modules.get(module), class_name, None)
    if isinstance(kind, type):
        if issubclass(kind, BaseModel):
            return kind.model_validate(data)
        if is_dataclass(kind):
            return kind(**data)
        if issubclass(kind, date | time):
            return kind.fromisoformat(data)
        if issubclass(kind, Enum | UUID | Decimal | set | frozenset):
            return kind(data)
    raise InspectorError(f"A recorded value of the class {name} cannot be rebuilt for a replay.")
