"""What turns a strategy's take-away code into middleware for `create_agent`.

It reads `request.messages` and never the stored ones, in its summarizer too. Earlier middleware may have taken
something out of them, such as a card number, and that must stay out.
"""

from inspector.strategies.strategy import Strategy

_SHARED = """
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware

def split_prompt(messages):  # the system messages at the start, and the rest
    start = next((i for i, m in enumerate(messages) if m.type != "system"), len(messages))
    return messages[:start], messages[start:]

def shortened(request):  # request.messages is what earlier middleware left; the stored list is not
    prompt, messages = split_prompt(request.messages)
    return request.override(messages=prompt + to_send({**request.state, "messages": messages}))
"""
_CLASS = """
class History(AgentMiddleware):  # put it last, and take out your agent's present history handling"""
_PLAIN = """
    def wrap_model_call(self, request, handler):
        return handler(shortened(request))

    async def awrap_model_call(self, request, handler):
        return await handler(shortened(request))
"""
_DELETING = """
    def after_agent(self, state, runtime):
        return delete({"messages": split_prompt(state["messages"])[1]})
"""
_BUILD = """
def build(model, tools, system_prompt=None):  # give it your own system prompt
    return create_agent(model, tools, system_prompt=system_prompt, middleware=[History()])
"""

_SUMMARY_STATE = """
import asyncio
from langchain.agents import AgentState
from langchain.agents.middleware import ExtendedModelResponse
from langgraph.types import Command

class SummaryState(AgentState):
    summary: str
    summarized_through: str
"""
_SUMMARIZING = """
    state_schema = SummaryState

    def __init__(self, summarizer):
        self.summarizer = summarizer
"""
_AFTER_THE_ANSWER = """
    def wrap_model_call(self, request, handler):
        return self.summarized(request, handler(shortened(request)))

    async def awrap_model_call(self, request, handler):
        return await asyncio.to_thread(self.summarized, request, await handler(shortened(request)))

    def summarized(self, request, response):
        if response.result[0].tool_calls:  # the turn goes on
            return response
        messages = split_prompt(request.messages)[1] + response.result
        update = summarize({**request.state, "messages": messages}, self.summarizer)
        stored = {m.id for m in request.state["messages"]}
        update["messages"] = [removal for removal in update.get("messages", []) if removal.id in stored]
        return ExtendedModelResponse(response, Command(update=update))
"""
_BEFORE_THE_CALL = """
    def wrap_model_call(self, request, handler):
        request, update = self.summarized(request)
        return self.saved(handler(shortened(request)), update)

    async def awrap_model_call(self, request, handler):
        request, update = await asyncio.to_thread(self.summarized, request)
        return self.saved(await handler(shortened(request)), update)
"""
_INTO_A_FIELD = """
    def summarized(self, request):
        update = summarize({**request.state, "messages": split_prompt(request.messages)[1]}, self.summarizer)
        return request.override(state={**request.state, **update}), update

    def saved(self, response, update):
        return ExtendedModelResponse(response, Command(update=update))
"""
_INTO_A_MESSAGE = """
    def summarized(self, request):
        prompt, messages = split_prompt(request.messages)
        if not (update := summarize({"messages": messages}, self.summarizer)):
            return request, []
        remove_all, *kept = update["messages"]
        stored = {m.id: m for m in request.state["messages"]}  # the state keeps its own copy of each
        return request.override(messages=prompt + kept), [remove_all, *(stored.get(m.id, m) for m in prompt + kept)]

    def saved(self, response, update):
        messages = update + response.result if update else []
        return ExtendedModelResponse(response, Command(update={"messages": messages}))
"""
_BUILD_WITH_SUMMARIZER = """
def build(model, tools, summarizer, system_prompt=None):  # give it your own system prompt
    return create_agent(model, tools, system_prompt=system_prompt, middleware=[History(summarizer)])
"""


def middleware_code(strategy: Strategy) -> str:
    if not strategy.summarizes:
        return _SHARED + _CLASS + _PLAIN + (_DELETING if strategy.compaction else "") + _BUILD
    if strategy.node("after"):
        hooks = _AFTER_THE_ANSWER
    else:
        hooks = _BEFORE_THE_CALL + (_INTO_A_FIELD if strategy.has_summary_field else _INTO_A_MESSAGE)
    return _SHARED + _SUMMARY_STATE + _CLASS + _SUMMARIZING + hooks + _BUILD_WITH_SUMMARIZER
