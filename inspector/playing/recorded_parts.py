"""A model and tools that give a recording's replies and results, for the user's own agent to be built around."""

import json
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel, LangSmithParams
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from inspector.core.errors import InspectorError
from inspector.core.scoring.transcript import Transcript, Turn
from inspector.core.thread.records import Call, Message
from inspector.core.verdicts.pasting import holds_text
from inspector.models.conversion import to_langchain, to_record
from inspector.models.profiles import model_profile
from inspector.playing.offline_summaries import offline_summary, wanted_values

_PROVIDER = "recorded"
_ABOUT_SUMMARY = re.compile("summar|compact|compress", re.IGNORECASE)


class Script:
    """Where a replay stands in its recording."""

    def __init__(self, recording: Transcript) -> None:
        self.recording = recording
        self.failure = ""  # kept here too, because an agent may catch the error
        self.has_ended = False
        self._turn = 0
        self._waiting: deque[int] = deque()  # places of this turn's replies
        self._results: list[Message] = []  # of the last reply's tool calls
        self._latest = Message("human", "")
        self._wanted = wanted_values(recording)
        answers = {call.id for call in recording.answers}
        self._side_replies = {_content(c.input): c.output for c in recording.calls if c.output and c.id not in answers}

    def begin(self, turn: Turn) -> None:
        messages = self.recording.messages
        self._turn, self.has_ended = self._turn + 1, False
        self._waiting = deque(messages.index(each) for each in turn.replies if each.role == "ai")
        self._latest = turn.given[-1] if turn.given else self._latest

    def end(self) -> None:
        if self.failure:
            raise InspectorError(self.failure)
        if self._waiting:
            raise self.out_of_step(
                f"your agent ended the turn with {len(self._waiting)} of its recorded replies unused"
            )

    def out_of_step(self, cause: str) -> InspectorError:
        self.failure = self.failure or f"The replay got out of step in turn {self._turn}: {cause}."
        return InspectorError(self.failure)

    def reply(self, given: Sequence[Message], node: str, *, is_summarizer: bool) -> AIMessage:
        if recorded := self._side_replies.get(_content(given)):  # a real summary, or a router's choice
            return _live(replace(recorded, id=""))
        if is_summarizer or _ABOUT_SUMMARY.search(node) or self._asks_for_summary(given[-1]):
            return offline_summary(given, self._wanted)
        if not self._waiting:
            if self._latest.tool_calls or self._latest.role == "tool":
                self.has_ended = True
                raise InspectorError("The recording ends here.")
            raise self.out_of_step(f"the {node} node called the model, but the turn has no recorded reply left")
        place, messages = self._waiting.popleft(), self.recording.messages
        end = next((i for i in range(place + 1, len(messages)) if messages[i].role != "tool"), len(messages))
        self._results, self._latest = list(messages[place + 1 : end]), messages[end - 1]
        frame = self.recording.prompts.get(messages[place].id)
        is_unchanged = frame and frame.call and _content(frame.call.input) == _content(given)
        return _live(messages[place], frame.call if frame and is_unchanged else None)

    def result(self, name: str, call_id: str | None) -> Message:
        asked = {call.id: call.name for message in self.recording.messages for call in message.tool_calls}
        for result in list(self._results):
            if result.tool_call_id == call_id or (call_id is None and asked.get(result.tool_call_id) == name):
                self._results.remove(result)
                return replace(result, name=result.name or name)
        if not self._waiting:
            self.has_ended = True
            raise InspectorError("The recording ends here.")
        raise self.out_of_step(f"your agent ran {name}, but no recorded result is waiting for that")

    def _asks_for_summary(self, last: Message) -> bool:
        is_recorded = any(last.id == message.id or last.text == message.text for message in self.recording.messages)
        is_about_question = bool(self._waiting) and holds_text(last.text, self._latest.text)
        return not is_recorded and not is_about_question and bool(_ABOUT_SUMMARY.search(last.text))


def _content(messages: Sequence[Message]) -> tuple[object, ...]:
    return tuple(message.fingerprint for message in messages)


def _live(reply: Message, call: Call | None = None) -> AIMessage:
    """With the usage of `call`, which a middleware's trigger may read."""
    live: Any = to_langchain(reply)
    if call and call.usage:
        used = {"input_tokens": call.usage.input_tokens, "output_tokens": call.usage.output_tokens}
        live.usage_metadata = used | {"total_tokens": sum(used.values())}
        live.response_metadata = {"model_provider": _PROVIDER}
    return cast(AIMessage, live)


class RecordedModel(BaseChatModel):
    """Gives the recorded replies in their order. A request for a summary never uses one up."""

    script: Any
    model_name: str = ""
    is_summarizer: bool = False

    @property
    def _llm_type(self) -> str:
        return "anthropic-chat" if "claude" in self.model_name else _PROVIDER  # middleware counts tokens by this

    def _get_ls_params(self, stop: list[str] | None = None, **options: Any) -> LangSmithParams:
        return LangSmithParams(ls_provider=_PROVIDER, ls_model_name=self.model_name, ls_model_type="chat")

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Any:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        metadata = run_manager.metadata if run_manager else {}
        is_summarizer = self.is_summarizer or metadata.get("lc_source") == "summarization"
        node = metadata.get("langgraph_node", "")
        reply = self.script.reply(list(map(to_record, messages)), node, is_summarizer=is_summarizer)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def recorded_model(script: Script, *, is_summarizer: bool = False) -> RecordedModel:
    name = next((call.model for call in reversed(script.recording.answers)), "")
    profile: Any = dict(model_profile(name)) or None
    return RecordedModel(script=script, model_name=name, is_summarizer=is_summarizer, profile=profile, cache=False)


class RecordedTool(BaseTool):
    """Gives the recorded result of each call."""

    script: Any

    def invoke(self, input: Any, config: Any = None, **options: Any) -> Any:
        if isinstance(input, dict) and input.get("type") == "tool_call":
            return to_langchain(self.script.result(self.name, input["id"]))
        return self._run()

    async def ainvoke(self, input: Any, config: Any = None, **options: Any) -> Any:
        return self.invoke(input)

    def _run(self, *arguments: Any, **options: Any) -> str:
        return str(self.script.result(self.name, None).text)


def recorded_tools(script: Script) -> list[BaseTool]:
    """Those that the model was offered, and any other that it called."""
    recording = script.recording
    offered = [call.tools for call in recording.answers] or [recording.scenario.tool_schemas]
    schemas = [each.get("function", each) for text in dict.fromkeys(offered) for each in json.loads(text or "[]")]
    by_name = {schema["name"]: schema for schema in schemas if "name" in schema}
    for message in recording.messages:
        by_name |= {call.name: {} for call in message.tool_calls if call.name not in by_name}
    tools: list[BaseTool] = []
    for name, schema in by_name.items():
        parameters = schema.get("parameters") or schema.get("input_schema") or {"type": "object", "properties": {}}
        tools.append(
            RecordedTool(name=name, description=schema.get("description", ""), args_schema=parameters, script=script)
        )
    return tools


class NoRealTools(BaseCallbackHandler):
    """A recorded tool tells no callback that it starts. So any tool that does is the user's own, and must not run."""

    raise_error = run_inline = True

    def __init__(self, script: Script) -> None:
        self._script = script

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **details: Any) -> None:
        name = serialized.get("name")
        raise self._script.out_of_step(f"your own tool {name} was about to run. Use the tools that build is given")
