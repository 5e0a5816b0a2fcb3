"""Turns what the script picks into what a live model or tool would have given."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.types import Command
from pydantic import BaseModel

from inspector.core.errors import InspectorError
from inspector.core.thread.messages import written_messages
from inspector.core.thread.records import Call
from inspector.core.verdicts.stored_vs_sent import state_read
from inspector.models.conversion import live_value, to_langchain, to_record
from inspector.playing.interception import REALLY
from inspector.playing.offline_summaries import offline_summary
from inspector.playing.runs import ToolResult, state_writes
from inspector.playing.script import PendingCall, Script, caller_of, named
from inspector.recording.callbacks import checkpoint_read, tool_arguments


@dataclass(frozen=True)
class ReplayOptions:
    """See `inspector.replay`."""

    context: Any = None
    config: Mapping[str, Any] | None = None
    store: Any = None
    run_tools: Collection[Any] = ()
    summarizer: Any = None
    run_models: Sequence[Any] = ()
    recorded_nodes: Collection[str] = ()
    allow_network: bool = False


class RecordedDirector:
    """The `Director` of a replay."""

    def __init__(self, script: Script, options: ReplayOptions, wanted_values: Sequence[str]) -> None:
        self._script, self._options, self._wanted = script, options, wanted_values
        self._run_tools = {getattr(each, "name", each) for each in options.run_tools}
        self.kept: list[tuple[str, Call]] = []  # recorded calls that a tool or a node made, each with that one's name
        self.tool_pairs: list[tuple[Call, Call]] = []  # a tool that a node ran itself: as recorded, and as now

    def reply(self, model: BaseChatModel, messages: list[BaseMessage], run: Any, options: dict[str, Any]) -> object:
        metadata = {**_metadata(), **(run.metadata if run else {})}
        node, sent = str(metadata.get("langgraph_node", "")), tuple(map(to_record, messages))
        is_marked = metadata.get("lc_source") == "summarization" or node.startswith("SummarizationMiddleware.")
        pending = PendingCall(
            id=str(run.run_id) if run else "",
            caller=caller_of(str(metadata.get("lc_agent_name") or ""), _namespace(metadata), node),
            input=sent,
            is_marked=is_marked or _is_among(model, [self._options.summarizer]),
            has_tools=bool(options.get("tools")),
        )
        recorded = self._script.reply_for(pending)
        is_summary = pending.id in self._script.summarizing or (recorded and self._script.is_summary(recorded))
        if is_summary and _is_among(model, self._options.run_models, or_equal=True):
            return REALLY
        if recorded is None:
            return offline_summary(sent, self._wanted)
        is_unchanged = [each.shown for each in recorded.input] == [each.shown for each in sent]
        return _live_reply(recorded, str(metadata.get("ls_provider")), options, with_usage=is_unchanged)

    def result(self, tool: BaseTool, given: object, call_id: str | None) -> object:
        if tool.name in self._run_tools or "__handoff_destination" in (tool.metadata or {}):
            return REALLY
        script = self._script
        direct = next((each for each in script.run.direct_results if each.model == tool.name), None)
        if call_id is None and direct and direct.output:
            script.run.direct_results.remove(direct)
            visible = (
                {key: each for key, each in given.items() if key in tool.args} if isinstance(given, dict) else given
            )
            self.tool_pairs.append((direct, replace(direct, input=(tool_arguments(visible),))))
            if json.loads(direct.settings).get("form") != "json":
                raise self._cannot_replay(tool.name, "gave something that is not plain data")
            return json.loads(direct.output.text)
        result = script.result_for(tool.name, call_id)
        self.keep_calls_inside(tool.name)
        message = result.own.output if result.own and result.own.output else result.stored
        live = live_value(replace(message, id=result.stored.id, name=message.name or tool.name))
        return self._with_effects(tool.name, result, live) if call_id else message.text

    def keep_calls_inside(self, name: str, *, is_node: bool = False) -> None:
        """The running task stands in for a tool or a node. The calls that it made are kept as they were recorded."""
        metadata, script = _metadata(), self._script
        if script.by_order:
            return
        namespace, task = _namespace(metadata), str(metadata.get("langgraph_checkpoint_ns", ""))
        path = caller_of("", namespace, str(metadata.get("langgraph_node", "")))[1:]
        for call in script.take_inside(path, with_own_answers=is_node):
            own_part = call.namespace.split("|")[len(path) :]
            is_nested = len(caller_of("", call.namespace, call.node)) > len(path) + 1
            moved = replace(
                call,
                checkpoint_id=checkpoint_read() + ("~" if is_nested else ""),
                namespace="|".join([task, *own_part]) if is_nested else namespace,
                state=state_read(script.history, call),
                started=datetime.now(UTC).isoformat(),
            )
            self.kept.append((name, moved))

    def _with_effects(self, name: str, result: ToolResult, message: BaseMessage) -> object:
        is_command = result.about.get("form") == "command"
        if result.own and not is_command:
            return message
        if is_command and result.update is None:
            raise self._cannot_replay(name, "returned a Command, and its update was not saved")
        if None in result.goto:
            raise self._cannot_replay(name, "returned a Command with a Send")
        update, is_placed = [], False
        for write in state_writes(result.update or ()):
            written = written_messages(write.value) if isinstance(write.value, list) else ()
            if result.stored.tool_call_id not in (each.tool_call_id for each in written):
                update.append((write.channel, live_value(write.value)))
                continue
            # The results of the other calls in this task come from their own tools.
            own = [
                each
                for each in written
                if result.is_for_parent or each.tool_call_id in ("", result.stored.tool_call_id)
            ]
            live = [message if each.tool_call_id == result.stored.tool_call_id else live_value(each) for each in own]
            update.append((write.channel, live))
            is_placed = True
        if not (result.goto or result.is_for_parent or len(update) > 1 or is_command):
            return message
        values = dict(update) if is_placed else {**dict(update), "messages": [message]}
        goto = [each for each in result.goto if each]
        return Command(update=values, goto=goto, graph=Command.PARENT if result.is_for_parent else None)

    def _cannot_replay(self, name: str, why: str) -> InspectorError:
        return self._script.stop(f"the tool {name} {why}. To let it really run, pass run_tools=[{name!r}]")

    def refuse_connection(self, address: object) -> Exception:
        """A thread with no node, such as a tracer's, is refused without ending the replay."""
        host = address[0] if isinstance(address, tuple) else address
        host = host.decode() if isinstance(host, bytes) else host
        node = str(_metadata().get("langgraph_node", ""))
        advice = (
            f"Pass recorded_nodes=[{node or 'NODE'!r}] to use what it wrote when it was recorded, or allow_network=True"
        )
        cause = f"{named(('', node))} tried to connect to {host}. {advice}"
        if node:
            self._script.stop(cause)
        return ConnectionRefusedError(f"In a replay, {cause}.")


def _metadata() -> dict[str, Any]:
    with suppress(RuntimeError):  # outside any graph
        return dict(get_config().get("metadata") or {})
    return {}


def _namespace(metadata: Mapping[str, Any]) -> str:
    return str(metadata.get("langgraph_checkpoint_ns", "")).rpartition("|")[0]


def _is_among(model: BaseChatModel, given: Sequence[Any], *, or_equal: bool = False) -> bool:
    """Middleware may work with a copy of the model, which only `or_equal` finds."""
    for each in filter(None, given):
        while hasattr(each, "bound"):
            each = each.bound
        if each is model or (
            or_equal and type(each) is type(model) and each._identifying_params == model._identifying_params
        ):
            return True
    return False


def _live_reply(call: Call, provider: str, options: Mapping[str, Any], *, with_usage: bool) -> AIMessage:
    """A middleware's trigger may read the usage, which is true only of the input that was recorded."""
    assert call.output
    reply: Any = to_langchain(call.output)
    reply.response_metadata = {
        "model_provider": provider,
        "model_name": call.model,
        "finish_reason": call.finish_reason,
    }
    if with_usage and call.usage:
        used = {"input_tokens": call.usage.input_tokens, "output_tokens": call.usage.output_tokens}
        reply.usage_metadata = used | {"total_tokens": sum(used.values())}
    schema = options.get("response_format")
    if isinstance(schema, type) and issubclass(schema, BaseModel):  # OpenAI's client parses the reply itself
        with suppress(ValueError):
            reply.additional_kwargs["parsed"] = schema.model_validate_json(call.output.text)
    return reply  # type: ignore[no-any-return]
