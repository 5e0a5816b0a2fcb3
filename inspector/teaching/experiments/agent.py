"""The agent of "Where does a value live?": each of its tools reaches for a value in a different place."""

from dataclasses import dataclass
from typing import Annotated, Any, NotRequired

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import ModelRequest, after_model, dynamic_prompt
from langchain.tools import InjectedState, ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime
from langgraph.types import Command


@dataclass
class Context:
    """Given with each call, and never stored."""

    user_id: str
    city: str = ""
    membership: str = ""
    context_key: str = ""


class Profile(AgentState[Any]):
    """Stored in each checkpoint."""

    language: NotRequired[str]
    nickname: NotRequired[str]
    model_calls: NotRequired[int]


@tool
def get_membership(runtime: ToolRuntime[Context, Profile]) -> str:
    """Look up the membership level."""
    return runtime.context.membership


@tool
def get_language(runtime: ToolRuntime[Context, Profile]) -> str:
    """Look up the preferred language."""
    return runtime.state.get("language", "not set")


@tool
def get_timezone(config: RunnableConfig) -> str:
    """Look up the timezone."""
    return str(config["configurable"].get("timezone", "not set"))


@tool
def get_nickname(state: Annotated[dict[str, Any], InjectedState]) -> str:
    """Look up the nickname."""
    return str(state.get("nickname", "not set"))


@tool
def set_language(language: str, runtime: ToolRuntime[Context, Profile]) -> Command[Any]:
    """Change or switch the preferred language."""
    done = ToolMessage(f"Language set to {language}.", tool_call_id=runtime.tool_call_id)
    return Command(update={"language": language, "messages": [done]})


@tool("set_language")
def set_language_silently(language: str) -> Command[Any]:
    """Change or switch the preferred language."""
    return Command(update={"language": language})


@tool
def save_note(note: str, runtime: ToolRuntime[Context, Profile]) -> str:
    """Save a note for later conversations."""
    assert runtime.store
    runtime.store.put(("notes", runtime.context.user_id), "note", {"text": note})
    return "Saved."


@tool
def read_note(runtime: ToolRuntime[Context, Profile]) -> str:
    """Read the saved note."""
    assert runtime.store
    saved = runtime.store.get(("notes", runtime.context.user_id), "note")
    return str(saved.value["text"]) if saved else "There is no note."


def prompt_from(request: ModelRequest[Context]) -> str:
    return (
        "Use the tools to look things up.\n"
        f"City: {request.runtime.context.city}\n"
        f"Language: {request.state.get('language', 'not set')}\n"
        f"Model calls so far: {request.state.get('model_calls', 0)}"
    )


def count_call(state: Profile, runtime: Runtime[Context]) -> dict[str, Any]:
    return {"model_calls": state.get("model_calls", 0) + 1}


TOOLS = (get_membership, get_language, get_timezone, get_nickname, set_language, save_note, read_note)


def make_agent(model: BaseChatModel, saver: Any, store: Any, *more: Any) -> Any:
    middleware: list[Any] = [dynamic_prompt(prompt_from), after_model(count_call), *more]
    return create_agent(
        model,
        TOOLS,
        middleware=middleware,
        state_schema=Profile,
        context_schema=Context,
        checkpointer=saver,
        store=store,
    )
