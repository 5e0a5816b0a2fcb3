"""The rule-based stand-in as a real chat model. Its rules are in `standin/`."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langchain_core.caches import BaseCache
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool

from inspector.core.thread.prompt import STAND_IN
from inspector.models.conversion import to_record
from inspector.models.standin.reply import reply


class StandIn(BaseChatModel):
    """Answers by fixed rules from the messages that it is given."""

    model_name: str = STAND_IN
    cache: BaseCache | bool | None = False  # a cache that the user has set for every model would keep our inputs

    @property
    def _llm_type(self) -> str:
        return STAND_IN

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        said = reply([to_record(message) for message in messages], [t["function"] for t in options.get("tools", ())])
        if isinstance(said, str):
            message = AIMessage(said)
        else:
            call = {"id": f"call_{uuid4().hex[:8]}", "name": said.name, "args": dict(said.arguments)}
            message = AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=message)])
