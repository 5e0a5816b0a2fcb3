"""An agent whose summarizer never reads the first message, which has an order number that it needs at turn 22."""

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.messages import AIMessage

from tests.support.graphs import Scripted, says

ORDER = "ORD-48187"
PROMPT = "You help customers. Tickets look like TCK-00001."
TURNS = [
    f"My order is {ORDER}.",
    *(f"Tell me about offer {n}. " + "Some more words. " * 60 for n in range(20)),
    "Track it.",
]


def track(order_id: str, ticket: str) -> str:
    """Says where an order is."""
    return "At the depot."


def reply(messages):
    if messages[-1].text == "Track it.":
        call = {"id": "call_1", "name": "track", "args": {"order_id": ORDER, "ticket": "TCK-00001"}}
        return AIMessage("", tool_calls=[call])
    return f"Reply to {messages[-1].text[:22]}"


def build(model, tools, summarizer=None, **options):
    middleware = SummarizationMiddleware(summarizer or model, trigger=("messages", 40), keep=("messages", 4), **options)
    return create_agent(model, tools, system_prompt=PROMPT, middleware=[middleware])


def fixed(model, tools):
    return build(model, tools, trim_tokens_to_summarize=None)


def record_support_thread(outside, thread_id="1"):
    outside.config["configurable"]["thread_id"] = thread_id
    outside.chat(build(Scripted(reply=reply), [track], says("The customer asked about offers.")), TURNS)
