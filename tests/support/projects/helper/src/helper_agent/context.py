from dataclasses import dataclass

from langchain.chat_models import init_chat_model


@dataclass(kw_only=True)
class Context:
    model: str = "openai/test-model"
    base_url: str = ""
    user_id: str = "someone"


def chat_model(context):
    provider, name = context.model.split("/", 1)
    return init_chat_model(name, model_provider=provider, base_url=context.base_url, max_retries=0)
