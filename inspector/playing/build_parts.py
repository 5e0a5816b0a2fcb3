"""The model and the tools that a `build(model, tools)` function is given. A replay stands in for both."""

import inspect
import json
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from langchain_core.language_models import BaseChatModel, LangSmithParams
from langchain_core.outputs import ChatResult
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from inspector.core.errors import InspectorError
from inspector.core.scoring.transcript import Transcript
from inspector.models.event_loop import run_async
from inspector.models.profiles import model_profile
from inspector.user_modules import describe


class RecordedModel(BaseChatModel):
    """It has the recorded model's name and profile."""

    model_name: str = ""

    @property
    def _llm_type(self) -> str:
        return "anthropic-chat" if "claude" in self.model_name else "recorded"  # middleware counts tokens by this

    def _get_ls_params(self, stop: list[str] | None = None, **options: Any) -> LangSmithParams:
        return LangSmithParams(ls_provider="recorded", ls_model_name=self.model_name, ls_model_type="chat")

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Any:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, *arguments: Any, **options: Any) -> ChatResult:
        _only_in_a_replay()


def is_build(given: object) -> bool:
    """A graph's factory takes at most a config and a runtime, and never names them `model`."""
    if not callable(given):
        return False
    names = list(inspect.signature(given).parameters)
    return len(names) >= 2 and not {"config", "runtime"} & set(names[:2])


def built(build: Callable[..., Any], transcript: Transcript) -> tuple[Any, BaseChatModel | None]:
    """What the function gives, and its summarizer if it takes one."""
    name = next((call.model for call in reversed(transcript.answers)), "")
    profile: Any = dict(model_profile(name)) or None
    model, summarizer = (RecordedModel(model_name=name, profile=profile) for _ in range(2))
    more = {"summarizer": summarizer} if "summarizer" in inspect.signature(build).parameters else {}
    try:
        made = build(model, _tools(transcript), **more)
        return run_async(made) if inspect.iscoroutine(made) else made, more.get("summarizer")
    except Exception as error:  # the user's own code can fail in any way
        raise InspectorError(f"build(model, tools) raised {describe(error)}") from None


def _tools(transcript: Transcript) -> list[BaseTool]:
    """The tools that the model was offered, and any other that it called."""
    offered = [call.tools for call in transcript.answers] or [transcript.scenario.tool_schemas]
    schemas = [each.get("function", each) for text in dict.fromkeys(offered) for each in json.loads(text or "[]")]
    by_name = {schema["name"]: schema for schema in schemas if "name" in schema}
    for message in transcript.messages:
        by_name |= {call.name: {} for call in message.tool_calls if call.name not in by_name}
    return [
        StructuredTool(
            name=name,
            description=schema.get("description", ""),
            args_schema=schema.get("parameters") or schema.get("input_schema") or {"type": "object", "properties": {}},
            func=_only_in_a_replay,
        )
        for name, schema in by_name.items()
    ]


def _only_in_a_replay(**arguments: Any) -> NoReturn:
    raise InspectorError("The model and the tools that build was given work only while its replay runs.")
