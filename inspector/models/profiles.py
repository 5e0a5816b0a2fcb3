"""What LangChain's model profiles say about a model."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

_OPENAI_NAMES = ("gpt-", "chatgpt-", "o1", "o3", "o4")


@lru_cache(maxsize=32)
def model_profile(name: str) -> Mapping[str, Any]:
    """Empty for a model that langchain-openai does not know."""
    name = name.removeprefix("openai/")
    if not name.startswith(_OPENAI_NAMES):  # saves a second of imports
        return {}
    from langchain_openai import ChatOpenAI
    from pydantic import SecretStr

    return ChatOpenAI(model=name, api_key=SecretStr("unused")).profile or {}


def context_size(name: str) -> int | None:
    return model_profile(name).get("max_input_tokens")
